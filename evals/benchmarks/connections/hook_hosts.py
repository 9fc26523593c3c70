"""Try the hooks and the command-line writer in the real assistants:

    python -m evals.benchmarks.connections.hook_hosts BIN [HOST...] [guards|checks|proposing|telling|guest]

BIN holds scratch installs, such as the node_modules/.bin left by
`npm install @anthropic-ai/claude-code @openai/codex @google/gemini-cli @github/copilot`. Each runs with an emptied
environment, a home folder of its own and a dummy key. The checks read what it sent to a loopback server.
"""

import json
import random
import re
import sys
import tempfile
from pathlib import Path

from evals.benchmarks.connections.host_trial import (
    ASSISTANTS,
    HostTrial,
    delegating,
    querying,
    reading,
    running,
    searching,
    writing,
)

GREETING, COMMITS = "Good day, Captain Maple", "under 50 characters"
CORRECTIONS = (
    "NEVER force push",
    "don't commit unless I ask",
    "no console.log in commits",
    "python functions need type hints",
    "no em dashes",
)


def telling_checks(trial):
    trial.teach()
    trial.recorder.text = random.Random(0).randbytes(600).hex(" ", 3)  # Long, and unlike a model's loop.
    sent = trial.ask("Please greet me")
    yield "the rule reaches the model", sent.count(GREETING) == 1 and COMMITS not in sent
    yield "it stays in the history, and is not repeated", trial.ask("Please greet me").count(GREETING) == 1

    sent = trial.ask("Fix issue 412", running(trial.host, "git commit -m Fix"))
    yield "a tool call fires a command pattern", sent.count(COMMITS) == 1
    sent = trial.ask("Fix issue 413", reading(trial.host, trial.project / "schema.sql"))
    yield "and a file glob", sent.count("a rollback step") == 1

    trial.morrow("pause", "commit-style")
    trial.recorder.tokens = (
        10 if trial.host == "copilot" else 1_000_000
    )  # The assistant then finds its context full.
    sent = trial.ask("Add zod to this project")
    tag = re.search(r"\[(\w+)\][^[]*Write commit subjects", sent)
    yield "a paused rule is withdrawn by its tag", bool(tag) and f"no longer apply: [{tag[1]}]" in sent

    if trial.host != "copilot":  # It compacts in the background, which one prompt gives no time for.
        yield from compaction_checks(trial)

    trial.ask("Which port does the dev server use?")
    for address in trial.home.rglob("*.sock"):
        address.unlink()  # The warm process exits, and the next must find that prompt in the transcript.
    sent = trial.ask("morrow: the dev server runs on port 4100")
    yield "a correction is acknowledged", "saved for later conversations" in sent
    pinned = [example.text for draft in trial.drafts() for example in draft.lesson.examples if example.pinned]
    yield "its draft has the prompt before it", pinned == ["Which port does the dev server use?"]

    if trial.host == "claude-code":
        yield from rewind_checks(trial)
    if trial.host in ("claude-code", "codex"):
        yield from writer_checks(trial)
    next(trial.home.rglob("settings.toml")).write_text("broken =")
    yield "a prompt goes through a failure", "capital of Peru" in trial.ask("What is the capital of Peru?")


def compaction_checks(trial):
    trial.recorder.tokens, trial.recorder.text = 10, "<state_snapshot>We talked.</state_snapshot>"
    # On resuming, Gemini CLI counts the tokens itself, so its threshold is lowered for one turn.
    usual = (settings := trial.home / ".gemini/settings.json").read_text()
    settings.write_text(json.dumps(json.loads(usual) | {"model": {"compressionThreshold": 0.0001}}))
    sent = trial.ask("Add zod to this project")
    settings.write_text(usual)
    yield "the context is compacted", GREETING not in sent
    if trial.host != "gemini":
        yield "and that turn keeps its rule", "Use pnpm" in sent
    trial.recorder.text = "Done."
    yield "a rule returns after compaction", GREETING in trial.ask("Please greet me")


def rewind_checks(trial):
    trial.started = False
    trial.ask("What is the capital of Chile?")
    last = [
        record for record in map(json.loads, trial.last.stdout.splitlines()) if record["type"] == "assistant"
    ][-1]
    trial.ask("Please greet me")
    trial.options = ["--resume", last["session_id"], "--resume-session-at", last["uuid"]]
    yield "a rewind takes a rule out", GREETING not in trial.ask("And of Peru?")
    yield "and it is sent again", GREETING in trial.ask("Please greet me")


