"""The options that several subcommands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

import blr_core as blr
from blr_core.data.options import ReadOptions
from blr_core.notices import InputError, quote

Command = Callable[..., None]
Ranges = tuple[tuple[str, float, float], ...]
# As in `priors.NAMED` and `families.DEFAULT`, which are too slow to import for `--help`.
PRIORS = ("automatic", "flat", "g", "evidence-tuned")
DEFAULT_FAMILY = "auto"
_OF_EVENTS = ("event", "trials", "frequency")

level = click.option("--level", default=0.95, show_default=True, help="The credible level.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, at full precision.")
replace = click.option("--force", is_flag=True, help="Write over a file that holds something else.")
_ranges = functools.partial(click.option, type=(str, float, float), multiple=True, metavar="WEIGHT LOW HIGH")
row_weights = click.option("--row-weights", metavar="COLUMN", help="Each row's precision: w, 1/x or 1/x^2.")


def reading(command: Command) -> Command:
    """Adds the reading options, which reach the command as one `options`."""

    @click.option("--separator", metavar="CHARACTER", help="Between cells; 'tab' for a tab.")
    @click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
    @click.option("--header-row", type=int, help="The header's line; 0 for none.")
    @click.option("--encoding", help="Such as cp1250.")
    @click.option("--sheet", help="A workbook's sheet.")
    @click.option("--date-order", type=click.Choice(["day", "month", "year"]), help="The part that comes first.")
    @click.option("--missing", multiple=True, metavar="CODE", help="Another code for a gap, such as -999. Repeatable.")
    @click.option("--na-is-gap/--na-is-label", default=None, help="What NA means in a text column.")
    @click.option("--category", multiple=True, metavar="COLUMN", help="Read this column as labels. Repeatable.")
    @click.option("--keep-case", is_flag=True, help="Tell categories apart by letter case.")
    @click.option("--keep-totals", is_flag=True, help="Fit rows that look like totals.")
    @click.option("--keep-codes", multiple=True, metavar="COLUMN", help="A value such as 999 is real here. Repeatable.")
    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        chosen = {name: arguments.pop(name) for name in vars(ReadOptions()) if name in arguments}
        chosen["separator"] = "\t" if chosen["separator"] in ("tab", r"\t") else chosen["separator"]
        chosen["kinds"] = dict.fromkeys(arguments.pop("category"), "category")
        command(options=ReadOptions(**chosen), **arguments)

    return with_options


def family(command: Command) -> Command:
    """Adds the family's options, which reach the command as one `family`."""

    @click.option("--family", default=DEFAULT_FAMILY, show_default=True, help="What kind of response it is.")
    @click.option("--event", metavar="VALUE", help="For a yes/no response: the value to give the chance of.")
    @click.option("--trials", metavar="COLUMN", help="What the response's successes are out of.")
    @click.option("--frequency", metavar="COLUMN", help="How many cases each yes/no row or count stands for.")
    @functools.wraps(command)
    def with_family(family: str, **arguments: Any) -> None:
        given = {name: value for name in _OF_EVENTS if (value := arguments.pop(name)) is not None}
        if not given:
            return command(family=family, **arguments)
        if family == "count" and given.keys() == {"frequency"}:
            return command(family=blr.families.Count(**given), **arguments)
        if family not in (DEFAULT_FAMILY, "binary"):
            raise InputError(f"`--{next(iter(given))}` is not for the {quote(family)} family. Leave one of them out.")
        return command(family=blr.families.Binary(**given), **arguments)

    return with_family


def priors(command: Command) -> Command:
    @click.option("--prior", type=click.Choice(PRIORS, case_sensitive=False), default="automatic", show_default=True)
    @_ranges("--belief", "beliefs", help="A range that you are 90% sure of. Repeatable.")
    @_ranges("--ratio", "ratios", help="The same for an odds ratio or a rate ratio, with `--family binary` or `count`.")
    @functools.wraps(command)
    def with_prior(prior: str, beliefs: Ranges, ratios: Ranges, **arguments: Any) -> None:
        has_link = arguments["family"] in ("binary", "count") or any(arguments[name] for name in _OF_EVENTS)
        if (ratios and not has_link) or (beliefs and has_link):
            raise InputError("State `--belief` for an amount, and `--ratio` with `--family binary` or `count`.")
        stating = blr.priors.Beliefs.ratios if ratios else blr.priors.Beliefs.between
        if (beliefs or ratios) and prior != "automatic":
            raise InputError("Beliefs add to the automatic prior. Leave out `--prior` or `--belief`.")
        ranges = {name: (low, high) for name, low, high in beliefs + ratios}
        command(prior=stating(ranges) if ranges else blr.priors.as_prior(prior), **arguments)

    return with_prior


def scoring(command: Command) -> Command:
    """Adds the prior of a Bayes factor, which reaches the command as `prior` and `scale`."""

    @click.option("--prior", type=click.Choice(["jzs", "g"], case_sensitive=False), default="jzs", show_default=True)
    @click.option("--scale", default=2**0.5 / 4, help="The JZS prior's scale.  [default: 0.354]")
    @functools.wraps(command)
    def with_prior(prior: str, **arguments: Any) -> None:
        command(prior=blr.priors.ZellnerG() if prior == "g" else None, **arguments)

    return with_prior
