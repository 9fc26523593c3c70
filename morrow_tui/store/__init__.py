"""SQLite: the lessons file and the activity file."""
