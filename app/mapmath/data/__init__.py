"""The two data types: an RDD of point blocks and an RDD of matrix tiles."""