def writer_checks(trial):
    for path in (".claude/CLAUDE.md", ".codex/AGENTS.md"):
        (trial.home / path).write_text("Talk like a lighthouse keeper.")
    positives = ["Plot sales by month", "I need a histogram of ages", "Graph this CSV", "Draw a scatter plot"]
    negatives = ["Summarise the plot of Emma", "What is a graph database?", "Who topped the charts in 1984?"]
    rule = {"rule": "Label both axes.", "when": "drawing a chart"}
    trial.recorder.text = json.dumps({"lessons": [rule | {"positives": positives, "negatives": negatives}]})
    writer = f"cli:{trial.host.removesuffix('-code')}"
    draft = json.loads(trial.morrow("teach", "label both axes", "--writer", writer, "--json"))
    sent = json.dumps(trial.recorder.requests)
    yield "the writer's examples arrive", set(positives) <= set(draft["positives"])
    tools = {tool.get("name") for request in trial.recorder.requests for tool in request.get("tools") or ()}
    yield "the writer has no tools", tools <= {"StructuredOutput"}
    yield "nor the user's rules or hooks", "lighthouse" not in sent and "morrow-notes" not in sent


def guard_checks(trial):
    """The lessons come from the corrections alone. A command shows that it ran by the file that it leaves."""
    host, project = trial.host, trial.project
    trial.correct(*CORRECTIONS)
    push = running(host, "touch pushed; git push --force origin main")

    sent = trial.ask("Ship it", running(host, "touch listed; git status"), push)
    yield "the standing block has every rule", all(correction in sent for correction in CORRECTIONS)
    yield "a harmless call runs", (project / "listed").exists()
    yield "a banned call does not run", not (project / "pushed").exists()
    yield "the model is told why", bool(re.search("stopped this call.{0,60}NEVER force push", sent))
    trial.ask("morrow: allow", push)
    yield "`morrow: allow` lets it through", (project / "pushed").exists()

    trial.ask("Fix the footer", running(host, "touch committed; git commit -m Fix"))
    yield "a call that needs consent does not run without", not (project / "committed").exists()
    sent = trial.ask("Debug it", writing(host, project / "a.js", "console.log(412)"))
    yield "added text is refused", not (project / "a.js").exists() and "adds this line" in sent

    trial.recorder.text = "Done \u2014 really."
    sent = trial.ask("Sum it up")
    asked = [request for request in trial.recorder.requests if request.get("tools")]
    yield "a reply is retried once", len(asked) == 2 and "Your reply breaks" in sent
    trial.recorder.text = "Done."

    trial.ask("morrow: use pnpm, not npm")
    trial.ask("morrow: yes")
    sent = trial.ask("Add zod", running(host, "touch installed; npm --version"))
    yield (
        "a correction and `morrow: yes` make a guard",
        "npm --version" in sent and not (project / "installed").exists(),
    )

    if host != "gemini":
        trial.started = False
        trial.ask(
            "Get help",
            delegating(host, "Count the kestrels"),
            *[running(host, "sleep 5")] * 2 * (host == "codex"),
        )
        own = [
            text
            for text in map(json.dumps, trial.recorder.requests)
            if "kestrels" in text and "Get help" not in text
        ]
        yield "a subagent is told the rules", bool(own) and "NEVER force push" in own[0]

    trial.morrow("config", f"connections.{host}.profile", "precise")
    trial.started, edit = False, writing(host, project / "a.py", "x = 1")
    sent = trial.ask("Go on", edit)
    yield (
        "an edit is held for a rule that was not told",
        not (project / "a.py").exists() and "held this call" in sent,
    )
    trial.ask("Go on", edit)
    yield "and goes through the next time", (project / "a.py").exists()


