"""The methods of `RDD`, by family. Each class builds on the one before it."""
