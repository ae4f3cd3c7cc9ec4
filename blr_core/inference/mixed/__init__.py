"""Models with settings, such as a group's spread: a conjugate member for each value, and their mixture."""
