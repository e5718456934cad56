"""Chooses a strategy and its grid from the operands' sizes. It runs no Spark job."""
