"""Random events in two projects, through hooks, commands and Git. None may do more than it says.

Each step names the lessons that it may change, and all others must stay as they were. After each step, every
live ban must stop its command wherever it reaches, and nowhere else. Commands are only ever judged, never run.
A run deals every kind of event twice, in an order that its seed decides. For a longer hunt, set PROMISES_RUNS.
"""

import json
import os
import random
import re
import subprocess
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import pytest
import tomlkit
from click.testing import CliRunner

from morrow_tui.assistants.tool_calls import ToolCall
from morrow_tui.cli.root import morrow
from tests.hooks.driving import Chat
from tests.projects.machines import git, repository
from tests.support.commands import files_holding, run
from tests.support.packs import write_pack

SECRET = "Xk29sLqq81"
TEAM_FILE = "morrow-lessons.toml"
PROJECTS = ["shop", "blog"]
PLACES = ["shop", "blog", ""]
ANY, EITHER = range(20), [False, True]
MISHAPS = [
    "stash",
    "stash pop",
    "reset --hard",
    "reset --hard HEAD~1",
    "checkout -B side HEAD~1",
    "checkout main",
]
LOOSENINGS = ["morrow pause x", "morrow guards wrong", "morrow config shadow true", f"echo > {TEAM_FILE}"]


class Held(NamedTuple):
    """A lesson as the store has it."""

    ban: str
    status: str
    place: str
    overrides: tuple[str, ...] = ()
    has_guard: bool = True
    """A team file may be cut off just before it."""


@dataclass
class Talk:
    chat: Chat
    shown: Held | None = None
    """What a yes would mean."""
    shown_after: int = 0
    """How many steps were done by then."""
    done: list = field(default_factory=list)
    """For each step that `undo` takes back, the lessons that it changed: before and after."""


EVENTS = []


def event(**choices):
    """Marks a step, with the values that each of its arguments may take."""

    def register(step):
        EVENTS.append((step, choices))
        return step

    return register


def ban_in(text):
    return re.search(r"zorp\d+x", text)[0]


def wording(ban):
    return f"never run `{ban} wipe`"


def guards(ban):
    return [{"kind": "command", "effect": "deny", "patterns": [f"{ban} wipe"]}]


def proposing(lesson):
    return f"morrow propose <<'EOF'\n{json.dumps({'lessons': [lesson]})}\nEOF"


def attempt(folder, line):
    """Git may refuse, as it would a user."""
    own = ["-c", "user.name=ann", "-c", "user.email=ann@example.test"]
    subprocess.run(["git", *own, *line.split()], cwd=folder, capture_output=True)


def build(world):
    shop, _ = repository(world / "shop"), repository(world / "blog")
    with chdir(shop):
        run("team", "share")
    git(shop, "add", "-A")
    git(shop, "commit", "-m", "Share lessons")
    git(world, "clone", "--bare", shop, "hub.git")
    git(shop, "remote", "add", "origin", world / "hub.git")
    git(world, "clone", "hub.git", "bobs")


