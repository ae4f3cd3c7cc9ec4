"""The controls that pages are made of. Each shows a choice or steers a view, and holds nothing of its own."""

from blr_core.dashboard.controls.widgets import choice_widget, upload, view_widget

__all__ = ["choice_widget", "upload", "view_widget"]
