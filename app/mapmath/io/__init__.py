"""Files to blocks, and blocks to files. `formats` lists what can be read and written."""
