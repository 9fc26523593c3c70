"""Which project a lesson belongs to."""
