"""How well rule files are split with no model.

    python -m evals.benchmarks.rulefiles.split evals/fixtures/rules/fitting/messy.txt [--write CLAUDE.md]

A labelled file has a mark and a bar before each line: `c` opens a conditional rule, `a` an always-on one and
`n` something that is no rule, `+` carries on the one above, and a space is a heading or a blank line.
A rule counts as right when exactly its lines make one passage of its kind.
"""

import argparse
from collections import Counter
from pathlib import Path

from morrow_tui.common.user_files import Document
from morrow_tui.projects.rulefiles.kinds import kinds_of
from morrow_tui.projects.rulefiles.passages import read_passages

KINDS = {"c": "conditional", "a": "always", "n": "other"}


def read_labelled(path):
    """The file's own lines, and each labelled unit as its kind and its lines that are not blank."""
    lines, units = [], []
    for at, row in enumerate(Path(path).read_text(encoding="utf-8").splitlines()):
        lines.append(f"{row[2:]}\n")
        if row[0] in KINDS:
            units.append((KINDS[row[0]], set()))
        if row[0] != " " and row[2:].strip():
            units[-1][1].add(at)
    return lines, units


def passages_in(lines):
    return read_passages(Document(Path("CLAUDE.md"), tuple(lines)))


def verdicts(lines, units):
    """For each unit: its kind, the kind that its first line got, whether its bounds are right, and that line."""
    holder, passages = {}, passages_in(lines)
    for passage, kind in zip(passages, kinds_of(passages), strict=True):
        own = {at for at in range(passage.start, passage.end) if lines[at].strip()}
        holder |= dict.fromkeys(own, (kind, own))
    for kind, own in units:
        found = [holder.get(at, ("other", set())) for at in sorted(own)]
        got, bounds = next((pair for pair in found if pair[0] != "other"), found[0])
        yield kind, got, bounds == own or kind == got == "other", lines[min(own)].strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labelled")
    parser.add_argument("--write", type=Path, help="save the file without its labels, to try an import on")
    arguments = parser.parse_args()
    lines, units = read_labelled(arguments.labelled)
    if arguments.write:
        arguments.write.write_text("".join(lines), encoding="utf-8")
    results = list(verdicts(lines, units))
    for kind, got, bounded, line in results:
        if kind != got or not bounded:
            print(f"{kind} -> {got}{'' if bounded else ', wrong bounds'}: {line[:90]}")
    pairs = Counter((kind, got) for kind, got, _, _ in results)
    for kind in KINDS.values():
        print(f"{kind:12}", "  ".join(f"{pairs[kind, got]:3} {got}" for got in KINDS.values()))
    print(f"Rule or not: {sum((k == 'other') == (g == 'other') for k, g, _, _ in results)}/{len(results)}")
    print(f"Kind and bounds: {sum(k == g and bounded for k, g, bounded, _ in results)}/{len(results)}")


if __name__ == "__main__":
    main()
