"""Statistics on the curves, one file or package for each. `audit.run_audit` runs them all."""
