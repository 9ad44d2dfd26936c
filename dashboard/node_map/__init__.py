"""The Nodes tab: who holds the nodes."""
