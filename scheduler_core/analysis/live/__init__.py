"""What is kept up about a cluster while it is being recorded.

`tally` counts who runs and who waits, `strip` holds samples of that over time, and `stories` what each workload went
through. `checking` replays the latest stretch. The records of all four are stored, so a field may be added at the
end of one, but never renamed or moved.
"""
