"""Synthesis, fitting and gates."""
