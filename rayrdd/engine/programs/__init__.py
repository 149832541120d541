"""Scripts that the embedded Ray runs. They import nothing of rayrdd."""
