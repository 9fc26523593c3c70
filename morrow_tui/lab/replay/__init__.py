"""Past conversations with an agent, played through the hook to see what the lessons would have done."""
