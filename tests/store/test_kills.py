"""A seeded few of the kills in evals/benchmarks/store/kills.py."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

CASES = ["feedback", "erase", "facts erase", "move", "restore"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="The victims are forks.")
def test_a_killed_command_leaves_all_of_its_change_or_none():
    command = [sys.executable, "-m", "evals.benchmarks.store.kills", "--kills", "30", *CASES]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert re.search(r"\n1\d kills, 0 broken\n$", result.stdout), result.stdout + result.stderr
