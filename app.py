"""The dashboard's entry point: `streamlit run app.py`."""

from blr_core.dashboard.navigation import navigate

navigate()
