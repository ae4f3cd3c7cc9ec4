"""From the evidence of whole columns to one decision on how each is read."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import TypeVar

from blr_core import limits
from blr_core.data.cells import Origin, match_name
from blr_core.data.columns.chunk import ColumnReading, Evidence, is_identifier
from blr_core.data.columns.dates import CENTURY_PIVOT
from blr_core.data.columns.labels import GAP_WORDS, SPREADSHEET_ERRORS, respellings
from blr_core.data.options import DateOrder, Kind, Mark, ReadingHabits, ReadOptions
from blr_core.data.row_notes import RowNotes
from blr_core.notices import Notice, listing, quote, quote_all, unknown

Survey = dict[str, Evidence]
T = TypeVar("T")
_MOST_STRAYS = 0.2
_DATE_NAME = re.compile(r"(?i)(?!.*to.?date)(?:.*[ _.-])?(?:date|datum|fecha)(?:.?time)?")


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


def decide(survey: Survey, origin: Origin, options: ReadOptions, earlier: ReadingHabits) -> Reading:
    """Options come first, then the column's own evidence, then the file's, then the `earlier` file's."""
    stated = {}
    for name, kind in options.kinds.items():
        if (found := match_name(name, survey)) is None:
            raise unknown("column", name, list(survey))
        stated[found] = kind
    expected = {match_name(name, survey): kind for name, kind in earlier.kinds.items()}
    kinds = {name: stated.get(name) or _kind(name, each, expected.get(name)) for name, each in survey.items()}
    missing = tuple(dict.fromkeys(earlier.missing + options.missing))
    guessed = [name for name, kind in kinds.items() if kind == "number" and name not in stated]
    wordy = {name for name in guessed if _has_words(survey[name], missing)}
    for name in wordy.intersection(match_name(each, survey) for each in earlier.labelled):
        kinds[name] = "category"
    numeric = [survey[name] for name, kind in kinds.items() if kind == "number"]
    dated = [survey[name] for name, kind in kinds.items() if kind == "date"]
    decimal = options.decimal or _agreed([_own_mark(each.counts) for each in numeric])
    order = options.date_order or _agreed([_own_order(each) for each in dated])
    gap_words = _gap_words(numeric + dated, options.na_is_gap if options.na_is_gap is not None else earlier.na_is_gap)
    keep_case = options.keep_case or earlier.keep_case

    columns, notices = {}, list(origin.notices)
    for name, evidence in survey.items():
        kind = kinds[name]
        if kind == "number":
            reading, said = _number(name, evidence, options.decimal, decimal, origin, earlier)
        elif kind == "date":
            reading, said = _date(name, evidence, options.date_order, order or earlier.date_order)
        else:
            reading, said = _category(name, evidence, kind, gap_words, keep_case)
        empty = not evidence.counts["filled"] and kind == "number"
        if empty and re.fullmatch(r"column_\d+", name):
            continue
        identifier = kind == "number" and name not in stated and is_identifier(name) and not _has_decimals(evidence)
        has_words = kind == "number" and name in wordy
        is_odd = identifier or empty or has_words
        columns[name] = replace(reading, identifier=identifier, empty=empty, has_words=has_words) if is_odd else reading
        notices += [notice._replace(column=name) for notice in said]
        if reading.question:
            notices.append(Notice(reading.question, warning=True, column=name))

    kept_as_label = any("na" in survey[name].gap_words for name, kind in kinds.items() if kind == "category")
    habits = ReadingHabits(
        separator=origin.separator,
        decimal=decimal,
        date_order=order,
        missing=missing,
        na_is_gap=True if "na" in gap_words else False if kept_as_label else options.na_is_gap,
        keep_case=keep_case,
        keep_totals=options.keep_totals,
        encoding=options.encoding,
        kinds={name: reading.kind for name, reading in columns.items()},
        units={name: unit for name in columns if kinds[name] == "number" and (unit := _unit(survey[name]))},
    )
    return Reading(origin, columns, habits, tuple(notices))


def _agreed(votes: list[T | None]) -> T | None:
    cast = {vote for vote in votes if vote is not None}
    return cast.pop() if len(cast) == 1 else None


def _has_words(evidence: Evidence, missing: tuple[str, ...]) -> bool:
    """Whether a number column holds cells that as a category would be levels, such as `control` or `None`."""
    is_none_a_level = "none" in evidence.gap_words - {code.casefold() for code in missing}
    counts = evidence.counts
    return not counts["typed number"] and (counts["number"] < counts["filled"] or is_none_a_level)


