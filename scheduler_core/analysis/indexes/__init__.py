"""What the timeline draws: an index of a trace by workload and by queue, and windows onto it."""
