"""What a prompt is sent, and the record of it."""
