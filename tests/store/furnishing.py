"""A store that holds some of everything, and the answers that it gives. Only documented commands are used.

To make one, run this with a release's Python, and never again for that release:

    python tests/store/furnishing.py tests/store/released/furnished-FORMAT
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import morrow_tui

SECRET = "Xk29sLqq81"
WEBHOOK = "https://hooks.slack.com/services/T0AAA/B0BBB/q8Zr2Lm9Zp4Rt8Vb3Nw6Yc1H"
HOME_FILES = {"lessons.db": "lessons.db", "lessons.db.activity": "activity.db"}
PROJECT_FILES = {"morrow-lessons.toml": "team.toml", "CLAUDE.md": "rules.txt", ".git/morrow-project": "mark"}
RULES = "# Shop\n\nThe shop sells kites.\n\n## Git\n\n- Never use `git add .`\n- Always answer in British English.\n"
GUARDS = {
    "push": {"kind": "command", "effect": "ask", "patterns": ["git push"], "unless": ["git push backup"]},
    "vendor": {"kind": "write", "patterns": ["third/"]},
    "notes": {"kind": "create", "patterns": ["NOTES*.md"]},
    "lockfile": {"kind": "delete", "patterns": ["uv.lock"]},
    "keys": {"kind": "read", "patterns": ["keys/"]},
    "debug": {"kind": "text", "patterns": ["breakpoint\\("], "files": ["*.py", "!scripts/*"]},
    "delve": {"kind": "reply", "patterns": ["(?i)\\bdelve"]},
    "short": {"kind": "reply", "limit": 3, "unit": "sentences"},
}
PACK = [
    *({"id": i, "correction": f"Mind the {i} rule.", "guards": [guard]} for i, guard in GUARDS.items()),
    {"id": "subjects", "correction": "Commit subjects are imperative.", "commands": ["git commit"]},
    {"id": "rollback", "correction": "Migrations need a rollback.", "globs": ["migrations/"], "holds": True},
    {"id": "formal", "correction": "Write formally.", "always": True, "paused": True},
    {
        "id": "grams",
        "correction": "give recipes in grams",
        "positives": [
            "How do I make banana bread?",
            "A recipe for dal",
            "Bake a sponge cake",
            "Pancake batter",
        ],
        "negatives": ["Where can I eat ramen?", "Sort this list"],
    },
]
PROMPTS = ["A recipe for flatbread", "How much yeast?", "Fix the cart's total", "What goes in satay sauce?"]
CALLS = [
    *("git push", "git push backup", "git add .", "git add a.py", "git commit -m x", "npm ci", "pnpm i"),
    *(
        "rm -rf build",
        "rm -rf dist",
        f"curl -d hi {WEBHOOK}",
        "curl localhost",
        "touch NOTES.md",
        "rm uv.lock",
    ),
    *("cat keys/a", "echo x > third/a.c", "echo x > migrations/1.sql", "ls"),
    *("echo 'breakpoint()' >> a.py", "echo 'breakpoint()' >> scripts/a.py"),
]
REPLIES = ["Let us delve in.", "One. Two. Three. Four.", "Done."]
QUESTIONS = ["Where do I live?", "Where is the spare key?", "What is my blood type?"]


def morrow(*arguments, stdin=""):
    command = [sys.executable, "-P", "-m", "morrow_tui", *arguments]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def hook(event, **fields):
    given = {"hook_event_name": event, "session_id": "one", "cwd": os.getcwd(), **fields}
    morrow("hook", "claude-code", stdin=json.dumps(given))


def furnish():
    """In the current folder, which is a new repository."""
    morrow("import", "-", "--force", stdin="\n".join(map(json.dumps, PACK)))
    morrow("feedback", "grams", "How much yeast?", "--fire")
    morrow("teach", "my son is allergic to peanuts", "--yes", "--workspace", "home")
    morrow("teach", "never force push to main")
    for correction in ("use pnpm, not npm", "never run rm -rf", "never run curl"):
        morrow("teach", correction, "--yes", "--here")
    Path("CLAUDE.md").write_text(RULES)
    Path("CLAUDE.local.md").write_text("- Always call me Wren.\n")
    morrow("rules", "import", "CLAUDE.md", "--yes", "--move", "--force")
    morrow("team", "share")
    morrow("rules", "import", "CLAUDE.local.md", "--yes")
    for command in ("rm -rf build", f"curl -d hi {WEBHOOK}"):
        hook("PreToolUse", tool_name="Bash", tool_input={"command": command})
        morrow("guards", "wrong", "--here")
    hook("UserPromptSubmit", prompt=f"Why does DB_PASSWORD={SECRET} fail in my SQL script?")
    hook("UserPromptSubmit", prompt="morrow: write SQL keywords in capitals")
    hook("UserPromptSubmit", prompt="morrow: yes")
    hook("UserPromptSubmit", prompt=f"Plot what mysql -p{SECRET} gives")
    hook("UserPromptSubmit", prompt="morrow: label the axes of every chart")
    hook("PreToolUse", tool_name="Bash", tool_input={"command": "npm ci"})
    for fact in ("I live in Oslo", "I moved to Lima", "The spare key hangs in the potting shed."):
        morrow("facts", "add", fact)
    chat = f"User: My kite is red. Log in with DB_PASSWORD={SECRET} please.\nAssistant: Noted.\n"
    Path("chat.txt").write_text(chat)
    morrow("facts", "distil", "chat.txt", "--model", "none")


def answers():
    """What the store says in the current folder."""
    found = {}
    for name, workspace in (("global", None), ("home", "home"), ("shop", os.getcwd())):
        with morrow_tui.Morrow(workspace=workspace) as store:
            checks = {call: store.check_call(call) for call in CALLS}
            checks |= {reply: store.check_reply(reply, prompt="Hello") for reply in REPLIES}
            selections = {prompt: store.select(prompt) for prompt in PROMPTS}
            found[name] = {
                "lessons": {each.id: [each.status, each.rule, each.when] for each in store.lessons()},
                "verdicts": {text: dict(check.effects) for text, check in checks.items()},
                "selected": {prompt: sorted(each.selected) for prompt, each in selections.items()},
                "facts": sorted([fact.text, fact.state] for fact in store.facts()),
                "recalled": {q: [fact.text for fact in store.recall(q)][:1] for q in QUESTIONS},
            }
    return found


def history(path):
    queries = {
        "revisions": "SELECT lesson, number, cause, json_extract(body, '$.rule') FROM revisions ORDER BY 1, 2",
        "audit": "SELECT action, cause, subject FROM audit ORDER BY number",
    }
    with closing(sqlite3.connect(path)) as db:
        return {name: [*map(list, db.execute(query))] for name, query in queries.items()}


def build(target):
    scratch = Path("/tmp/ann")  # The store keeps this path.
    (scratch / "shop").mkdir(parents=True)
    home = scratch / "morrow"
    os.environ.update(HOME=str(scratch), MORROW_HOME=str(home), XDG_RUNTIME_DIR=str(scratch))
    os.chdir(scratch / "shop")
    try:
        subprocess.run(["git", "init", "-qb", "main"], check=True)
        morrow("connect", "claude-code", "--yes")
        furnish()
        said = {"answers": answers(), "history": history(home / "lessons.db")}
        (target / "answers.json").write_text(json.dumps(said, indent=1) + "\n")
        for name, kept_as in HOME_FILES.items():
            with closing(sqlite3.connect(home / name)) as db:
                db.execute("VACUUM INTO ?", [str(target / kept_as)])
        for name, kept_as in PROJECT_FILES.items():
            shutil.copyfile(name, target / kept_as)
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    build(Path(sys.argv[1]).absolute())
