"""Model files on disk: written whole or not at all, and updated by one process at a time."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from blr_core import limits
from blr_core.model.document import from_json, to_json
from blr_core.model.model import Model
from blr_core.notices import InputError, quote


@contextmanager
def _explained(verb: str, path: str | os.PathLike[str]) -> Iterator[Path]:
    try:
        yield Path(path).expanduser().resolve()
    except OSError as error:
        reason = (error.strerror or "failed").lower()
        raise InputError(f"Cannot {verb} {quote(path)}: {reason}. Check the path and its permissions.") from None


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file."""
    with _explained("open", path) as location, location.open("rb") as file:
        return from_json(file.read(min(location.stat().st_size, limits.MODEL_FILE_BYTES) + 1))


def save(model: Model, path: str | os.PathLike[str]) -> None:
    write_whole(path, to_json(model))


def write_whole(path: str | os.PathLike[str], text: str) -> None:
    """Write beside the target, then rename over it."""
    with _explained("write", path) as location:
        draft = location.with_name(f".{location.name}.{uuid.uuid4().hex}.tmp")
        try:
            with draft.open("x", encoding="utf-8") as file:
                if location.is_file():
                    shutil.copymode(location, draft)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(location)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def exclusively(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait for any other process that is updating this model. The lock goes when its holder does."""
    with _explained("open", path) as location:
        location.stat()
        lock = FileLock(location.with_name(f".{location.name}.lock"))
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
