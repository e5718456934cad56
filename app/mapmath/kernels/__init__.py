"""The arithmetic: arrays in, arrays out, and no Spark."""
