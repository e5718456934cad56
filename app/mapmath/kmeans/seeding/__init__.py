"""Starting centres: the cluster draws a weighted sample, and the driver searches it."""
