"""Where work runs and what it leaves: workers, the cluster, the cache and the output folder."""
