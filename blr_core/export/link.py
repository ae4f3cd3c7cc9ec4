"""A model inside a URL: the model file, deflated, in base 64. It carries the file's version and checksum."""

import base64
import binascii
import zlib
from collections.abc import Iterator

from blr_core import limits
from blr_core.model.model import Model
from blr_core.notices import InputError

PARAMETER = "model"
_LARGEST_UNPACKED = 500_000
_MOST_GROUPS = 500
_MEMBERS = (48, 32, 24, 16, 12, 8, 6, 3)


def link_to(model: Model, address: str, level: float = 0.95) -> str:
    """The Weights page of the app at `address`, with this model and credible level."""
    for version in _versions(model) if len(model.names) <= limits.LINK_WEIGHTS else ():
        text = version.to_json().encode()
        token = base64.urlsafe_b64encode(zlib.compress(text, 9)).decode().rstrip("=")
        link = f"{address.strip().rstrip('/')}/weights?{PARAMETER}={token}&level={level:g}"
        if len(link) <= limits.LINK_CHARACTERS and len(text) <= _LARGEST_UNPACKED:
            return link
    raise InputError(
        f"This model is too large for a link, which is safe up to {limits.LINK_CHARACTERS:,} characters. "
        "Send the model file instead."
    )


def _versions(model: Model) -> Iterator[Model]:
    """The whole model, unless a group's sums would give rows away; then ever smaller read-only ones."""
    groups = [] if model.is_read_only else [model.grouping(each.name) for each in model.design.formula.groupings]
    if not any(each.n_exposed or len(each.labels) > _MOST_GROUPS for each in groups):
        yield model
    if not model.is_conjugate:
        yield from map(model.snapshot, _MEMBERS)


def model_in(token: str) -> Model:
    remedy = "Ask for the link again, or for the model file."
    too_large = InputError(f"This link is larger than any that the dashboard makes. {remedy}")
    if len(token) > limits.LINK_CHARACTERS:
        raise too_large
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(base64.urlsafe_b64decode(token + "==="), _LARGEST_UNPACKED + 1)
    except binascii.Error, zlib.error, ValueError:
        text = b""
    if len(text) > _LARGEST_UNPACKED:
        raise too_large
    if not inflater.eof:
        raise InputError(f"This link is damaged or cut short, as email can do to long links. {remedy}")
    return Model.from_json(text, limits.LINK_WEIGHTS)


def is_read_only(link: str) -> bool:
    return model_in(link.rpartition(f"?{PARAMETER}=")[2].partition("&")[0]).is_read_only
