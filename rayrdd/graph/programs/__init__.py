"""The built-in algorithms, on vertices that are numbers. Each is a function of a `Network`."""