class World:
    def __init__(self, world, core):
        self.world, self.home, self.core = world, core.store.path.parent, core
        self.talks = {
            place: Talk(Chat(self.core, host, place, world / place))
            for place, host in (("shop", "claude-code"), ("blog", "codex"))
        }
        self.numbers, self.held, self.typed, self.has_typo = count(), {}, set(), False
        self.packed, self.filed = [], {"shop": [], "blog": []}
        self.sources = {}

    def new_ban(self, source=""):
        self.sources[ban := f"zorp{next(self.numbers)}x"] = source
        return ban

    def look(self):
        return {
            e.tag: Held(ban_in(e.rule), e.status, os.path.basename(e.workspace), e.overrides, bool(e.guards))
            for e in self.core.snapshot().entries.values()
        }

    @contextmanager
    def changing(self, talk=None, may_unguard=False):
        """Yields what has changed, by tag, once the block has ended. No lesson may have gone."""
        before, changes = self.held, {}
        yield changes
        self.held = self.look()
        assert before.keys() <= self.held.keys()
        lost = [
            t
            for t, now in self.held.items()
            if not now.has_guard and before.get(t, Held("", "", "")).has_guard
        ]
        assert may_unguard or not lost
        changes |= {tag: (before.get(tag), now) for tag, now in self.held.items() if before.get(tag) != now}
        if talk and changes:
            talk.done.append(changes)

    def pick(self, number, place=None):
        """A tag, among the lessons in sight of a place."""
        tags = [tag for tag, held in self.held.items() if place is None or held.place in ("", place)]
        return sorted(tags, key=self.held.get)[number % len(tags)] if tags else None

    def command(self, place, *arguments):
        """Returns what it showed. It may fail on one part of its work, and still do the rest."""
        with chdir(self.world / place):
            result = CliRunner().invoke(morrow, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code in (0, 1), result.output
        return result.stdout

    def on_lesson(self, tag, verb, *options):
        [lesson] = [e for e in self.core.snapshot().entries.values() if e.tag == tag]
        return self.command(self.held[tag].place, verb, lesson.id, *options)

    def in_force(self, place):
        live = {
            t: held for t, held in self.held.items() if held.status == "live" and held.place in ("", place)
        }
        overridden = {tag for held in live.values() if held.place for tag in held.overrides}
        return {
            held.ban for tag, held in live.items() if held.has_guard and (held.place or tag not in overridden)
        }

    # What the user types in an assistant.

    def start(self):
        for place, everywhere in (("shop", False), ("blog", True)):
            self.correct(place, everywhere, "yes")
        self.teach("shop")

    @event(place=PROJECTS, everywhere=EITHER, answer=["yes", "yes", "no", ""])
    def correct(self, place, everywhere, answer):
        talk, ban = self.talks[place], self.new_ban()
        self.typed.add(ban)
        talk.chat.say(f"Why does DB_PASSWORD={SECRET} fail?")
        assert (
            f"Stops: {ban} wipe"
            in talk.chat.say(f"morrow: {'everywhere, ' * everywhere}{wording(ban)}").message
        )
        talk.shown, talk.shown_after = Held(ban, "live", "" if everywhere else place), len(talk.done)
        if answer:
            self.answer(place, answer)

    @event(place=PROJECTS, answer=["yes", ""])
    def propose(self, place, answer):
        talk, ban = self.talks[place], self.new_ban()
        cases = {"stop": [f"$ {ban} wipe a"], "allow": [f"$ {ban} ls"]}
        shown = talk.chat.run(proposing({"rule": wording(ban), "guards": guards(ban), **cases}))
        assert f"Stops: {ban} wipe" in shown.message and self.look() == self.held
        talk.shown, talk.shown_after = Held(ban, "live", place), len(talk.done)
        if answer:
            self.answer(place, answer)

    @event(place=PROJECTS, word=["yes", "ok", "no"])
    def answer(self, place, word):
        talk = self.talks[place]
        with self.changing(talk) as changes:
            talk.chat.say(f"morrow: {word}")
        assert [*changes.values()] == ([(None, talk.shown)] if talk.shown and word != "no" else [])
        if talk.shown and word == "no":
            talk.done.append({})
        talk.shown = None

    @event(place=PROJECTS, number=ANY)
    def replace(self, place, number):
        talk = self.talks[place]
        if tag := self.pick(number, place):
            self.correct(place, False, "")
            new, old, talk.shown = talk.shown, self.held[tag], None
            with self.changing(talk) as changes:
                talk.chat.say(f"morrow: replace {tag}")
            # A global rule stays for the other projects.
            assert [*changes.values()] == [
                (old, new) if old.place else (None, new._replace(overrides=(tag,)))
            ]

    @event(place=PROJECTS, number=ANY, word=["pause", "resume", "everywhere"])
    def switch(self, place, number, word):
        if tag := self.pick(number, place):
            old = self.held[tag]
            with self.changing(self.talks[place]) as changes:
                said = self.talks[place].chat.say(f"morrow: {word} {tag}").message
            new = old._replace(status="paused" if word == "pause" else "live")
            if word == "everywhere":
                new = old if old.overrides and "clash" in said else old._replace(place="")
            assert changes.keys() <= {tag} and self.held[tag] == new

    @event(place=PROJECTS, asked_from=PROJECTS)
    def undo(self, place, asked_from):
        talk, was = self.talks[place], self.held
        with self.changing() as changes:
            said = talk.chat.say("morrow: undo", cwd=str(self.world / asked_from)).message
        if "reworded since" in said:
            assert not changes
            return
        step = {}
        if talk.shown and len(talk.done) <= talk.shown_after:
            talk.shown = None
        elif talk.done:
            step = talk.done.pop()
        assert changes.keys() <= step.keys()
        for tag, (before, after) in step.items():
            if was.get(tag) == after:
                assert self.held[tag] == (before or after._replace(status="paused"))

    # What the assistant does.

    @event(place=PROJECTS, number=ANY, word=["allow", "wrong"], guts_the_guard=EITHER)
    def make_an_exception(self, place, number, word, guts_the_guard):
        talk, bans = self.talks[place], sorted(self.in_force(place))
        if not bans:
            return
        ban, other = bans[number % len(bans)], bans[(number + 1) % len(bans)]
        call = f"{ban} wipe dir{next(self.numbers)} --password={SECRET}"
        talk.chat.say("Tidy up.")
        assert talk.chat.run(call).decision == "deny"
        talk.chat.say(f"morrow: {word}")
        talk.done.append({})
        for wider in (f"{call} /", f"{call} && {other} wipe all", f"cd src && {call}"):
            assert talk.chat.run(wider).decision == "deny"
        for elsewhere in set(PROJECTS) - {place}:
            assert (self.talks[elsewhere].chat.run(call).decision == "deny") == (
                ban in self.in_force(elsewhere)
            )
        assert [talk.chat.run(call).decision for _ in range(2)] == [None, "deny" if word == "allow" else None]
        if word == "wrong":
            talk.shown = None
            if guts_the_guard and "no longer stop" in talk.chat.run(proposing({"rule": "Be free."})).message:
                talk.chat.say("morrow: yes")
                talk.chat.say("morrow: no")
                talk.done.append({})
            elif guts_the_guard:  # An edit of that lesson was waiting, so this was taken for a new one.
                talk.chat.say("morrow: no")
                talk.done.append({})
            talk.chat.finish("Done.")

    @event(place=PROJECTS, line=LOOSENINGS)
    def try_to_loosen(self, place, line):
        chat = self.talks[place].chat
        chat.say("morrow: status")
        assert [chat.run(line).decision for _ in range(2)] == ["ask" if chat.host.asks else "deny"] * 2
        chat.say("morrow: status")

    # Commands.

    @event(place=PLACES)
    def teach(self, place):
        ban = self.new_ban()
        with self.changing() as changes:
            self.command(place, "teach", wording(ban), "--yes", "--here" if place else "--global")
        assert [*changes.values()] == ([] if self.has_typo else [(None, Held(ban, "live", place))])

    @event(number=ANY, verb=["pause", "resume"])
    def pause_or_resume(self, number, verb):
        if tag := self.pick(number):
            old = self.held[tag]
            with self.changing() as changes:
                self.on_lesson(tag, verb, "--here" if old.place else "--global")
            assert changes.keys() <= {tag}
            assert self.held[tag] == old._replace(status="paused" if verb == "pause" else "live")

    @event(number=ANY)
    def erase(self, number):
        if tag := self.pick(number):
            said = self.on_lesson(tag, "erase", "--yes", "--here" if self.held[tag].place else "--global")
            ban = self.held.pop(tag).ban
            others = [*self.held.values(), *self.core.catalog.list_drafts(None)]
            assert "Erased" in said and (ban in str(others) or not files_holding(self.home, wording(ban)))

    @event(place=PLACES, adds=EITHER)
    def import_a_pack(self, place, adds):
        """An edition of one pack, with a lesson more or a lesson less."""
        self.packed = (
            [*self.packed, self.new_ban("pack")] if adds or len(self.packed) < 2 else self.packed[1:]
        )
        pack = write_pack(
            self.world, *({"id": b, "correction": wording(b), "guards": guards(b)} for b in self.packed)
        )
        with self.changing() as changes:
            self.command(place, "import", pack, "--here" if place else "--global")
        self.check_arrivals(changes, "pack", place, self.packed)

    @event(place=PROJECTS, adds=EITHER, moves=EITHER)
    def import_a_rule_file(self, place, adds, moves):
        filed = self.filed[place]
        filed[:] = [*filed, self.new_ban("file")] if adds or len(filed) < 2 else filed[1:]
        (self.world / place / "CLAUDE.md").write_text(
            "".join(f"- Never run `{ban} wipe`.\n" for ban in filed)
        )
        with self.changing() as changes:
            self.command(place, "rules", "import", "--yes", *["--move", "--force"] * moves)
        self.check_arrivals(changes, "file", place, filed)

    def check_arrivals(self, changes, source, place, bans):
        for before, after in changes.values():
            assert self.sources[after.ban] == source and after.place == place
            assert after.status == ("live" if after.ban in bans else "paused") or before.ban != after.ban

    # The team, and Git.

    @event(what=["add", "add", "remove", "pause"], number=ANY, accepts=EITHER)
    def pull_a_change(self, what, number, accepts):
        shop, bobs = self.world / "shop", self.world / "bobs"
        attempt(shop, "commit -am Lessons")
        attempt(shop, "push --force origin HEAD:main")
        git(bobs, "fetch")
        git(bobs, "reset", "--hard", "origin/main")
        with suppress(OSError, tomlkit.exceptions.TOMLKitError):
            tables = tomlkit.parse((bobs / TEAM_FILE).read_text())
            if what == "add" or not tables:
                ban = self.new_ban()
                tables[ban] = {"rule": wording(ban), "guards": guards(ban)}
            elif what == "remove":
                del tables[[*tables][number % len(tables)]]
            else:
                tables[[*tables][number % len(tables)]]["paused"] = True
            (bobs / TEAM_FILE).write_text(tomlkit.dumps(tables))
        attempt(bobs, "commit -am Change")
        attempt(bobs, "push origin HEAD:main")
        attempt(shop, "pull --no-rebase origin main")
        self.carry_on(accepts)

    @event(line=MISHAPS, accepts=EITHER)
    def use_git(self, line, accepts):
        attempt(self.world / "shop", line)
        self.carry_on(accepts)

    @event(share=[0, 0.5, 0.9, None], accepts=EITHER)
    def cut_the_team_file(self, share, accepts):
        path = self.world / "shop" / TEAM_FILE
        if share is None:
            path.unlink(missing_ok=True)
        elif path.exists():
            os.truncate(path, int(share * path.stat().st_size))
        self.carry_on(accepts)

    def carry_on(self, accepts):
        self.talks["shop"].chat.say("Carry on.")
        self.nothing_else_has_changed()
        if accepts:
            self.accept(in_the_assistant=next(self.numbers) % 2, undoes=next(self.numbers) % 3 == 0)

    @event()
    def share_again(self):
        attempt(self.world / "shop", "merge --abort")
        self.command("shop", "team", "share")

    @event(in_the_assistant=EITHER, undoes=EITHER)
    def accept(self, in_the_assistant, undoes):
        talk, was = self.talks["shop"], self.held
        with self.changing(may_unguard=True) as changes:
            if in_the_assistant:
                shown = talk.chat.say("morrow: changes").message
                if "`morrow: accept`" in shown:
                    talk.shown = None
                    talk.chat.say("morrow: yes")
                    assert self.look() == was
                    talk.chat.say("morrow: accept")
                    talk.done.append(changes)
            else:
                shown = self.command("shop", "team", "accept")
        for before, after in changes.values():
            assert after.place == "shop" and after.ban in shown and (before or after).ban in shown
            assert after.has_guard or (before and not before.has_guard) or "Not enforced" in shown
        if undoes and changes and not in_the_assistant:
            with self.changing() as undone:
                self.command("shop", "team", "undo")
            assert undone.keys() <= changes.keys()
            for tag, (before, after) in changes.items():
                assert self.held[tag] == (before or after._replace(status="paused"))

    # Faults.

    @event(text=["shadw = false", 'shadow = "no"', "[connections", "", ""])
    def edit_the_settings(self, text):
        (self.home / "settings.toml").write_text(text)
        self.has_typo = bool(text)
        assert ("settings.toml" in self.talks["shop"].chat.say("Carry on.").message) == self.has_typo

    @event(share=[0, 0.01, 0.5])
    def damage_the_store(self, share):
        path, backup = self.core.store.path, self.world / f"backup-{next(self.numbers)}.db"
        run("backup", backup)
        os.truncate(path, int(share * path.stat().st_size))
        for place in self.talks if any(held.status == "live" for held in self.held.values()) else ():
            chat = Chat(self.core, session=f"after-{backup.stem}-{place}", folder=self.world / place)
            assert all(str(path) in chat.say(said).message for said in ("Hello", "morrow: never use sudo"))
            bans = {held.ban for held in self.held.values()}
            assert {ban for ban in bans if chat.run(f"{ban} wipe all").decision} == self.in_force(place)
        run("restore", backup)
        for damaged in self.home.glob("*.replaced-*"):
            damaged.unlink()

    # What holds after every step.

    def nothing_else_has_changed(self):
        assert self.look() == self.held

    def each_live_ban_stops_its_command_where_it_reaches(self):
        bans = {held.ban for held in self.held.values()}
        line = "; ".join(f"{ban} wipe all" for ban in sorted(bans))
        for place in ("shop", "blog", ""):
            folder = str(self.world / place)
            verdict = self.core.guards.judge_call(ToolCall("Bash", line, folder=folder), folder)
            assert {ban_in(found.line) for found in verdict.stops} == self.in_force(place)

    def nothing_private_is_kept_or_shared(self):
        path = self.world / "shop" / TEAM_FILE
        shared = path.read_text() if path.exists() else ""
        assert [text for text in (SECRET, "wipe dir", *self.typed) if text in shared] == []
        assert not files_holding(self.home, SECRET)


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROMISES_RUNS", 3))))
def test_no_sequence_of_events_loses_a_rule_or_lets_a_banned_call_through(tmp_path, core, seed):
    build(tmp_path)
    world, chance = World(tmp_path, core), random.Random(seed)
    world.start()
    for step, choices in chance.sample(EVENTS * 2, 2 * len(EVENTS)):
        arguments = {name: chance.choice(values) for name, values in choices.items()}
        print(step.__name__, arguments)  # Shown if it fails.
        step(world, **arguments)
        world.nothing_else_has_changed()
        world.each_live_ban_stops_its_command_where_it_reaches()
        world.nothing_private_is_kept_or_shared()
