"""How a column of numbers or of dates is read, and what the user should know of that."""

import math
from typing import NamedTuple, get_args

from blr_core.data.cells import Origin
from blr_core.data.columns import units
from blr_core.data.columns.codes import find_codes
from blr_core.data.columns.dates import CENTURY_PIVOT
from blr_core.data.columns.evidence import ColumnReading, Evidence
from blr_core.data.columns.labels import number_label
from blr_core.data.columns.spelling import LONGEST_EXACT
from blr_core.data.options import DateOrder, Mark, ReadingHabits
from blr_core.notices import Notice, quote, quote_all

_PLAIN = {mark: ColumnReading("number", decimal=mark) for mark in get_args(Mark)}


class Decision(NamedTuple):
    """A column's reading, with the unit and the range that a model should remember of it."""

    reading: ColumnReading
    notices: tuple[Notice, ...] = ()
    unit: str | None = None
    span: tuple[float, float] | None = None


def _ask(name: str, question: str, flag: str | None = None, doubt: float | None = None) -> Decision:
    notice = Notice(question, warning=True, flag=flag, without_cells=f"{quote(name)} could not be read as it stands.")
    return Decision(ColumnReading("text", question=question, flag=flag, doubt=doubt), (notice,))


def decimal_mark(evidence: Evidence, in_file: Mark | None, origin: Origin, earlier: ReadingHabits) -> Mark | None:
    """From the column, else the file, else the earlier file. None where the user must be asked."""
    if mark := evidence.mark or in_file:
        return mark
    in_doubt = None if evidence.counts["typed number"] else _mark_in_doubt(evidence)
    if earlier.decimal and (earlier.separator == origin.separator or earlier.decimal == in_doubt):
        return earlier.decimal
    # 1.234 is a decimal everywhere but in the files of countries that separate cells with semicolons.
    return None if in_doubt == "," or (in_doubt == "." and origin.separator == ";") else "."


def _mark_in_doubt(evidence: Evidence) -> str | None:
    return next((mark for mark in ",." if evidence.counts[f"either {mark}"]), None)


def read_numbers(
    name: str, evidence: Evidence, mark: Mark | None, origin: Origin, earlier: ReadingHabits, keep_codes: bool
) -> Decision:
    """`earlier` holds what a model knows of this column, under this name."""
    if mark is None:
        question = (
            f"In {quote(name)}, numbers such as {quote(evidence.examples['number'])} are ambiguous: the "
            f"{quote(_mark_in_doubt(evidence))} could be a decimal mark or a thousands separator. "
            "Set the decimal mark in the reading options."
        )
        return _ask(name, question, "--decimal")
    spread, span_before = evidence.spreads[mark], earlier.ranges.get(name)
    if _is_plain(name, evidence, origin, earlier):
        return Decision(_PLAIN[mark], span=_joined((spread.low, spread.high), span_before))
    codes, doubt = frozenset[float](), None
    if not keep_codes:
        codes, doubt = find_codes(spread, span_before)
        codes |= frozenset(earlier.codes.get(name, ()))
    if doubt is not None and doubt not in codes:
        question = (
            f"{quote(name)} holds {quote(number_label(doubt))} again and again, and no other negative number. If that "
            "stands for a gap, add it to the missing codes in the reading options. If it is a real value, keep it."
        )
        return _ask(name, question, "--keep-codes", doubt)

    span = spread.outside(codes)
    unit, before = units.unit_of(evidence, origin.units.get(name)), earlier.units.get(name)
    fraction = earlier.percent_as_fraction and name in earlier.kinds and units.is_percent(unit) and not before
    if fraction and name not in origin.percent_cells:
        question = (
            f"{quote(name)} is in percent here, and the model does not record whether it learned 12% as 12 or as 0.12. "
            "Write plain numbers on the scale of the model's first file."
        )
        return _ask(name, question)
    if fraction:
        unit, span = None, (span[0] / 100, span[1] / 100)
    if refusal := units.changed_unit(name, unit, before, span, span_before):
        return _ask(name, refusal)

    notices = _number_notices(name, evidence, unit)
    if name in earlier.kinds and evidence.counts["filled"] and units.is_percent(unit) != units.is_percent(before):
        text = (
            f"{quote(name)} has percent signs in only one of this file and the model's. Check that 12% is 12 in both."
        )
        notices.append(Notice(text, warning=True))
    is_whole = evidence.counts["typed integer"] or evidence.spelling.places == {0}
    is_long = bool(is_whole) and max(-span[0], span[1]) >= LONGEST_EXACT
    reading = ColumnReading(
        "number",
        decimal=mark,
        unit=evidence.unit,
        clock=evidence.is_clock,
        fraction=fraction,
        codes=codes,
        as_written=evidence.spelling.tells_apart or is_long or name in earlier.as_written,
        pattern=evidence.spelling.pattern,
        has_suspects=bool(spread.suspects),
    )
    return Decision(reading, tuple(notices), unit, _joined(span, span_before))


