#!/usr/bin/env python
"""Django's commands. An installed Cyclescope has them as `cyclescope manage`."""

import sys

from replay.cli import main

if __name__ == "__main__":
    sys.exit(main(["manage", *sys.argv[1:]]))
