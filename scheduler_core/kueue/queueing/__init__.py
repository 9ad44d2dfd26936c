"""Who waits where, and whose turn it is, after Kueue's `pkg/cache/queue`."""
