"""Tables as points, and the files of a k-means result."""
