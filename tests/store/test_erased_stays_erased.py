"""A seeded walk through everything that keeps text, with the real warm process and proxy running.

Every lesson, fact and prompt holds an invented word. After each step, no word of anything erased may stand in any
file that Morrow writes, or in anything that it sends. For a longer search: MORROW_TEST_WALKS=20 pytest THIS_FILE
"""

import json
import os
import random
import string
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import pytest

from morrow_tui.connect.hooks.launching import stop_warm_process
from morrow_tui.lessons.questions import UnsurePrompt
from morrow_tui.morrow import Morrow
from tests.bridges.rig import CHAT, serve_process, user
from tests.hooks.driving import hook_process
from tests.support.commands import run, run_json
from tests.support.fake_models import FakeModelServer
from tests.support.packs import EXAMPLES

TOPICS = {"grams": "Give me a recipe for {} soup", "pnpm": "Add the {} package to this project"}


@dataclass
class Kept:
    """A lesson, draft or fact, with the words that must go with it."""

    kind: str
    id: str
    text: str
    words: list[str]
    topic: str = ""


@dataclass
class Walk:
    chance: random.Random
    hook: object
    upstream: FakeModelServer
    project: Path
    folders: list[Path]
    running: ExitStack = field(default_factory=ExitStack)
    kept: list[Kept] = field(default_factory=list)
    erased: list[str] = field(default_factory=list)
    turns: list[dict] = field(default_factory=list)
    url: str = ""

    def word(self):
        # It ends in a letter that no stemmer takes off.
        return "zq" + "".join(self.chance.choices(string.ascii_lowercase, k=7)) + "k"

    def some(self, *kinds):
        found = [kept for kept in self.kept if kept.kind in kinds]
        return self.chance.choice(found) if found else None

    def needed(self, kind, make):
        if not self.some(kind):
            make()
        return self.some(kind)

    def lesson_with(self, word):
        (found,) = (lesson for lesson in run_json("list", "--all") if word in lesson["rule"].lower())
        return found["id"]

    def check(self, text, place):
        assert not [word for word in self.erased if word in text.lower()], place

    def ask_hook(self, event, **fields):
        common = {"hook_event_name": event, "session_id": "one", "cwd": str(self.project)}
        answer = self.hook("claude-code", common | fields)
        self.check(json.dumps(answer), "the hook's answer")
        return answer

    def say(self, prompt):
        """To both. The proxy's client sends its whole conversation again, as clients do."""
        self.ask_hook("UserPromptSubmit", prompt=prompt)
        self.turns.append(user(prompt))
        body = {"model": "fake", "messages": self.turns}
        with httpx.Client(trust_env=False, timeout=120) as client:
            client.post(self.url + CHAT, json=body).raise_for_status()
        sent, typed = json.dumps(self.upstream.chats[-1]).lower(), json.dumps(body).lower()
        assert not [word for word in self.erased if sent.count(word) > typed.count(word)]
        self.turns.append({"role": "assistant", "content": "OK"})

    # The steps.

    def teach(self):
        rule = f"Sign every answer as Doctor {(word := self.word()).title()}."
        approved = self.chance.choice([["--yes"], ["--yes"], []])
        taught = run_json("teach", rule, "--always", *approved, "--workspace", self.project)
        self.kept.append(Kept("lesson", taught["id"], rule, [word]))

    def teach_with_examples(self):
        free = sorted(TOPICS.keys() - {kept.topic for kept in self.kept})
        if free:
            topic, words = self.chance.choice(free), [self.word(), self.word()]
            rule = f"Mention the {words[0]} method."
            line = EXAMPLES[topic] | {"id": words[0], "correction": rule, "rule": rule}
            line["positives"] = [*line["positives"], TOPICS[topic].format(words[1])]
            run("import", "-", "--force", stdin=json.dumps(line))
            self.kept.append(Kept("head", words[0], rule, words, topic))
            self.say(line["positives"][-1])

    def teach_a_guard(self):
        rule = f"Never run `{(word := self.word())} deploy`."
        taught = run_json("teach", rule, "--yes", "--force", "--workspace", self.project)
        self.kept.append(Kept("guard", taught["id"], rule, [word]))
        call = {"tool_name": "Bash", "tool_input": {"command": f"cd app && {word} deploy --now"}}
        assert self.ask_hook("PreToolUse", **call)["hookSpecificOutput"]["permissionDecision"] == "deny"

    def teach_a_reply_check(self):
        rule = f'Never use the word "{(word := self.word())}".'
        taught = run_json("teach", rule, "--yes", "--always", "--workspace", self.project)
        self.kept.append(Kept("guard", taught["id"], rule, [word]))
        self.say("Describe the sea")
        assert self.ask_hook("Stop", last_assistant_message=f"It is {word}.")["decision"] == "block"

    def correct_in_the_chat(self):
        rule = f"always call me {(word := self.word()).title()}"
        self.ask_hook("UserPromptSubmit", prompt=f"morrow: {rule}")
        self.kept.append(Kept("lesson", self.lesson_with(word), rule, [word]))

    def move_a_rule_file(self):
        rule = f"Always be polite to {(word := self.word()).title()}."
        (file := self.project / "CLAUDE.md").write_text(f"- {rule}\n")
        run("rules", "import", file, "--yes", "--move")
        assert not file.exists() or word.title() not in file.read_text()
        self.kept.append(Kept("lesson", self.lesson_with(word), rule, [word]))

    def label_a_past_prompt(self):
        head, quoted = self.needed("head", self.teach_with_examples), self.needed("fact", self.add_fact)
        self.say(prompt := f"{TOPICS[head.topic].format('new')}. {quoted.text}")
        with closing(Morrow()) as core:
            core.questions.answer(head.id, [(UnsurePrompt(prompt), True)], cause="test")

    def add_fact(self):
        subject = self.chance.choice(["My cat is called", "My boat is named", "Our staging server is"])
        text = f"{subject} {(word := self.word()).title()}."
        run("facts", "add", text)
        (fact,) = (fact for fact in run_json("facts", "list") if word in fact["text"].lower())
        self.kept.append(Kept("fact", fact["id"], text, [word]))
        self.say(f"{subject} what?")

    def quote(self):
        if kept := self.some("lesson", "head", "fact", "guard"):
            gaps = [" ", " ", "\n", "  ", "\t"]
            self.say(
                "Remember this:" + "".join(self.chance.choice(gaps) + part for part in kept.text.split())
            )

    def follow_up(self):
        self.say("another one")

    def feedback(self):
        kept = self.needed("head", self.teach_with_examples)
        self.say(prompt := TOPICS[kept.topic].format(word := self.word()))
        run("feedback", kept.id, prompt, "--fire")
        kept.words.append(word)

    def erase(self):
        if self.kept:
            kept = self.kept.pop(self.chance.choice([-1, self.chance.randrange(len(self.kept))]))
            run(*["facts"] * (kept.kind == "fact"), "erase", kept.id, "--yes", "--workspace", self.project)
            self.erased += kept.words
            self.search()
            self.follow_up()

    def export(self):
        for command in (["export"], ["export", "--workspace", self.project], ["facts", "export"]):
            self.check(run(*command).stdout, command)

    def back_up_and_restore(self):
        if self.kept:
            run("backup", backup := self.project.with_name(f"{self.word()}.db"))
            run("restore", backup)

    def restart(self):
        self.running.close()
        stop_warm_process()
        _, self.url = self.running.enter_context(
            serve_process("--upstream", self.upstream.url, "--workspace", self.project)
        )

    def search(self):
        for path in (path for folder in self.folders for path in folder.rglob("*")):
            try:
                content = path.read_bytes() if path.is_file() else b""
            except FileNotFoundError:
                continue  # A log that its process has just closed.
            self.check(f"{path.name} {content.decode('latin-1')}", path)


