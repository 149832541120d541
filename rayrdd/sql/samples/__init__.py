"""Samples at rest, and the choice of one for a query. Their statements are in the warehouse."""
