"""`morrow serve`: an HTTP proxy that adds the selected rules to OpenAI, Anthropic and Ollama requests."""
