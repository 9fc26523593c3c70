"""Hooks for Claude Code, Codex, Gemini CLI, Copilot CLI and Cursor.

`entry`, `client` and `rendezvous` run on every prompt and tool call, so they import nothing that Python has not
loaded or built in.
"""

HOST_NAMES = ("claude-code", "codex", "gemini", "copilot", "cursor")
DEADLINE_SECONDS = 10
"""After this long, a prompt or a call goes through without its lessons."""
NOTHING = b"{}\n"
IN_COPILOT = "+copilot"
"""Follows the host's name in a request, when the environment shows that Copilot CLI runs the hook."""
