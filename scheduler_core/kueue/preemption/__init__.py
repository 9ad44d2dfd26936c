"""The search for victims: classic and hierarchical, or by fair sharing."""
