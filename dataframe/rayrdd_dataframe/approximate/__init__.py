"""Approximate queries: drawing samples, and estimating aggregates from them with intervals."""
