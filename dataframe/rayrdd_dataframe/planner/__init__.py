"""Cutting a plan into stages, and sizing each one by what the stages before it gave."""
