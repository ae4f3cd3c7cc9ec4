"""What one visitor has opened and chosen. A choice that fails leaves the last fit that worked in place."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from blr_core import limits
from blr_core.analysis.choices import Batch, Choices, Comparing
from blr_core.analysis.study import Fit, Study, carry_out, same_response
from blr_core.dashboard.cache import Cache
from blr_core.data.file import File
from blr_core.data.samples import SAMPLES, Sample
from blr_core.model.model import Model
from blr_core.notices import InputError

_UNPACKED_PER_UPLOAD = 3
_CACHE_PER_UPLOAD = 6
_LARGEST_CACHE = 4_000_000_000


class Session:
    """`study` is what `fit` came from. `draft` is what the controls show: the same, unless there is an `error`.

    `files` holds uploads that are not part of the study, such as rows to predict.
    """

    study: Study
    draft: Study
    fit: Fit

    def __init__(self, upload_bytes: int) -> None:
        self.most_bytes = min(_UNPACKED_PER_UPLOAD * upload_bytes, limits.UNPACKED_BYTES)
        self.run = Cache(min(_CACHE_PER_UPLOAD * upload_bytes, _LARGEST_CACHE))
        self.error: str | None = None
        self.level, self.page, self.link = 0.95, "", ""
        self.files: dict[str, Batch] = {}
        self.uploads = self._sources = 0
        self.open_sample(next(iter(SAMPLES.values())))

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def choices(self) -> Choices:
        return self.draft.choices

    def key(self, name: str, *scope: object) -> str:
        """A widget's key. The widget starts afresh with a new source, or when its `scope` changes."""
        return f"{name}-{self._sources}-{abs(hash(scope)):x}"

    def attempt(self, study: Study) -> None:
        self.draft = study
        try:
            if sum(batch.file.size for batch in study.choices.batches) > self.most_bytes:
                raise InputError("No more files can be held. Download the model, open that, and add this file to it.")
            fit = self.run.pin(partial(carry_out, study))
        except InputError as error:
            self.error = str(error)
            return
        if study.source is not getattr(self, "study", study).source:
            self._sources += 1
            self.files = {}
        self.study, self.fit, self.error = study, fit, None

    def choose(self, **changes: Any) -> None:
        """Change some fields of the choices."""
        choices = replace(self.choices, **changes)
        if choices != self.choices:
            self.attempt(replace(self.draft, choices=choices))
            if self.error is None and "formula" in changes:
                self._drop_other_responses()

    def _drop_other_responses(self) -> None:
        """Rivals that explained an earlier response cannot be compared with this one."""
        comparing = self.choices.comparing
        if (added := same_response(self.model, comparing.added)) != comparing.added:
            self.compare(added=added)

    def compare(self, **changes: Any) -> None:
        self.choose(comparing=replace(self.choices.comparing, **changes))

    @property
    def comparing(self) -> Comparing:
        return self.choices.comparing

    def revert(self) -> None:
        self.draft, self.error = self.study, None

    def open_sample(self, sample: Sample) -> None:
        self.attempt(Study(sample.file_name, sample.file, Choices(sample.formula)))

    def open_model(self, name: str, model: Model) -> None:
        self.attempt(Study(name, model, Choices(prior=model.prior)))

    def open_file(self, file: File) -> None:
        if file.starts_with(b"{", b"\xef\xbb\xbf{") or file.name.lower().endswith(".json"):
            from blr_core.model.document import from_json

            self.open_model(file.name, from_json(file.raw().read()))
        else:
            self.attempt(Study(file.name, file))


def current_session() -> Session:
    if "session" not in st.session_state:
        st.session_state["session"] = Session(st.get_option("server.maxUploadSize") * 2**20)
    return st.session_state["session"]
