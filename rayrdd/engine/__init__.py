"""The scheduler, lineage registry, shuffle and cache: the only code that imports Ray."""
