"""Rule files in the real assistants: each rule reaches the model once, and `morrow: import` works.

    python -m evals.benchmarks.rulefiles.hosts BIN [HOST...]

BIN holds scratch installs, as for `evals.benchmarks.connections.hook_hosts`. The model is a loopback recorder.
"""

import json
import subprocess
import sys
from pathlib import Path

from evals.benchmarks.connections.hook_hosts import tried
from evals.benchmarks.connections.host_trial import ASSISTANTS, delegating, running

FILES = {
    **dict.fromkeys(
        ("~/.claude/CLAUDE.md", "~/.claude/rules/a.md", "~/.codex/AGENTS.md", "~/.gemini/GEMINI.md"), ""
    ),
    **dict.fromkeys(("~/.copilot/copilot-instructions.md", "~/.copilot/instructions/a.instructions.md"), ""),
    **dict.fromkeys(("CLAUDE.md", "AGENTS.md", "GEMINI.md"), "@docs/{name}.txt\n\n"),
    **dict.fromkeys(("docs/CLAUDE.md.txt", "docs/AGENTS.md.txt", "docs/GEMINI.md.txt"), ""),
    **dict.fromkeys(("CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/deep/a.md"), ""),
    **dict.fromkeys(
        (".github/copilot-instructions.md", "api/CLAUDE.md", "api/AGENTS.md", "api/GEMINI.md"), ""
    ),
    ".claude/rules/db.md": "---\npaths: db/**\n---\n",
    ".cursor/rules/a.mdc": "---\nalwaysApply: true\n---\n",
    ".github/instructions/all.instructions.md": '---\napplyTo: "**"\n---\n',
    ".github/instructions/db.instructions.md": '---\napplyTo: "db/**"\n---\n',
}


def telling_checks(trial):
    subprocess.run(["git", "init", "-q", trial.project], check=True)
    for number, (name, opening) in enumerate(FILES.items()):
        path = trial.home / name[2:] if name[0] == "~" else trial.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{opening.format(name=name)}- Never mention project{number}x\n")
    trial.environment["MORROW_NO_BACKGROUND"] = "1"
    trial.morrow("rules", "import", ".", "~/.claude", "~/.codex", "~/.gemini", "~/.copilot", "--yes")

    def not_once(sent):
        counts = {name: sent.count(f"project{number}x") for number, name in enumerate(FILES)}
        return {name: count for name, count in counts.items() if count != 1}

    for folder in (".", "api"):
        trial.project, trial.started = trial.project / folder, False
        wrong = not_once(trial.ask("Hello"))
        yield f"started in {folder}, each of {len(FILES)} rules comes once {wrong or ''}", not wrong
    trial.project, trial.started = trial.project.parent, False
    if trial.host != "gemini":
        waiting = (
            [running(trial.host, "sleep 8")] * 2 * (trial.host == "codex")
        )  # It does not wait by itself.
        trial.ask("Hello", delegating(trial.host, "Count the files"), *waiting)
        sent = (json.dumps(request) for request in trial.recorder.requests)
        wrong = not_once(
            next((text for text in sent if "Count the files" in text and '"Hello' not in text), "")
        )
        yield f"and once in a subagent {wrong or ''}", not wrong


def importing_checks(trial):
    (trial.project / "AGENTS.md").write_text(
        "The shop is in Oslo.\n\n- Links confuse our backups, so make none\n"
    )
    trial.environment["MORROW_NO_BACKGROUND"] = "1"

    def proposing(allowed):
        guard = {"kind": "command", "patterns": ["ln"]}
        lesson = {
            "passage": 2,
            "rule": "",
            "guards": [guard],
            "stop": ["$ ln a b"],
            "allow": [f"$ {allowed}"],
        }
        return running(trial.host, f"morrow propose <<'EOF'\n{json.dumps({'lessons': [lesson]})}\nEOF")

    sent = trial.ask("morrow: import", proposing("ln c d"), proposing("ls"), trusting=False)
    yield (
        "the assistant gets the guide and the passages",
        "Turn a user's correction" in sent and "[2] Links" in sent,
    )
    yield "a proposal fails, and is mended", "[2] This should pass" in sent and "That was all" in sent
    trial.ask("morrow: yes", trusting=False)
    trial.started = False
    trial.ask("Tidy up", running(trial.host, "ln -s old linked"))
    yield "the call is stopped in a new conversation", not (trial.project / "linked").is_symlink()


def main(programs, *chosen):
    parts = (telling_checks, importing_checks)
    return bool(
        sum(tried(host, Path(programs).absolute(), part) for host in chosen or ASSISTANTS for part in parts)
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
