"""What the jobs need of Spark: resources, a block cache, a shuffle, and Hadoop's files."""
