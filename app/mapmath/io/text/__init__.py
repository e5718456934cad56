"""Inputs made of lines, and delimited tables above all."""
