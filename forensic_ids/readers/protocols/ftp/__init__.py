"""FTP (RFC 959 and 2428): its commands, and the files on its data connections."""
