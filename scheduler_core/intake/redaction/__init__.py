"""Replaces the names in a cluster, so that it can be posted in public."""
