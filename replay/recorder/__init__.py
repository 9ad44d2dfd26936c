"""Recording a live cluster.

A `watcher` for each kind tells the `journal` what changes, each in a thread of its own. `discovery` starts those, and
reads how Kueue is set up. The `recorder` hands the journal's news to the `writer`, which alone uses the database.
"""
