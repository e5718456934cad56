"""Rows with keys, from a table and back to one: the input and output of nearest and dedup."""
