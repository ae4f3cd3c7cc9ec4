"""The families with a link: yes/no responses and counts."""
