"""DNS, and the protocols that share its format: mDNS, LLMNR and the NetBIOS name service."""
