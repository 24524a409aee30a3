"""Writing a user's file back, so that nothing but its text changes and nothing is lost."""

from __future__ import annotations

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from waitlens_server.cli.terminal import CommandError
from waitlens_server.signals import uninterrupted

_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def rewrite(path: str, as_read: bytes, content: bytes) -> None:
    """Raises `CommandError`, and leaves the file alone, unless it is writable and still as read."""
    real_path = os.path.realpath(path)
    # The mode is asked as well because root may write to any file.
    if not (os.stat(path).st_mode & _ANYONE_WRITES and os.access(path, os.W_OK)):
        raise CommandError(f"{path}: is read-only, so it was not changed")
    try:
        with uninterrupted(), _draft_of(real_path, content) as draft, open(path, "r+b", 0) as file:
            if file.read() != as_read:
                raise CommandError(f"{path}: was changed after it was read, so it was left alone")
            if draft:
                os.replace(draft, real_path)
            else:
                _overwrite(file, len(as_read), content)
    except OSError as error:
        raise CommandError(f"{path}: could not be written: {error.strerror}") from error


def create_or_rewrite(path: str, as_read: bytes | None, content: bytes) -> None:
    """`as_read` is None if there was no such file. One that has appeared since is left alone."""
    if as_read is None:
        with uninterrupted(), open(path, "xb") as file:
            file.write(content)
    elif content != as_read:
        rewrite(path, as_read, content)


@contextmanager
def _draft_of(path: str, content: bytes) -> Iterator[str | None]:
    """A new file that can take this one's place in one step, if it can be its equal."""
    status = os.stat(path)
    folder = os.path.dirname(path)
    # Only on Linux does Python copy extended attributes and access lists.
    if sys.platform != "linux" or status.st_nlink > 1 or not os.access(folder, os.W_OK):
        yield None
        return
    with tempfile.TemporaryDirectory(prefix=".waitlens-", dir=folder) as drafts:
        draft = os.path.join(drafts, "draft")
        with open(draft, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield draft if _made_alike(draft, path) else None


def _made_alike(draft: str, path: str) -> bool:
    status = os.stat(path)
    try:
        os.chown(draft, status.st_uid, status.st_gid)
        shutil.copystat(path, draft)
    except PermissionError:
        return False
    os.utime(draft)
    # A file that is mounted on its own, as in a container, cannot be replaced.
    is_mounted = os.stat(draft).st_dev != status.st_dev
    return not is_mounted and sorted(os.listxattr(draft)) == sorted(os.listxattr(path))


def _overwrite(file: BinaryIO, old_size: int, content: bytes) -> None:
    """The file grows first, so that a full disk stops the write before any old byte is lost."""
    try:
        _write_at(file, old_size, content[old_size:])
        os.fsync(file.fileno())
    except OSError:
        file.truncate(old_size)
        raise
    _write_at(file, 0, content[:old_size])
    file.truncate(len(content))
    os.fsync(file.fileno())


def _write_at(file: BinaryIO, offset: int, content: bytes) -> None:
    file.seek(offset)
    while content:
        content = content[file.write(content) :]
