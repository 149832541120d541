"""Which plans can stream, and each batch of one as ordinary plans over state and new rows."""
