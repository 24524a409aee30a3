"""`python -m waitlens_server` is `waitlens`."""

import os
import sys

if __name__ == "__main__":
    # `-m` puts the current folder first, where a checked `struct.py` would pass for Python's own.
    if not sys.flags.safe_path and sys.path[0] == os.getcwd():
        del sys.path[0]
    from waitlens_server.cli.main import start

    start()
