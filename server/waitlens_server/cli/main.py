"""Where `waitlens` starts. Each command is a module, loaded only when it is asked for."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from waitlens_server.cli.arguments import parse
from waitlens_server.cli.terminal import (
    CLEAN,
    COULD_NOT_RUN,
    FINDINGS,
    INTERRUPTED,
    PIPE_CLOSED,
    CommandError,
    complain,
    exit_on_sigterm,
)
from waitlens_server.settings import SettingsError

_WITH_WORK_AT_EXIT = ("multiprocessing", "pygls", "cProfile", "coverage")


def start() -> NoReturn:
    """The whole program. Taking the interpreter apart would add a thirtieth to a small check."""
    status = main()
    if status in (CLEAN, FINDINGS) and sys.modules.keys().isdisjoint(_WITH_WORK_AT_EXIT):
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)


def main(words: Sequence[str] | None = None) -> int:
    try:
        status = _run(sys.argv[1:] if words is None else words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more at exit, and would print the failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (CommandError, SettingsError, OSError) as error:
        complain(error)
        return COULD_NOT_RUN
    except Exception:
        # Python's own status for this is 1, which here means that the files were checked.
        sys.excepthook(*sys.exc_info())
        return COULD_NOT_RUN
    return status


def _run(words: Sequence[str]) -> int:
    arguments = parse(words)
    if arguments.command == "server":
        from waitlens_server.lsp.server import serve

        return serve()
    # A one-shot run frees little, so looking for cycles as it goes only costs time.
    gc.disable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Lines of the input go out with the bytes and the ends that they came with.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    command = import_module(f"waitlens_server.cli.{arguments.command.replace('-', '_')}")
    with exit_on_sigterm():
        status: int = command.run(arguments)
    gc.freeze()
    return status
