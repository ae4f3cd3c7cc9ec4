"""What one visitor has opened and chosen. A choice that fails leaves the last fit that worked in place."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from blr_core import limits
from blr_core.dashboard.cache import Cache
from blr_core.data.file import File
from blr_core.data.options import ReadOptions
from blr_core.data.samples import SAMPLES, Sample, sample_of
from blr_core.design.design import Design
from blr_core.model.model import Model
from blr_core.notices import InputError
from blr_core.priors import Prior
from blr_core.study.choices import Batch, Choices, Comparing
from blr_core.study.prior_meaning import still_meant
from blr_core.study.study import Fit, Study, carry_out, same_response

_UNPACKED_PER_UPLOAD = 3
_CACHE_PER_UPLOAD = 6
_LARGEST_CACHE = 4_000_000_000


class Session:
    """`study` is what `fit` came from. `draft` is what the controls show: the same, unless there is an `error`.

    `files` holds uploads that are not part of the study, such as rows to predict. `remark` tells of a
    side effect of the last choice, and `earlier` is the study to go back to if that was unwelcome.
    """

    study: Study
    draft: Study
    fit: Fit

    def __init__(self, upload_bytes: int) -> None:
        self.most_bytes = min(_UNPACKED_PER_UPLOAD * upload_bytes, limits.UNPACKED_BYTES)
        self.run = Cache(min(_CACHE_PER_UPLOAD * upload_bytes, _LARGEST_CACHE))
        self.error: str | None = None
        self.remark: str | None = None
        self.earlier: Study | None = None
        self.level, self.page, self.link = 0.95, "", ""
        self.linked: object = None
        self._displaced: dict[tuple[object, ...], Prior] = {}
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
            self.files, self._displaced = {}, {}
        self.study, self.fit, self.error, self.remark, self.earlier = study, fit, None, None, None

    def choose(self, **changes: Any) -> None:
        """Change some fields of the choices."""
        choices = replace(self.choices, **changes)
        if choices != self.choices:
            source, design = self.study.source, self.model.design
            self.attempt(replace(self.draft, choices=choices))
            if self.error is None and "formula" in changes:
                self._drop_other_responses()
            if self.error is None and self.study.source is source and "prior" not in changes:
                self._restate_prior(design)

    def _restate_prior(self, before: Design) -> None:
        """A prior that loses its meaning is put by, and comes back if the response and baselines do."""
        was, now = (
            (each.formula.response, *sorted((name, levels[0]) for name, levels in each.levels.items()))
            for each in (before, self.model.design)
        )
        prior, remark = still_meant(self.choices.prior, before, self.model.design)
        if remark:
            self._displaced[was] = self.choices.prior
        if was != now and now in self._displaced:
            prior, remark = self._displaced.pop(now), "The prior that you stated for this model is back in use."
        if remark:
            self.choose(prior=prior)
            self.remark, self._sources = remark, self._sources + 1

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
        self.draft, self.error, self.remark = self.study, None, None

    def open(self, study: Study) -> None:
        earlier = getattr(self, "study", None)
        self.attempt(study)
        if self.error is None and earlier and not sample_of(earlier.source):
            self.earlier = earlier

    def open_sample(self, sample: Sample) -> None:
        self.open(Study(sample.file_name, sample.file, Choices(sample.formula)))

    def open_model(self, name: str, model: Model) -> None:
        self.open(Study(name, model, Choices(prior=model.prior)))

    def open_file(self, file: File) -> None:
        if file.starts_with(b"{", b"\xef\xbb\xbf{") or file.name.lower().endswith(".json"):
            from blr_core.model.document import from_json

            self.open_model(file.name, from_json(file.raw().read(), file.most_weights))
        else:
            self._open_table(file)

    def _open_table(self, file: File) -> None:
        """A corrected or later copy of the user's own file keeps the model, if that fits it."""
        old = self.study.choices
        if isinstance(self.study.source, File) and not sample_of(self.study.source) and old != Choices():
            # The layout is found afresh, since a stale separator or decimal mark would misread the file.
            options = ReadOptions(missing=old.options.missing, kinds=old.options.kinds)
            kept = replace(old, formula=self.model.formula, options=options, left_out=(), batches=())
            self.open(Study(file.name, file, kept))
            if self.error is None:
                self.remark = "The formula, prior, filters and missing codes are kept from the last file."
                return
        self.open(Study(file.name, file))


def current_session() -> Session:
    if "session" not in st.session_state:
        st.session_state["session"] = Session(st.get_option("server.maxUploadSize") * 2**20)
    return st.session_state["session"]
