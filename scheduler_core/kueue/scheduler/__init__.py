"""One scheduling cycle, after Kueue's `pkg/scheduler`."""
