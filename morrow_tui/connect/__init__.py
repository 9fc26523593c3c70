"""Bridges to assistants: hooks, proxy, MCP, client wrappers and rule files."""
