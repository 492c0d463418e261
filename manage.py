#!/usr/bin/env python
"""The same as the `facemash` command."""

from facemash.cli import main

if __name__ == "__main__":
    main()