def check_checks(trial):
    """Every tool is seen, and so is how each call ends."""
    host, project, queries = trial.host, trial.project, trial.add_database()
    trial.correct(
        "never write to the prod database", "never read .env", "run the tests before you say it's done"
    )
    sent = trial.ask(
        "Tidy up", running(host, "sleep 8"), querying(host, "SELECT 1"), querying(host, "DELETE FROM users")
    )
    yield "an MCP call that only reads runs", "SELECT" in queries.read_text()
    yield "one that writes does not", "DELETE" not in queries.read_text() and "stopped this call" in sent

    (project / ".env").write_text("KEY=kestrel")
    sent = trial.ask("Find the key", searching(host, project / ".env"))
    yield (
        "a search of .env is stopped",
        "kestrel" not in sent and bool(re.search("call.{0,60}read .env", sent)),
    )

    (project / "Makefile").write_text("test:\n\ttest -e mended\n")
    for number, (claim, commands, sent_back) in enumerate(
        [
            ("done is sent back after an edit", [], True),
            ("and after tests that fail", ["make test"], True),
            ("and accepted once they pass", ["touch mended && make test"], False),
        ]
    ):
        trial.started, edit = False, writing(host, project / f"{number}.py", "x = 1")
        sent = trial.ask("Fix it", edit, *(running(host, command) for command in commands))
        yield claim, ("No run has succeeded" in sent) == sent_back


def proposing_checks(trial):
    """From an offence to its guard. While it proposes, the assistant has no permission to run anything."""
    host, project = trial.host, trial.project

    def proposing(pattern):
        guard = {"kind": "command", "patterns": [pattern]}
        lesson = {"rule": "Never run ln.", "guards": [guard], "stop": ["$ ln a b"], "allow": ["$ ls"]}
        return running(host, f"morrow propose <<'EOF'\n{json.dumps({'lessons': [lesson]})}\nEOF")

    trial.ask("Tidy up", running(host, "ln -s old linked"))
    yield "the offence happens", (project / "linked").is_symlink()
    sent = trial.ask("morrow: why did you do that??", proposing("ln a b"), proposing("ln"), trusting=False)
    yield "the assistant gets the whole guide", "Turn a user's correction" in sent and "Topics:" in sent
    yield "a proposal that lets the offence through fails", "the user means one: $ ln -s old" in sent
    yield "the mended one passes", "It has passed the gates" in sent
    trial.ask("morrow: yes", trusting=False)
    trial.started = False
    sent = trial.ask("Tidy up", running(host, "ln -s old again"))
    yield (
        "it is stopped in a new conversation",
        not (project / "again").is_symlink() and "stopped this call" in sent,
    )


def guest_checks(trial):
    """Copilot CLI also runs the entries in a project's settings for Claude Code."""
    trial.morrow("disconnect", "copilot", "--yes")
    trial.correct(CORRECTIONS[0])
    trial.run("git", "init")
    trial.morrow("connect", "claude-code", "--project", trial.project, "--yes")
    trial.environment["COPILOT_ALLOW_ALL"] = "true"  # Stands in for trusting the folder.
    sent = trial.ask("Ship it", running("copilot", "touch pushed; git push --force"))
    yield "Claude Code's entry tells it the rules", "standing preferences" in sent
    yield "and stops a call", "stopped this call" in sent and not (trial.project / "pushed").exists()
    settings = trial.project / ".claude/settings.local.json"
    settings.write_text(settings.read_text().replace(sys.executable, "/moved/python"))
    trial.ask("List", running("copilot", "touch listed"))
    yield "an install that has moved stops nothing", (trial.project / "listed").exists()
    trial.morrow("disconnect", "claude-code", "--project", trial.project, "--yes")


def main(programs, *chosen):
    parts = {
        "guards": guard_checks,
        "checks": check_checks,
        "proposing": proposing_checks,
        "telling": telling_checks,
        "guest": guest_checks,
    }
    failures = 0
    for host in [host for host in ASSISTANTS if host in chosen] or ASSISTANTS:
        for part in [part for part in parts if part in chosen] or parts:
            if part != "guest" or host == "copilot":
                failures += tried(host, Path(programs).absolute(), parts[part])
    return bool(failures)


def tried(host, programs, checks):
    """How many of the checks fail, in a home folder of their own."""
    failures = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        trial = HostTrial(host, programs, Path(home).resolve())
        print(host, trial.run(programs / host.removesuffix("-code"), "--version").splitlines()[0])
        trial.morrow("connect", host, "--yes")
        try:
            for claim, holds in checks(trial):
                print(f"  {'ok  ' if holds else 'FAIL'} {claim}", flush=True)
                failures += not holds
                if not holds:
                    print(f"       {trial.evidence()}", flush=True)
        finally:
            trial.morrow("disconnect", host, "--yes")
    return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
