"""What the traffic says, as Zeek and Suricata logged it."""
