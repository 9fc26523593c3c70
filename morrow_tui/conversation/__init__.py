"""What a conversation is told, and what it has done and been allowed: for hooks, the proxy and the chat alike."""
