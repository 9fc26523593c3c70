"""A lesson's life: drafted, written, gated, approved, inspected and packed."""
