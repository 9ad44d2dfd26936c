"""Kueue's scheduler, queues and workload controller, as of v0.19.2."""
