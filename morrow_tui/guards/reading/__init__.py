"""Reading a correction without a model: what it forbids, and what it is about."""
