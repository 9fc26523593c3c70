"""Bringing rules in from other tools' rule files and transcripts, and giving them back."""
