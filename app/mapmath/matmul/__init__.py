"""The matrix product: a planner, three strategies and their kernels."""
