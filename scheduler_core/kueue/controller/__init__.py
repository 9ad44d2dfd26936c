"""What happens between cycles, after Kueue's `pkg/controller/core`."""
