"""The arithmetic that real flows obey: finding it, and making synthetic rows obey it."""
