"""A file on disk or an upload in memory, unpacked as it is read."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from blr_core import limits
from blr_core.notices import InputError, quote


@dataclass(frozen=True)
class File:
    """`most_bytes` bounds the size after unpacking, and with it the number of cells held at once."""

    name: str
    content: Path | bytes = field(repr=False)
    most_bytes: int = limits.UNPACKED_BYTES

    BLOCK: ClassVar[int] = 1 << 20

    @staticmethod
    def at(path: str | os.PathLike[str]) -> File:
        location = Path(os.path.expanduser(path))
        try:
            return File(location.name, location if location.is_file() else location.read_bytes())
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "not a valid path"
            raise InputError(f"Cannot open {quote(path)}: {reason.lower()}. Check the path.") from None

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @property
    def most_weights(self) -> int:
        """A model and its views hold many square matrices, so less memory allows fewer weights."""
        return min(limits.WEIGHTS, int(round((self.most_bytes / 700) ** 0.5, -2)) or 100)

    def raw(self) -> pa.NativeFile:
        try:
            return pa.BufferReader(self.content) if isinstance(self.content, bytes) else pa.OSFile(str(self.content))
        except OSError:
            raise InputError(f"Cannot open {quote(self.name)}. Check that you may read it.") from None

    def start(self, size: int) -> bytes:
        with self.raw() as stream:
            return stream.read(size)

    def starts_with(self, *signatures: bytes) -> bool:
        return self.start(16).startswith(signatures)

    @property
    def is_packed(self) -> bool:
        return self.starts_with(b"\x1f\x8b")

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        try:
            # Left for Arrow to close: its read-ahead may still hold the stream when a reader stops early.
            yield pa.CompressedInputStream(self.raw(), "gzip") if self.is_packed else self.raw()
        except OSError:
            raise InputError(f"{quote(self.name)} is damaged or cut short. Copy or export it again.") from None

    def blocks(self) -> Iterator[bytes]:
        with self.open() as stream:
            while block := stream.read(self.BLOCK):
                yield block

    @contextmanager
    def text(self, encoding: str) -> Iterator[Iterator[str]]:
        """The lines, with their own endings. One past the limit on length is refused."""

        def lines(stream: io.TextIOWrapper) -> Iterator[str]:
            for number, line in enumerate(iter(lambda: stream.readline(limits.LINE_BYTES + 1), ""), 1):
                if len(line) > limits.LINE_BYTES:
                    raise InputError(
                        f"Line {number} of {quote(self.name)} is longer than the limit of "
                        f"{limits.LINE_BYTES / 1e6:.0f} MB. Shorten or remove its longest cell."
                    )
                yield line.lstrip("\ufeff") if number == 1 else line

        with self.open() as stream:
            yield lines(io.TextIOWrapper(stream, encoding, newline=""))

    def check_unpacked(self, size: float) -> None:
        if size > self.most_bytes:
            raise InputError(
                f"{quote(self.name)} unpacks to more than the limit of {self.most_bytes / 1e6:,.0f} MB. "
                "Use fewer rows or columns, or give it as CSV to `blr fit`, which reads a piece at a time."
            )

    def check_cells(self, cells: float) -> None:
        self.check_unpacked(cells * limits.BYTES_PER_CELL)
