"""Answers from files on this machine, with no server. The commands print them, and `import cyclescope` returns them."""
