"""From the evidence of whole columns to one decision on how each is read."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from blr_core.data.cells import Origin, match_name
from blr_core.data.columns.codes import rounded_outward
from blr_core.data.columns.evidence import ColumnReading, Evidence
from blr_core.data.columns.kinds import has_open_top, has_words, is_identifier, is_padded_code, kind_of
from blr_core.data.columns.labels import DASHES, GAP_WORDS, SPREADSHEET_ERRORS, respellings
from blr_core.data.columns.measures import Decision, decimal_mark, own_order, read_dates, read_numbers
from blr_core.data.options import Kind, ReadingHabits, ReadOptions
from blr_core.data.row_notes import RowNotes
from blr_core.notices import Notice, listing, quote, quote_all, unknown

Survey = dict[str, Evidence]
_NA = frozenset({"NA", "na"})
_ALWAYS_LABELS = frozenset({"none", "nil"})


@dataclass(frozen=True)
class Reading:
    origin: Origin
    columns: dict[str, ColumnReading]
    habits: ReadingHabits
    notices: tuple[Notice, ...]


def remarks_on(reading: Reading, row_notes: RowNotes, names: list[str]) -> tuple[Notice, ...]:
    """What there is to say about a source and its rows, less what concerns other columns."""
    used = {None, *(match_name(name, reading.columns) for name in names)}
    return tuple(notice for notice in reading.notices + row_notes.notices(reading.origin.unit) if notice.column in used)


def merge_surveys(first: Survey, second: Survey) -> Survey:
    return {name: evidence + second[name] for name, evidence in first.items()}


def as_named(earlier: ReadingHabits, names: Iterable[str]) -> ReadingHabits:
    """A model's habits under the names that a later file gives its columns."""
    known = dict.fromkeys(names)
    if known.keys() == earlier.kinds.keys() and not earlier.labelled:
        return earlier
    found = [name for each in earlier.kinds if (name := match_name(each, known))]
    labelled = tuple(name for each in earlier.labelled if (name := match_name(each, known)))
    return replace(earlier.only(found), labelled=labelled)


def decide(survey: Survey, origin: Origin, options: ReadOptions, earlier: ReadingHabits) -> Reading:
    """Options come first, then the column's own evidence, then the file's, then the `earlier` file's."""
    earlier = as_named(earlier, survey)
    stated = {_column(name, survey): kind for name, kind in options.kinds.items()}
    named = (match_name(name, survey) for name in earlier.keep_codes + options.keep_codes)
    keep_codes = tuple(dict.fromkeys(filter(None, named)))
    missing = tuple(dict.fromkeys(earlier.missing + options.missing))
    kinds = {name: stated.get(name) or kind_of(name, each, earlier.kinds.get(name)) for name, each in survey.items()}
    guessed = {name for name, kind in kinds.items() if kind == "number" and name not in stated}
    wordy = {name for name in guessed if has_words(survey[name], missing)}
    for name in wordy.intersection(earlier.labelled):
        kinds[name] = "category"
    numeric = [survey[name] for name, kind in kinds.items() if kind == "number"]
    dated = [survey[name] for name, kind in kinds.items() if kind == "date"]
    decimal = options.decimal or _agreed([each.mark for each in numeric])
    order = options.date_order or _agreed([own_order(each) for each in dated])
    na_is_gap = earlier.na_is_gap if options.na_is_gap is None else options.na_is_gap
    gap_words = _gap_words(numeric + dated, na_is_gap)
    keep_case = options.keep_case or earlier.keep_case

    def number(name: str, evidence: Evidence) -> Decision:
        identifier = name in guessed and is_identifier(name) and evidence.mark is None
        mark = options.decimal or decimal_mark(evidence, decimal, origin, earlier)
        are_real = identifier or name in keep_codes or name in earlier.labelled
        decision = read_numbers(name, evidence, mark, origin, earlier, are_real)
        empty = not evidence.counts["filled"]
        if not (identifier or empty or name in wordy):
            return decision
        reading = replace(decision.reading, identifier=identifier, empty=empty, has_words=name in wordy)
        return decision._replace(reading=reading)

    decisions = {}
    for name, evidence in survey.items():
        if kinds[name] == "date":
            decisions[name] = read_dates(name, evidence, options.date_order, order or earlier.date_order)
        elif kinds[name] != "number":
            decisions[name] = _read_labels(name, evidence, kinds[name], gap_words, keep_case)
        elif evidence.counts["filled"] or not re.fullmatch(r"column_\d+", name):
            decisions[name] = number(name, evidence)
    columns = {name: decision.reading for name, decision in decisions.items()}
    notices = [notice._replace(column=name) for name, decision in decisions.items() for notice in decision.notices]

    if gap_words & _NA:
        na_is_gap = True
    elif any(survey[name].gap_words & _NA for name, kind in kinds.items() if kind == "category"):
        na_is_gap = False
    habits = ReadingHabits(
        separator=origin.separator,
        decimal=decimal,
        date_order=order,
        missing=missing,
        na_is_gap=na_is_gap,
        keep_case=keep_case,
        keep_totals=options.keep_totals,
        encoding=options.encoding,
        kinds={name: reading.kind for name, reading in columns.items()},
        units={name: each.unit for name, each in decisions.items() if each.unit},
        period=origin.period,
        keep_codes=keep_codes,
        codes={name: tuple(sorted(each.codes)) for name, each in columns.items() if each.codes},
        ranges={name: rounded_outward(*each.span) for name, each in decisions.items() if each.span},
        as_written=tuple(name for name, each in columns.items() if each.as_written),
    )
    return Reading(origin, columns, habits, (*origin.notices, *notices, *_unmatched(options.missing, survey)))


