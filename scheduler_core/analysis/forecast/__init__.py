"""Statements about the future: when waiting workloads start, and what a change would have done to the waits.

They rest on run times that are drawn from the record, so each is made of several seeded replays.
"""
