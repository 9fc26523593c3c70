"""Fitting a lesson's head, and the gates that it must pass."""
