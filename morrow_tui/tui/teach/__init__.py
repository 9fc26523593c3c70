"""The Teach tab: from a correction to a live lesson, and every later edit."""
