"""Who got what over a stretch of time, and how long they waited.

`stays` follows each workload through a record or a simulated trace, and `figures` adds those up over a window.
So a recorded usage and a simulated one are measured by the same code.
"""
