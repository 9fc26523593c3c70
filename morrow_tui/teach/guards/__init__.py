"""Guards from a correction: deriving, describing, gating and mending them."""
