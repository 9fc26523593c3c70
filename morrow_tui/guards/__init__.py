"""The hot path for tool calls and replies: what a guard matches. Nothing here runs a command."""
