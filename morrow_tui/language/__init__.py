"""English, as far as Morrow reads it without a model: sentences, requests, terms and literal values."""
