"""What one visitor has opened and chosen. A choice that fails leaves the last fit that worked in place."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from blr_core import limits
from blr_core.dashboard.cache import Cache
from blr_core.data.file import File
from blr_core.data.samples import SAMPLES, Sample, sample_of
from blr_core.model.model import Model
from blr_core.notices import InputError
from blr_core.study.choices import Batch, Choices, Comparing
from blr_core.study.revising import Unfitted, revise
from blr_core.study.study import Study

HOME = "Data"
_UNPACKED_PER_UPLOAD = 3
_CACHE_PER_UPLOAD = 6
_SHARED_PER_UPLOAD = 10
# About how much a table and its fit hold, for each byte of its file.
_GROWTH = 4
_LARGEST_CACHE = 4_000_000_000


@dataclass(frozen=True)
class Draft:
    """A study that could not be fitted, and why."""

    study: Study
    error: str


class Session:
    """`study` is what `fit` came from. It changes only by `revise`, and only when the visitor edits something.

    A failed edit is a draft, which the controls of its page show until it is mended or given up. `files` holds
    uploads that are not part of the study, such as rows to predict. `remarks` tell of side effects of the last
    choice, and `earlier` is the study to go back to if a new source was unwelcome.
    """

    def __init__(self, upload_bytes: int) -> None:
        self.most_bytes = min(_UNPACKED_PER_UPLOAD * upload_bytes, limits.UNPACKED_BYTES)
        self.run = Cache(min(_CACHE_PER_UPLOAD * upload_bytes, _LARGEST_CACHE), _SHARED_PER_UPLOAD * upload_bytes)
        first = self.run.pin(partial(revise, None, _study_of(next(iter(SAMPLES.values())))))
        self.study, self.fit, self.remarks = first.study, first.fit, first.remarks
        self.earlier: Study | None = None
        self.files: dict[str, Batch] = {}
        self.level, self.page, self.link = 0.95, HOME, ""
        self.linked: object = None
        self._drafts: dict[str, Draft] = {}
        self._refusal: str | None = None
        self._sources = 0
        # What `controls.widgets` needs to know about widgets between runs.
        self.refused_widget: str | None = None
        self.renewals = Counter[str]()
        self.edited_views: dict[str, str] = {}

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def draft(self) -> Study:
        """What this page's controls show."""
        return self._drafts[self.page].study if self.page in self._drafts else self.study

    @property
    def choices(self) -> Choices:
        return self.draft.choices

    @property
    def comparing(self) -> Comparing:
        return self.choices.comparing

    @property
    def error(self) -> str | None:
        if self._refusal is None and self.page in self._drafts:
            return self._drafts[self.page].error
        return self._refusal

    @property
    def waiting(self) -> Study | None:
        """A file or a sheet that has been opened, but is not fitted yet."""
        if HOME not in self._drafts:
            return None
        draft, study = self._drafts[HOME].study, self.study
        is_same = draft.source is study.source and draft.choices.options.sheet == study.choices.options.sheet
        return None if is_same else draft

    def key(self, name: str, *scope: object) -> str:
        """A widget's key. The widget starts afresh with a new source, or when its `scope` changes."""
        return f"{name}-{self._sources}-{abs(hash(scope)):x}"

    def choose(self, **changes: Any) -> None:
        """Change some fields of the choices."""
        self.ask(replace(self.choices, **changes))

    def compare(self, **changes: Any) -> None:
        self.choose(comparing=replace(self.comparing, **changes))

    def ask(self, choices: Choices) -> None:
        if sum(batch.file.size for batch in choices.batches) > self.most_bytes:
            raise InputError("No more files can be held. Download the model, open that, and add this file to it.")
        if choices != self.choices:
            self._attempt(self.draft, replace(self.draft, choices=choices))

    def open(self, study: Study) -> None:
        earlier = self.study
        self._attempt(earlier, study)
        if self.study is not earlier and not sample_of(earlier.source):
            self.earlier = earlier

    def open_sample(self, sample: Sample) -> None:
        self.open(_study_of(sample))

    def open_model(self, name: str, model: Model) -> None:
        self.open(Study(name, model, Choices(prior=model.prior)))

    def open_file(self, file: File) -> None:
        if file.starts_with(b"{", b"\xef\xbb\xbf{") or file.name.lower().endswith(".json"):
            self.open_model(file.name, Model.from_json(file.raw().read(), file.most_weights))
        else:
            self.open(Study(file.name, file))

    def refuse(self, error: InputError, widget: str | None = None) -> None:
        """For an edit that does not even make a draft, such as a word where a number belongs."""
        self._refusal, self.refused_widget = error.text, widget

    def forget_refusal(self) -> None:
        self._refusal, self.refused_widget = None, None

    def revert(self) -> None:
        """Give up this page's failed edit."""
        self._drafts.pop(self.page, None)
        self.forget_refusal()

    def turn_to(self, page: str) -> None:
        if page != self.page:
            self.page, self.remarks = page, ()
            self.forget_refusal()

    def _attempt(self, before: Study, wanted: Study) -> None:
        self.forget_refusal()
        try:
            size = _GROWTH * wanted.source.size if isinstance(wanted.source, File) else 0
            revision = self.run.pin(partial(revise, before, wanted), size)
        except Unfitted as failure:
            self._drafts[self.page] = Draft(failure.study, failure.text)
            return
        self._drafts.pop(self.page, None)
        if revision.study.source is self.study.source:
            self._drafts = self._drafts_beside(revision.study)
        else:
            self._sources += 1
            self._drafts, self.files, self.edited_views = {}, {}, {}
        self.study, self.fit, self.remarks, self.earlier = revision.study, revision.fit, revision.remarks, None

    def _drafts_beside(self, study: Study) -> dict[str, Draft]:
        """A waiting upload and a mistyped formula outlast a choice on another page. Other drafts would undo it."""
        if (draft := self._drafts.get(HOME)) is None:
            return {}
        if draft.study.source is not study.source:
            return {HOME: draft}
        typed, fitted = draft.study.choices.formula, self.study.choices.formula
        if self.waiting is None and typed != fitted and study.choices.formula == fitted:
            return {HOME: replace(draft, study=replace(study, choices=replace(study.choices, formula=typed)))}
        return {}


def _study_of(sample: Sample) -> Study:
    return Study(sample.file_name, sample.file, Choices(sample.formula))


def current_session() -> Session:
    if "session" not in st.session_state:
        st.session_state["session"] = Session(st.get_option("server.maxUploadSize") * 2**20)
    return st.session_state["session"]
