"""Hooks for Claude Code, Codex and Gemini CLI.

`client` and `rendezvous` run on every prompt, so they import nothing that Python has not loaded or built in.
"""

HOST_NAMES = ("claude-code", "codex", "gemini")
DEADLINE_SECONDS = 10
"""After this long, a prompt goes through without its lessons."""
NOTHING = b"{}\n"
