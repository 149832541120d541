"""Files as the sources of DataFrames, and the job that writes them."""
