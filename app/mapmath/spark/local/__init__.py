"""Starting and tuning Spark on one machine, for the `mapmath` command."""
