"""What the command may write over, and the copy that lets an update be undone."""

import os
from contextlib import suppress
from pathlib import Path

from blr_core import limits
from blr_core.model.file.storage import read_bounded, write_whole
from blr_core.model.model import Model, load
from blr_core.notices import InputError, quote

_REPORT_HEAD = 2_000


def refuse_data_file(data: str, output: str) -> None:
    if _holds_something(data) and _holds_something(output) and _path(data).samefile(_path(output)):
        raise InputError(f"{quote(output)} is the data file itself. Choose another name to write to.")


def refuse_other_model(output: str, model: Model) -> None:
    """A file that holds the same formula and rows loses nothing that the command cannot make again."""
    if _holds_something(output):
        with suppress(InputError):
            if load(output).has_same_rows(model):
                return
        raise _taken(output, "the result of this same fit")


def refuse_other_report(output: str, mark: str) -> None:
    if _holds_something(output) and mark.encode() not in read_bounded(output, _REPORT_HEAD):
        raise _taken(output, "an earlier report of this same analysis")


def _taken(output: str, own: str) -> InputError:
    return InputError(f"{quote(output)} exists, and is not {own}. Choose another name, or replace it.", "--force")


def _path(path: str) -> Path:
    return Path(os.path.expanduser(path))


def _holds_something(path: str) -> bool:
    return os.path.isfile(_path(path)) and _path(path).stat().st_size > 0


def _previous(model_file: str) -> Path:
    return Path(f"{_path(model_file).resolve()}.previous")


def replace_model(model_file: str, model: Model) -> None:
    """The file as it was stays beside it."""
    text, before = model.to_json(), read_bounded(model_file, limits.MODEL_FILE_BYTES)
    write_whole(_previous(model_file), before.decode("utf-8-sig", errors="replace"), like=_path(model_file))
    write_whole(model_file, text)


def undo_update(model_file: str) -> Model:
    previous = _previous(model_file)
    if not previous.is_file():
        raise InputError(f"There is no update of {quote(model_file)} to undo. Only the last one can be undone.")
    model = load(previous)
    write_whole(model_file, previous.read_text("utf-8"))
    forget_previous(model_file)
    return model


def forget_previous(model_file: str) -> None:
    with suppress(OSError):
        _previous(model_file).unlink()
