"""Statistics on the curves: one file for each."""
