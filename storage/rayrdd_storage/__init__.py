"""Bytes at rest: paths, splits, file formats, block codecs, spill files and commits."""
