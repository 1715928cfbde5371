"""The numbers of link types and of what they carry."""

ETHERNET, PPP_LINK, RAW, COOKED, COOKED_2 = 1, 9, 101, 113, 276
WIRELESS, PRISM, RADIOTAP, AVS, PPI = 105, 119, 127, 163, 192
PKTAP = (149, 258)  # macOS writes the first, which is otherwise for private use
ENVELOPES = (WIRELESS, PRISM, RADIOTAP, AVS, PPI, *PKTAP)
AFTER_TYPE = 1 << 16  # plus an EtherType: a frame with no link header left

IPV4, IPV6 = 0x0800, 0x86DD
SNAP = 0xAAAA0300  # how an LLC header starts if an EtherType follows it
