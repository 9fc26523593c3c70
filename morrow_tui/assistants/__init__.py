"""What differs between the coding assistants: their settings files, events and tools."""
