"""How well lessons are selected, on labelled prompts and beside baselines."""
