"""`sequence`."""
