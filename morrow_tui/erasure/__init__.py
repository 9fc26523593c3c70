"""Erasing lessons and facts, with every copy that Morrow made of them."""
