"""Files on disk: written whole or not at all, and updated by one process at a time."""

import glob
import math
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from filelock import FileLock

from blr_core.notices import InputError, quote

# No write takes this long, so an older draft was left by a process that died.
_STALE_SECONDS = 600


@contextmanager
def _explained(verb: str, path: str | os.PathLike[str]) -> Iterator[Path]:
    try:
        yield Path(os.path.expanduser(path)).resolve()
    except (OSError, ValueError) as error:
        reason = (getattr(error, "strerror", None) or "not a valid path").lower()
        raise InputError(f"Cannot {verb} {quote(path)}: {reason}. Check the path and its permissions.") from None


def read_bounded(path: str | os.PathLike[str], most: int) -> bytes:
    """The file, or if it is longer than `most` bytes, one byte more than that."""
    with _explained("open", path) as location, location.open("rb") as file:
        return file.read(min(location.stat().st_size, most) + 1)


def write_whole(path: str | os.PathLike[str], text: str, like: str | os.PathLike[str] | None = None) -> None:
    """Write beside the target, then rename over it. It keeps its permissions, or takes those of the file `like`."""
    with _explained("write", path) as location:
        _clear_drafts(location, _STALE_SECONDS)
        draft = location.with_name(f".{location.name}.{uuid.uuid4().hex}.tmp")
        try:
            with draft.open("x", encoding="utf-8") as file:
                if os.path.isfile(pattern := like or location):
                    shutil.copymode(pattern, draft)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(location)
        finally:
            draft.unlink(missing_ok=True)


def _clear_drafts(location: Path, older_than: float) -> None:
    for draft in location.parent.glob(f".{glob.escape(location.name)}.*{'[0-9a-f]' * 32}.tmp"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime >= older_than:
                draft.unlink()


@contextmanager
def exclusively(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait for any other process that is updating this model. The lock goes when its holder does."""
    with _explained("open", path) as location:
        location.stat()
        lock = FileLock(location.with_name(f".{location.name}.lock"))
        lock.acquire()
    try:
        _clear_drafts(location, older_than=-math.inf)
        yield
    finally:
        lock.release()
