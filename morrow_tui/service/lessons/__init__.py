"""A lesson's life: drafted, written, reviewed, approved, read, shared and erased."""
