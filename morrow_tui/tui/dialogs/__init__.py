"""Modal screens that several tabs share."""