def _has_decimals(evidence: Evidence) -> bool:
    return _own_mark(evidence.counts) is not None


def _kind(name: str, evidence: Evidence, expected: Kind | None) -> Kind:
    counts, filled = evidence.counts, evidence.counts["filled"]
    if counts["typed date"]:
        return "date"
    if counts["typed category"]:
        return "category"
    if expected in ("category", "text"):
        return expected
    if counts["typed number"]:
        return "number"
    if not filled:
        return expected or ("category" if evidence.gap_words & {"none"} else "number")
    if counts["compact date"] == filled and expected != "number" and (filled >= 8 or expected or "dat" in name.lower()):
        return "date"
    if counts["serial date"] == filled and expected != "number" and (expected or _DATE_NAME.fullmatch(name)):
        return "date"
    numbers = counts["number"] - (0 if evidence.unit else counts["with unit"])
    for kind, like in (("number", numbers + counts["censored"]), ("date", counts["date"])):
        few_strays = filled - like <= max(_MOST_STRAYS * filled, like >= 3)
        varied = evidence.spellings is None or len(evidence.spellings) > 10 + (filled - like) / 2
        if counts[kind] and (few_strays or kind == expected or (varied and like > filled / 2)):
            return "number" if kind == "number" else "date"
    if expected == "number" and counts["censored"] == filled:
        return "number"
    return "text" if _is_free_text(name, evidence) else "category"


def _is_free_text(name: str, evidence: Evidence) -> bool:
    if evidence.spellings is None or re.fullmatch(r"comments?|notes?|remarks?|description", name, re.I):
        return True
    distinct, filled = len({word.casefold() for word in evidence.spellings}), evidence.spellings.total()
    return distinct > limits.LEVELS or (distinct == filled >= 5) or distinct > max(20, filled / 2)


def _own_mark(counts: Counter[str]) -> Mark | None:
    point, comma = counts["decimal ."], counts["decimal ,"]
    return None if point == comma == 0 else "." if point >= comma else ","


def _number(
    name: str, evidence: Evidence, stated: Mark | None, in_file: Mark | None, origin: Origin, earlier: ReadingHabits
) -> tuple[ColumnReading, list[Notice]]:
    counts, notices = evidence.counts, []
    mark = stated or _own_mark(counts) or in_file
    in_doubt: Mark | None = "," if counts["either ,"] else "." if counts["either ."] else None
    if mark is None and earlier.decimal and (earlier.separator == origin.separator or earlier.decimal == in_doubt):
        mark = earlier.decimal
    # 1.234 is a decimal everywhere but in the files of countries that separate cells with semicolons.
    if mark is None and (in_doubt == "," or (in_doubt == "." and origin.separator == ";")):
        example = evidence.examples["number"]
        return ColumnReading("text", question=(
            f"In {quote(name)}, numbers such as {quote(example)} are ambiguous: the {quote(in_doubt)} could be a "
            "decimal mark or a thousands separator. Set the decimal mark in the reading options (`--decimal`)."
        )), []  # fmt: skip
    if counts["decimal ."] and counts["decimal ,"]:
        notices.append(Notice(f"{quote(name)} mixes decimal points and decimal commas. Both were read.", warning=True))
    if len(evidence.signs) > 1:
        text = f"{quote(name)} mixes {quote_all(sorted(evidence.signs))}. The amounts were not converted."
        notices.append(Notice(text, warning=True))
    elif "%" in evidence.signs:
        notices.append(Notice(f"{quote(name)} is in percent: 12% is read as 12."))
    before, unit = earlier.units.get(match_name(name, earlier.units) or ""), _unit(evidence)
    if before and unit and before.casefold() != unit.casefold():
        question = f"{quote(name)} is in {quote(unit)} here, but in {quote(before)} in the model. Convert it first."
        return ColumnReading("text", question=question), []
    if (before == "%") != (unit == "%") and match_name(name, earlier.kinds) and counts["filled"]:
        text = (
            f"{quote(name)} has percent signs in only one of this file and the model's. Check that 12% is 12 in both."
        )
        notices.append(Notice(text, warning=True))
    if evidence.unit:
        notices.append(Notice(f"{quote(name)} is read as numbers, in {quote(evidence.unit)}."))
    return ColumnReading("number", decimal=mark or ".", unit=evidence.unit), notices


