import streamlit as st

from blr_core.dashboard import display
from blr_core.dashboard.navigation import start_page
from blr_core.export.report import Report
from blr_core.export.script import script_of
from blr_core.narrative.about_groups import exposure_sentence
from blr_core.notices import as_plain_text
lazy from blr_core.export.link import is_read_only, link_to

session = start_page("Share")
study, model = session.study, session.model
report = Report(study.name, session.fit, session.level, study.choices, session.run)

left, right = st.columns(2, border=True)
with left:
    st.markdown("**Report.** One HTML file that opens offline and prints well. Its charts show rows of your data.")
    display.download("Download the report", "report.html", report.html, type="primary")
with right:
    st.markdown("**Model file.** It holds no rows. Open it on the Data page to predict, or to add next month's file.")
    display.download_model(model)

if exposure := exposure_sentence(model):
    st.warning(exposure)

with st.container(border=True), display.guarded():
    st.markdown(
        "**Link.** It carries the model itself, so nothing is stored on a server. Whoever has it can read the column "
        "names, categories, rounded ranges, notices and summary statistics, which can give away a tiny group."
    )
    with st.form("link", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        address = st.text_input(
            "The app's address",
            (st.context.url or "").removesuffix("/share"),
            key="address",
            persist_state="session",
            width=380,
            help="One that your colleague can reach.",
        )
        is_asked = st.form_submit_button("Make the link", icon=":material/link:")
    if is_asked:
        link = link_to(model, address, session.level)
        st.code(link, language=None)
        if is_read_only(link):
            st.caption("This link holds a thinned copy, with no group's label or sums, so it opens read-only.")

st.subheader("Methods paragraph", anchor=False)
st.code(as_plain_text(report.methods(study.choices.comparing.is_in_use)), language=None, wrap_lines=True)

st.subheader("Python script", anchor=False)
script = script_of(study, session.fit, session.level)
st.code(script, wrap_lines=True)
display.download("Download the script", "analysis.py", lambda: script)
