"""The numbers of link types, of what they carry, and of tunnels."""

ETHERNET, PPP_LINK, RAW, COOKED, COOKED_2 = 1, 9, 101, 113, 276
WIRELESS, PRISM, RADIOTAP, AVS, PPI = 105, 119, 127, 163, 192
PKTAP = (149, 258)  # macOS writes the first, which is otherwise for private use
ENVELOPES = (WIRELESS, PRISM, RADIOTAP, AVS, PPI, *PKTAP)
AFTER_TYPE = 1 << 16  # plus an EtherType: a frame with no link header left

IPV4, IPV6, PPP, MPLS = 0x0800, 0x86DD, 0x880B, 0x8847  # EtherTypes
SNAP = 0xAAAA0300  # how an LLC header starts if an EtherType follows it

GRE = 47  # an IP protocol
GTP, VXLAN, VXLAN_GPE, GENEVE, LINUX_VXLAN, TZSP = 2152, 4789, 4790, 6081, 8472, 37008
TUNNEL_PORTS = (GTP, VXLAN, VXLAN_GPE, GENEVE, LINUX_VXLAN, TZSP)
