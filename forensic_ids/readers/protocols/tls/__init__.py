"""What a TLS handshake shows in the clear, over TCP or inside QUIC."""
