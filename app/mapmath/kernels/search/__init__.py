"""Searches for the best cells of a product. They need Numba, so other jobs never import them."""