def _unit(evidence: Evidence) -> str | None:
    return "%" if "%" in evidence.signs else evidence.unit


def _own_order(evidence: Evidence) -> DateOrder | None:
    counts = evidence.counts
    if counts["only year"] and counts["year"] == counts["date"]:
        return "year"
    if bool(counts["only day"]) == bool(counts["only month"]) or evidence.may_be_year_first:
        return None
    return "day" if counts["only day"] else "month"


def _date(
    name: str, evidence: Evidence, stated: DateOrder | None, elsewhere: DateOrder | None
) -> tuple[ColumnReading, list[Notice]]:
    counts, examples = evidence.counts, evidence.examples
    if counts["serial date"] > counts["date"]:
        text = f"{quote(name)} holds a spreadsheet's day numbers, which are read as dates: 45292 is 2024-01-01."
        return ColumnReading("date", serial_dates=True), [Notice(text)]
    order = stated or _own_order(evidence)
    remedy = "Set the date order in the reading options (`--date-order`)."
    if not (order or elsewhere) and evidence.may_be_year_first:
        return ColumnReading("text", question=(
            f"In {quote(name)}, dates with two-digit years are ambiguous: the year could come first or last. {remedy}"
        )), []  # fmt: skip
    if order is None and counts["only day"] and counts["only month"]:
        return ColumnReading("text", question=(
            f"{quote(name)} mixes day-first dates ({quote(examples['day'])}) with month-first dates "
            f"({quote(examples['month'])}). Correct the file, or keep one kind: {remedy[0].lower()}{remedy[1:]}"
        )), []  # fmt: skip
    order = order or elsewhere
    if order is None and counts["either order"]:
        return ColumnReading("text", question=(
            f"In {quote(name)}, dates such as {quote(examples['date'])} are ambiguous: "
            f"every one could be day-first or month-first. {remedy}"
        )), []  # fmt: skip
    notices = []
    if counts["either order"] and not stated:
        notices.append(Notice(f"Dates in {quote(name)} are read with the {order} first."))
    if counts["short year"]:
        span = f"{1900 + CENTURY_PIVOT} to {1999 + CENTURY_PIVOT}"
        notices.append(Notice(f"Two-digit years in {quote(name)} are read as {span}."))
    return ColumnReading("date", date_order=order or "day"), notices


def _gap_words(measured: list[Evidence], na_is_gap: bool | None) -> frozenset[str]:
    """The words that mean a gap in a text column: those that the file's number columns use for one."""
    used = frozenset().union(*(evidence.gap_words for evidence in measured)) - {"none", "nil"} | SPREADSHEET_ERRORS
    return used if na_is_gap is None else used | {"na"} if na_is_gap else used - {"na"}


def _category(
    name: str, evidence: Evidence, kind: Kind, gap_words: frozenset[str], keep_case: bool
) -> tuple[ColumnReading, list[Notice]]:
    gaps = evidence.gap_words & gap_words
    if kind == "text":
        return ColumnReading(kind, gap_words=gaps), []
    spellings = {word: times for word, times in (evidence.spellings or {}).items() if word.lower() not in gaps}
    respell = respellings(spellings, keep_case)
    notices = []
    if respell:
        pairs = listing([f"{quote(rare)} as {quote(common)}" for rare, common in respell.items()], 4)
        notices.append(Notice(f"In {quote(name)}, spellings of one category are merged: {pairs}."))
    if "na" in gaps:
        notices.append(Notice(f"`NA` in {quote(name)} is read as a gap. The reading options can make it a category."))
    if labels := sorted(word for word in spellings if word.lower() in GAP_WORDS - {"none", "nil"}):
        notices.append(Notice(
            f"{quote_all(labels)} in {quote(name)} is read as a category, since no number column uses it for a gap. "
            "If it is a gap, add it to the missing codes in the reading options (`--missing`)."
        ))  # fmt: skip
    if len(evidence.units) > 1:
        text = f"{quote(name)} mixes the units {quote_all(sorted(evidence.units))}, so it is read as a category."
        notices.append(Notice(text, warning=True))
    elif evidence.counts["filled"] / 2 < evidence.counts["number"] < evidence.counts["filled"]:
        text = f"{quote(name)} holds both numbers and words, so it is read as a category. Change its type if need be."
        notices.append(Notice(text, warning=True))
    return ColumnReading(kind, gap_words=gaps, respell=respell), notices
