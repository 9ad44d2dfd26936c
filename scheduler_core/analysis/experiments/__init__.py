"""Other histories of one cluster: edits and forks, comparing two runs, searching for a fix, and shrinking."""
