"""The methods of `DataFrame`, by family."""
