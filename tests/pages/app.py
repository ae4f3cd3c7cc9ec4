"""The dashboard under AppTest, driven by the labels that a visitor sees."""

import json

from streamlit.testing.v1 import AppTest

from tests.examples import ROOT, file

WIDGETS = (
    "selectbox",
    "multiselect",
    "text_input",
    "number_input",
    "checkbox",
    "toggle",
    "select_slider",
    "button_group",
    "date_input",
)


class App:
    def __init__(self, page="data", **query):
        self.test, self._open = AppTest.from_file(str(ROOT / "app.py"), default_timeout=60), {}
        self.test.query_params.update(query)
        self.go(page) if page != "data" else self.run()

    @property
    def model(self):
        return self.test.session_state["session"].model

    def run(self):
        for key, value in self._open.items():
            self.test.session_state[key] = value
        self.test.run()
        assert not self.test.exception, [(each.message, each.stack_trace[-3:]) for each in self.test.exception]
        return self

    def go(self, page, tab=None):
        self._open = {}
        self.test.switch_page(f"pages/{page}.py")
        return self.run().tab(tab) if tab else self.run()

    def tab(self, label):
        (key,) = [key for key in self.test.session_state.keys() if "-tab" in key]  # noqa: SIM118
        return self.expand(key, label)

    def expand(self, key, value=True):
        self._open[key] = value
        return self.run()

    def widget(self, label):
        (found,) = [each for kind in WIDGETS for each in self.test.get(kind) if each.label == label]
        return found

    def set(self, label, value):
        return self.fill(label, value).run()

    def fill(self, label, value):
        """Without a run, as in a form, or when the next action comes before the page has caught up."""
        widget = self.widget(label)
        widget.set_value(str(value) if widget.type == "text_input" else value)
        return self

    def click(self, start):
        next(each for each in self.test.button if each.label.startswith(start)).click()
        return self.run()

    def upload(self, content, name="data.csv"):
        self.test.file_uploader[0].upload(name, file(content).content)
        return self.run()

    @property
    def text(self):
        kinds = ("markdown", "caption", "warning", "error", "info", "success", "code")
        return "\n".join(each.value for kind in kinds for each in self.test.get(kind))

    @property
    def errors(self):
        return " ".join(each.value for each in self.test.error)

    @property
    def charts(self):
        return [json.loads(each.proto.spec) for each in self.test.get("plotly_chart")]

    @property
    def tables(self):
        return [each.value for each in [*self.test.dataframe, *self.test.data_editor]]

    def everywhere(self, pages):
        """Opens each tab of each page in turn."""
        for page in pages:
            self.go(page)
            yield page
            for label in [each.label for each in self.test.tabs][1:]:
                self.tab(label)
                yield f"{page}: {label}"
