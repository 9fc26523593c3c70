"""Connecting, importing, exporting and sharing from inside the app, and the notices that lead there."""
