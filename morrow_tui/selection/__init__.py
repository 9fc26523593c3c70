"""The hot path: views, features, scoring and the injected text."""
