"""What every job needs of Spark: session, paths, output folder, shuffle, errors."""
