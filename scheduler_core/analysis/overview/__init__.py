"""The first screen of a big cluster: what is used, idle and down, by whom, and why the rest waits."""
