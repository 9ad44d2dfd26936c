"""The kinds of job, and the Workloads that Kueue makes for them."""
