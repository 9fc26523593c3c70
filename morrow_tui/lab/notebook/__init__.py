"""The notebook experiment: what a Scribe's notebook is worth to a frozen Reader."""
