"""Seeded damage to a baseline, which is then either used or refused."""

from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path

from cli.running import BAD, waitlens, write
from waitlens_server.cli import check
from waitlens_server.cli.arguments import parse
from waitlens_server.cli.terminal import CommandError

PIECES = [b"", b"[", b"]", b"{", b"}", b'"', b"null", b"1", b",", b"\xff", b"\0", b"9" * 5000]
PIECES += [b"\\u0000", b"\\ud800", b"/", b"../", b"[" * 5000]


def damage_baseline(random):
    content = bytearray(_recorded())
    at = random.randrange(len(content))
    content[at : at + random.choice((0, 1, 12))] = random.choice(PIECES)
    baseline = write("known.json", bytes(content))
    flag = random.choice(["--baseline", "--write-baseline"])
    arguments = parse(["check", str(write("k.s", BAD)), flag, "known.json"])
    try:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            status = check.run(arguments)
    except CommandError:
        assert baseline.read_bytes() == content
    else:
        assert status in (0, 1)


@cache
def _recorded():
    waitlens("check", write("k.s", BAD), "--write-baseline", "recorded.json")
    return Path("recorded.json").read_bytes()
