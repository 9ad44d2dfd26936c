"""What another release of Kueue changes for a cluster, and which release ends a finding."""
