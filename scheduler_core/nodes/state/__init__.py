"""The nodes, the pods on them, and the pods that wait."""
