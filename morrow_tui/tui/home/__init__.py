"""Home: the correction line, the live log, the lessons and their details."""
