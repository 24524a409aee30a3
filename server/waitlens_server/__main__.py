"""`python -m waitlens_server` is `waitlens`."""

import sys

from waitlens_server.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
