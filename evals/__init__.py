"""Benchmarks, with their fixtures and results. README.md is the index."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "evals" / "fixtures"
RESULTS = ROOT / "evals" / "results"
