"""K-means with hard bounds on the number of rows in a cluster."""
