"""One page a job: read, compute, write."""
