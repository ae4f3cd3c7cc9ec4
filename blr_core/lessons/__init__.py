"""The Learn page's examples."""
