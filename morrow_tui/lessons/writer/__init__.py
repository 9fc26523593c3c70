"""Asking a language model for a rule's wording and examples."""
