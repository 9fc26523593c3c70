"""Distilling, recall and the notebook."""
