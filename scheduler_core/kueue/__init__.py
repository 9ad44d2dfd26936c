"""Kueue's scheduler, queues and workload controller.

Each rule names the function of Kueue that it follows, as v0.19.2 calls it. Where other releases
differ, the rule reads a field of `Settings`, which `releases` sets.
"""
