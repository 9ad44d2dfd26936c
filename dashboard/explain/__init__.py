"""The page's Why panel for workloads."""