def _is_plain(name: str, evidence: Evidence, origin: Origin, earlier: ReadingHabits) -> bool:
    """Numbers that came as numbers, with no unit and nothing like a code, leave nothing to decide."""
    spread = evidence.spreads["."]
    if not evidence.counts["typed number"] or spread.suspects or max(-spread.low, spread.high) >= LONGEST_EXACT:
        return False
    return not (name in origin.units or name in earlier.units or name in earlier.codes or name in earlier.as_written)


def _joined(span: tuple[float, float], before: tuple[float, float] | None) -> tuple[float, float] | None:
    if before:
        span = min(span[0], before[0]), max(span[1], before[1])
    return span if math.isfinite(span[0]) else None


def _number_notices(name: str, evidence: Evidence, unit: str | None) -> list[Notice]:
    counts, notices = evidence.counts, []
    if counts["decimal ."] and counts["decimal ,"]:
        notices.append(Notice(f"{quote(name)} mixes decimal points and decimal commas. Both were read.", warning=True))
    if len(evidence.signs) > 1:
        text = f"{quote(name)} mixes {quote_all(sorted(evidence.signs))}. The amounts were not converted."
        notices.append(Notice(text, warning=True))
    elif "%" in evidence.signs and unit:
        notices.append(Notice(f"{quote(name)} is in percent: 12% is read as 12."))
    if evidence.unit:
        notices.append(Notice(f"{quote(name)} is read as numbers, in {quote(evidence.unit)}."))
    if unit == units.SIXTIETHS:
        text = f"In {quote(name)}, 2:30 is read as 150: minutes if it is hours and minutes, or else seconds."
        notices.append(Notice(text))
    elif evidence.is_clock:
        notices.append(Notice(f"{quote(name)} is read in seconds, from midnight if it is a time of day."))
    if counts["flagged"]:
        bare = f"In {quote(name)}, numbers with a flag after them are read without it"
        notices.append(Notice(f"{bare}, as in {quote(evidence.examples['flagged'])}.", without_cells=f"{bare}."))
    if counts["or more"]:
        bare = f"In {quote(name)}, a top value that is open-ended is read as its lower end"
        text = f"{bare}, as in {quote(evidence.examples['or more'])}."
        notices.append(Notice(text, warning=True, without_cells=f"{bare}."))
    return notices


def own_order(evidence: Evidence) -> DateOrder | None:
    counts = evidence.counts
    if counts["only year"] and counts["year"] == counts["date"]:
        return "year"
    if bool(counts["only day"]) == bool(counts["only month"]) or evidence.may_be_year_first:
        return None
    return "day" if counts["only day"] else "month"


def read_dates(name: str, evidence: Evidence, stated: DateOrder | None, elsewhere: DateOrder | None) -> Decision:
    counts, examples = evidence.counts, evidence.examples
    if counts["serial date"] > counts["date"]:
        text = f"{quote(name)} holds a spreadsheet's day numbers, which are read as dates: 45292 is 2024-01-01."
        return Decision(ColumnReading("date", serial_dates=True), (Notice(text),))

    def ask(cause: str) -> Decision:
        return _ask(name, f"{cause} Set the date order in the reading options.", "--date-order")

    order = stated or own_order(evidence)
    if not (order or elsewhere) and evidence.may_be_year_first:
        return ask(f"In {quote(name)}, dates with two-digit years are ambiguous: the year could come first or last.")
    if order is None and counts["only day"] and counts["only month"]:
        return ask(
            f"{quote(name)} mixes day-first dates ({quote(examples['day'])}) with month-first dates "
            f"({quote(examples['month'])}). Correct the file, or keep one kind."
        )
    order = order or elsewhere
    if order is None and counts["either order"]:
        return ask(
            f"In {quote(name)}, dates such as {quote(examples['date'])} are ambiguous: "
            "every one could be day-first or month-first."
        )
    notices = []
    if counts["either order"] and not stated:
        notices.append(Notice(f"Dates in {quote(name)} are read with the {order} first."))
    if counts["short year"]:
        span = f"{1900 + CENTURY_PIVOT} to {1999 + CENTURY_PIVOT}"
        notices.append(Notice(f"Two-digit years in {quote(name)} are read as {span}."))
    return Decision(ColumnReading("date", date_order=order or "day"), tuple(notices))
