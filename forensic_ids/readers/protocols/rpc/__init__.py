"""DCE/RPC, over TCP and over named pipes."""
