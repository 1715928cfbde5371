"""What the packets of a capture say: one dissector for each protocol, and what feeds them."""
