"""Tables and arrays as matrices, and matrices as files."""
