"""What passed on the network: the store that detectors read, and its overview."""
