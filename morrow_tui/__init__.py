"""Morrow: correct your AI assistant once."""