def _column(name: str, survey: Survey) -> str:
    if (found := match_name(name, survey)) is None:
        raise unknown("column", name, list(survey))
    return found


def _agreed[T](votes: list[T | None]) -> T | None:
    cast = {vote for vote in votes if vote is not None}
    return cast.pop() if len(cast) == 1 else None


def _unmatched(missing: tuple[str, ...], survey: Survey) -> list[Notice]:
    idle = [code for code in missing if code and not any(code in evidence.matched for evidence in survey.values())]
    if not idle:
        return []
    return [Notice(f"No cell matches the missing code {quote_all(idle)}. Check how it is written.", flag="--missing")]


def _gap_words(measured: list[Evidence], na_is_gap: bool | None) -> frozenset[str]:
    """The words that mean a gap in a text column: those that the file's number columns use for one.

    They count in capitals and in small letters, but not with one capital: `Na` is sodium, and `Nan` a name.
    """
    used = {word for evidence in measured for word in evidence.gap_words if word.lower() not in _ALWAYS_LABELS}
    used |= SPREADSHEET_ERRORS
    used |= {word.upper() for word in used} | {word.lower() for word in used}
    if na_is_gap is None:
        return frozenset(used)
    return _NA | used if na_is_gap else frozenset(word for word in used if word.lower() != "na")


def _read_labels(name: str, evidence: Evidence, kind: Kind, gap_words: frozenset[str], keep_case: bool) -> Decision:
    gaps, written = evidence.gap_words & gap_words, evidence.spellings or Counter[str]()
    is_signed = any(set(word) <= set("+±/-()") and word not in DASHES for word in written)
    if is_signed:
        gaps -= DASHES
    notices = []
    if is_padded_code(name, evidence):
        text = f"{quote(name)} has leading zeros, so it is read as labels. If it holds amounts, change its type."
        notices.append(Notice(text))
    if kind == "text":
        return Decision(ColumnReading(kind, gap_words=gaps), tuple(notices))
    spellings = {word: times for word, times in written.items() if word not in gaps}
    respell = respellings(spellings, keep_case)
    if respell:
        pairs = listing([f"{quote(rare[:80])} as {quote(common[:80])}" for rare, common in respell.items()], 4)
        bare = f"In {quote(name)}, spellings of one category are merged"
        notices.append(Notice(f"{bare}: {pairs}.", without_cells=f"{bare}."))
    if gaps & _NA:
        notices.append(Notice(f"`NA` in {quote(name)} is read as a gap. The reading options can make it a category."))
    labels = sorted(word for word in spellings if word.lower() in GAP_WORDS - _ALWAYS_LABELS and word != "Na")
    if labels and not is_signed:
        rest = (
            f"in {quote(name)} is read as a category, since no number column uses it for a gap. "
            "If it is a gap, add it to the missing codes in the reading options."
        )
        bare = f"A word that often means a gap {rest}"
        notices.append(Notice(f"{quote_all(labels)} {rest}", flag="--missing", without_cells=bare))
    if len(evidence.units) > 1:
        text = f"{quote(name)} mixes the units {quote_all(sorted(evidence.units))}, so it is read as a category."
        notices.append(Notice(text, warning=True))
    elif has_open_top(evidence):
        notices.append(Notice(f"{quote(name)} has an open-ended top level, so it is read as a category."))
    elif evidence.counts["filled"] / 2 < evidence.counts["number"] < evidence.counts["filled"]:
        text = f"{quote(name)} holds both numbers and words, so it is read as a category. Change its type if need be."
        notices.append(Notice(text, warning=True))
    return Decision(ColumnReading(kind, gap_words=gaps, respell=respell), tuple(notices))
