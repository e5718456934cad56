"""Arguments, progress and printing: the only package that knows a terminal."""
