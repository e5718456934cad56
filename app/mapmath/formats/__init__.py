"""Files to blocks, and blocks to files."""
