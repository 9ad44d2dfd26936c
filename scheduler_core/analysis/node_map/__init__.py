"""Who holds the nodes at one moment, and where a chosen workload or pod would go."""
