"""A model inside a URL: the model file, deflated, in base 64. It carries the file's version and checksum."""

import base64
import binascii
import zlib

from blr_core import limits
from blr_core.model.model import Model
from blr_core.notices import InputError

PARAMETER = "model"
_LARGEST_UNPACKED = 500_000


def link_to(model: Model, address: str, level: float = 0.95) -> str:
    """The Weights page of the app at `address`, with this model and credible level."""
    text = model.to_json().encode()
    token = base64.urlsafe_b64encode(zlib.compress(text, 9)).decode().rstrip("=")
    link = f"{address.strip().rstrip('/')}/weights?{PARAMETER}={token}&level={level:g}"
    if len(link) > limits.LINK_CHARACTERS or len(text) > _LARGEST_UNPACKED or len(model.names) > limits.LINK_WEIGHTS:
        raise InputError(
            f"This model is too large for a link, which is safe up to {limits.LINK_CHARACTERS:,} characters. "
            "Send the model file instead."
        )
    return link


def model_in(token: str) -> Model:
    remedy = "Ask for the link again, or for the model file."
    too_large = InputError(f"This link is larger than any that the dashboard makes. {remedy}")
    if len(token) > limits.LINK_CHARACTERS:
        raise too_large
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(base64.urlsafe_b64decode(token + "==="), _LARGEST_UNPACKED + 1)
    except (binascii.Error, zlib.error, ValueError):
        text = b""
    if len(text) > _LARGEST_UNPACKED:
        raise too_large
    if not inflater.eof:
        raise InputError(f"This link is damaged or cut short, as email can do to long links. {remedy}")
    return Model.from_json(text, limits.LINK_WEIGHTS)
