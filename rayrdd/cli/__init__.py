"""The `rayrdd` command."""
