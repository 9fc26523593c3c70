"""Lessons applied to what an agent does."""
