"""The encoders that a setting can name."""
