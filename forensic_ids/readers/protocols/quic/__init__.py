"""The first packets of QUIC, whose keys anyone can work out."""
