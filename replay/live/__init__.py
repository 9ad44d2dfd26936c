"""Reading a live cluster, and never writing to it.

`client` lists and watches, `kinds` says what a replay needs, `manager` finds where Kueue runs, and `snapshot` puts
them together. The Kubernetes library is slow to import, so only the commands that need a cluster import this package.
"""
