"""Nearest neighbours and near-duplicates, on top of the product's search and k-means."""
