"""The Try tab: live scores, and why."""
