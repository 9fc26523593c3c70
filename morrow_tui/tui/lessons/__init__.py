"""The Lessons tab, with weights and revisions."""
