"""A seeded random walk over the controls and pages."""

import random

import pytest

from tests.examples import rows
from tests.pages.app import App

STEPS = 22
VIEWS = [
    ("data", None),
    ("data", "Filter"),
    ("prior", None),
    ("weights", "Ask about one"),
    ("predict", "One case"),
    ("replay", None),
    ("compare", "Rival models"),
    ("compare", "All subsets"),
    ("check", "Unusual rows"),
]
EDITED = [("data", None), ("prior", None)] * 3 + VIEWS[-3:]
TYPED = {
    "Formula": ["y ~ x * z + group", "y ~ poly(x, 2) + group", "z ~ x + w", "y ~ x + z + group", "y ~ gruop"],
    "is from": ["-1", "0,5", ""],
    "to": ["2", "3,5", ""],
    "Mean m₀": ["0", "1,5"],
    "Noise": ["1,23456789", "2"],
    "Scale r": ["0,5", ""],
    "g": ["50", ""],
}
# A new source cannot be undone by its own control, nor a rival by the box that adds it.
LEFT_ALONE = ("Or try a sample", "By formula")


def go(app, page, tab):
    app.go(page, tab)
    return app.expand("shapes").expand("interactions") if (page, tab) == ("data", None) else app


def numbers(app):
    """The weights and rivals as shown, and the script and the methods paragraph, which state every choice."""
    summary = app.model.summary().sort_index().round(9).to_dict()
    rivals = [sorted(each.to_numpy().tolist()) for each in app.go("compare", "Rival models").tables]
    return summary, rivals, app.go("share").text


def other_values(widget, chance):
    if widget.type == "text_input":
        label = widget.label
        offered = next((each for part, each in TYPED.items() if part == label or (len(part) > 2 and part in label)), [])
    elif widget.type == "multiselect":
        option = chance.choice(widget.options) if widget.options else None
        offered = [[each for each in widget.value if each != option]]
        if option and option not in widget.value:
            offered = [[*widget.value, option]]
    elif widget.type == "selectbox":
        offered = [each for each in widget.options if widget.format_func(widget.value) == widget.value]
    else:
        offered = [not widget.value]
    return [each for each in offered if each != widget.value]


def pick_edit(app, chance):
    widgets = [each for kind in ("selectbox", "multiselect", "text_input", "checkbox") for each in app.test.get(kind)]
    labels = [each.label for each in widgets]
    edits = [(each.label, other_values(each, chance)) for each in widgets if labels.count(each.label) == 1]
    label, values = chance.choice([(label, values) for label, values in edits if values and label not in LEFT_ALONE])
    return label, app.widget(label).value, chance.choice(values)


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_opening_a_page_changes_no_number_and_undoing_a_change_restores_them_all(seed):
    chance, trail = random.Random(seed), []
    app = App().upload(rows()).set("Formula", "y ~ x + z + group").go("prior")
    app.set("What is the prior for?", "I know roughly how large some effects are (Beliefs)")
    before = numbers(app.set("`x` is from", 1).set("to", 1.1))
    for _ in range(STEPS):
        place = chance.choice(EDITED)
        label, old, new = pick_edit(go(app, *place), chance)
        trail.append((label, old, new))
        is_refused = bool(app.set(label, new).errors)
        study = app.test.session_state["session"].study
        go(app, *chance.choice(VIEWS))
        assert app.test.session_state["session"].study == study, trail
        if is_refused or chance.random() < 0.6:
            assert numbers(go(app, *place).set(label, old)) == before, trail
            trail.append("undone")
        else:
            before = numbers(app)
