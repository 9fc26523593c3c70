"""The built-in examples, which teach a lesson when no model does."""
