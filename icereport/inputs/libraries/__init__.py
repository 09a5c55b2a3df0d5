"""What icereport knows about each modelling library."""
