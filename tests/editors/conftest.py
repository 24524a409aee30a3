import os

import pytest

from server.lsp_client import WAITLENS


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A user who has just installed waitlens, and has no settings for any editor."""
    home = tmp_path_factory.mktemp("home")
    folders = {
        f"XDG_{name}_HOME": str(home / name) for name in ("CONFIG", "DATA", "STATE", "CACHE")
    }
    return os.environ | folders | {"PATH": f"{WAITLENS.parent}{os.pathsep}{os.environ['PATH']}"}
