"""Proposes changes to a cluster, and proves them by replay."""
