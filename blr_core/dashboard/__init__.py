"""The session, and the widgets that pages share."""
