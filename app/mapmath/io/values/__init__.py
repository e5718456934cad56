"""Turns fields into numbers, vectors and keys, in the same way for every format."""
