"""Values: their layout inside the engine, and their passage to and from Python and Arrow."""