WEIGHTS = {
    Walk.teach: 1,
    Walk.teach_a_guard: 1,
    Walk.teach_a_reply_check: 1,
    Walk.correct_in_the_chat: 1,
    Walk.move_a_rule_file: 1,
    Walk.label_a_past_prompt: 1,
    Walk.teach_with_examples: 2,
    Walk.add_fact: 2,
    Walk.quote: 4,
    Walk.follow_up: 1,
    Walk.feedback: 2,
    Walk.erase: 6,
    Walk.export: 1,
    Walk.back_up_and_restore: 1,
    Walk.restart: 1,
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("MORROW_TEST_WALKS", 1))))
def test_nothing_erased_is_kept_or_sent_again(seed, home, tmp_path):
    chance, project = random.Random(seed), tmp_path / "project"
    (project / ".git").mkdir(parents=True)
    run("config", "inject_facts", "true")
    run("connect", "claude-code", "--yes")
    run("team", "share", "--workspace", project)
    run("rules", "block", "--workspace", project)
    with FakeModelServer() as upstream, hook_process() as hook:
        walk = Walk(chance, hook, upstream, project, [home, hook.sockets, project, Path.home()])
        with walk.running:
            walk.restart()
            steps = [step for step, weight in WEIGHTS.items() for _ in range(weight)]
            for step in chance.sample(steps, len(steps)):
                print(step.__name__)
                step(walk)
                walk.search()
            while walk.kept:
                walk.erase()
                walk.search()
    assert len(walk.erased) > 5
