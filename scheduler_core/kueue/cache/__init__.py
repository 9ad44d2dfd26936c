"""Queues, quota and who holds it, after Kueue's `pkg/cache/scheduler`."""
