"""The options that several subcommands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

import blr_core as blr
from blr_core.data.options import ReadOptions
from blr_core.notices import InputError

Command = Callable[..., None]
# As in `priors.NAMED` and `families.DEFAULT`, which are too slow to import for `--help`.
PRIORS = ("automatic", "flat", "g", "evidence-tuned")
DEFAULT_FAMILY = "auto"

level = click.option("--level", default=0.95, show_default=True, help="The credible level.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, at full precision.")
family = click.option("--family", default=DEFAULT_FAMILY, show_default=True, help="How the response scatters.")
replace = click.option("--force", is_flag=True, help="Write over a file that holds something else.")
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


def priors(command: Command) -> Command:
    @click.option("--prior", type=click.Choice(PRIORS, case_sensitive=False), default="automatic", show_default=True)
    @click.option(
        "--belief",
        "beliefs",
        type=(str, float, float),
        multiple=True,
        metavar="WEIGHT LOW HIGH",
        help="A range that you are 90% sure of. Repeatable.",
    )
    @functools.wraps(command)
    def with_prior(prior: str, beliefs: tuple[tuple[str, float, float], ...], **arguments: Any) -> None:
        if beliefs and prior != "automatic":
            raise InputError("Beliefs add to the automatic prior. Leave out `--prior` or `--belief`.")
        ranges = {name: (low, high) for name, low, high in beliefs}
        command(prior=blr.priors.Beliefs.between(ranges) if ranges else blr.priors.as_prior(prior), **arguments)

    return with_prior


def scoring(command: Command) -> Command:
    """Adds the prior of a Bayes factor, which reaches the command as `prior` and `scale`."""

    @click.option("--prior", type=click.Choice(["jzs", "g"], case_sensitive=False), default="jzs", show_default=True)
    @click.option("--scale", default=2**0.5 / 4, help="The JZS prior's scale.  [default: 0.354]")
    @functools.wraps(command)
    def with_prior(prior: str, **arguments: Any) -> None:
        command(prior=blr.priors.ZellnerG() if prior == "g" else None, **arguments)

    return with_prior
