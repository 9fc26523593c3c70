"""Kill Morrow at random moments, and check what it left behind.

    python -m evals.benchmarks.store.kills [--kills 2000] [--seed 0] [CASE...]

Each victim is a fork of this process that runs one real command on its own copy of a store. A third die by the clock.
Since most of a command's time is fitting, the others die at a random step of a write (an SQL statement, a flush or
a rename): just before it, or up to 3 ms into it.
"""

import argparse
import os
import random
import select
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import closing, redirect_stderr
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

from morrow_tui.cli.root import morrow
from morrow_tui.lessons.bank.background import first_background
from morrow_tui.morrow import Morrow
from morrow_tui.store import connections
from morrow_tui.store.format import FORMAT
from tests.support.commands import run
from tests.support.fake_models import FakeModelServer, word_vectors
from tests.support.packs import SOURDOUGH, always, contents, write_pack

FORMAT_3 = Path(__file__).parents[3] / "tests/store/released/format-3.db"
SECRETS = ("glimmerpuf", "plorvanth")
"""A word of the lesson, and a word of the fact, that the victims erase."""
GRAMS, PNPM = (
    {
        "id": name,
        "correction": correction,
        "positives": [f"{asking} {thing}" for thing in things.split()],
        "negatives": ["sort this list", "when does the train leave"],
    }
    for name, correction, asking, things in (
        ("grams", "give recipes in grams", "a recipe for baking", "bread tarts scones buns pies rolls"),
        ("pnpm", "add packages with pnpm", "add the package", "zod vite react lodash axios jest"),
    )
)
"""Their prompts share words, which is all that the stand-in encoder can go by."""
RULES = ("Always be concise.", "Always answer in British English.")
RULE_FILE = f"# Notes\n\nThis is a shop.\n\n## Tone\n\n- {RULES[0]}\n- {RULES[1]}\n"
WRITING_VERBS = (
    "INSERT",
    "UPDATE",
    "DELETE",
    "CREATE",
    "ALTER",
    "COMMIT",
    "RELEASE",
    "VACUUM",
    "PRAGMA WAL_CHECK",
)


@dataclass(frozen=True)
class Moment:
    seconds: float | None = None
    step: int = 0
    delay: float = 0.0


@dataclass(frozen=True)
class Scenario:
    command: list[object]
    start: Path
    """A folder that holds the store, and the rule file if there is one."""
    is_sound_halfway: Callable[[dict, dict, dict], bool] | None = None
    """For a command of several whole steps: judges a state, given those before and after the command."""
    afterwards: Callable[[], object] = lambda: None
    changes_nothing: bool = False
    share: int = 8
    """Of the kills. Commands that spend their time fitting get fewer."""


def run_victim(arguments: list[str], moment: Moment) -> tuple[bool, int]:
    """Whether the command finished, and if so how many steps its writes took."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            os.write(writing, b"%d" % _run_and_count(arguments, moment))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        time.sleep(60)  # Killed as well, so that an acknowledged change gets no help from a tidy exit.
        os._exit(1)
    os.close(writing)
    select.select([reading], [], [], moment.seconds)
    os.kill(pid, signal.SIGKILL)
    assert os.WIFSIGNALED(os.waitpid(pid, 0)[1]), f"morrow {' '.join(arguments)} failed"
    with open(reading, "rb") as pipe:
        said = pipe.read()
    return bool(said), int(said or 0)


def _run_and_count(arguments: list[str], moment: Moment) -> int:
    steps, connect = 0, connections.connect

    def step() -> None:
        nonlocal steps
        steps += 1
        if steps == moment.step and moment.delay:
            # With no handler, this signal ends a process as abruptly as SIGKILL.
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, moment.delay)
        elif steps == moment.step:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(path, **options):
        connection = connect(path, **options)
        if path != ":memory:":
            connection.set_trace_callback(
                lambda sql: sql.lstrip()[:20].upper().startswith(WRITING_VERBS) and step()
            )
        return connection

    def stepping(function):
        return lambda *given: step() or function(*given)

    connections.connect, Morrow.close = traced, lambda self: None
    os.fsync, os.replace = stepping(os.fsync), stepping(os.replace)
    with open(os.devnull, "w") as sys.stdout, redirect_stderr(sys.stdout):
        morrow(arguments, standalone_mode=False)
    return steps


def state_of(folder: Path) -> dict:
    """Opens the store as the next command would, and lets it finish what an erasure owes."""
    with closing(Morrow(folder / "db")) as core:
        assert not core.store.integrity_problems()
        assert core.eraser.finish_erasures()
        with core.store.read() as connection:
            assert connection.execute("PRAGMA user_version").fetchone() == (FORMAT,)
            facts = connection.execute(
                "SELECT text, state, vector FROM facts LEFT JOIN fact_vectors ON fact = number ORDER BY number"
            ).fetchall()
        state = contents(core) | {"facts": facts}
    state["audit"] = [action for action, *_ in state["audit"]]  # A fact's id is random.
    stored = b"".join(path.read_bytes().lower() for path in folder.iterdir() if path.is_file())
    erased = "erase" in state["audit"]
    state["erased words left"] = [word for word in SECRETS if erased and word.encode() in stored]
    state["file"] = file.read_text() if (file := folder / "CLAUDE.md").exists() else None
    return state


def kept_as_a_draft(state: dict, before: dict, after: dict) -> bool:
    """Teaching saves its draft first, and then its examples."""
    (taught,) = (after["lessons"][i][2] for i in after["lessons"] if i not in before["lessons"])
    untouched = state | {"drafts": [], "audit": state["audit"][:-1]} == before
    return untouched and [(d.lesson.rule, d.lesson.examples) for d in state["drafts"]] in (
        [(taught.rule, taught.examples)],
        [(taught.rule, ())],
    )


def no_rule_is_lost(work: Path) -> Callable[[dict, dict, dict], bool]:
    """The file is whole, and `rules restore` brings back whatever has left it, which is live meanwhile."""

    def is_sound(state: dict, before: dict, after: dict) -> bool:
        if state["file"] == RULE_FILE:
            return True
        live = " ".join(lesson.rule for status, _, lesson in state["lessons"].values() if status == "live")
        run("rules", "restore", work / "CLAUDE.md", "--yes", "--db", work / "db")
        files, restored = (before["file"], after["file"]), (work / "CLAUDE.md").read_text()
        if (work / "linked").exists() and state["file"] not in files:
            # A linked file is written and then cut to length. A kill in between leaves blank lines at its end.
            whole = (
                state["file"].rstrip("\n") == after["file"].rstrip("\n")
                and restored.split() == RULE_FILE.split()
            )
        else:
            whole = state["file"] in files and restored == RULE_FILE
        return whole and all(rule in live for rule in RULES)

    return is_sound


def kill_during(name: str, case: Scenario, work: Path, kills: int, chance: random.Random) -> Counter:
    def attempt(moment: Moment | None) -> tuple[bool, int, float, dict]:
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(case.start, work)
        if name == "move, hard link":
            os.link(work / "CLAUDE.md", work / "linked")
        started, command = time.monotonic(), [*map(str, case.command), "--db", str(work / "db")]
        acknowledged, steps = run_victim(command, moment) if moment else (False, 0)
        seconds = time.monotonic() - started
        case.afterwards()
        return acknowledged, steps, seconds, state_of(work)

    *_, before = attempt(None)
    run(*case.command, "--db", work / "db")  # Once in this process, so that no victim has imports to make.
    _, steps, seconds, after = attempt(Moment())
    assert (after == before) == case.changes_nothing and len(after["erased words left"]) < len(SECRETS)
    found: Counter[str] = Counter()
    for number in range(kills):
        at_step = Moment(step=chance.randint(1, steps))
        moment = [
            at_step,
            replace(at_step, delay=chance.uniform(1e-5, 0.003)),
            Moment(chance.uniform(0, seconds)),
        ][number % 3]
        try:
            acknowledged, _, _, state = attempt(moment)
            if state == after:
                outcome = "acknowledged and whole" if acknowledged else "whole"
            elif not acknowledged and state == before:
                outcome = "untouched"
            else:
                sound = (
                    not acknowledged and case.is_sound_halfway and case.is_sound_halfway(state, before, after)
                )
                assert sound, f"{[part for part in state if state[part] != after[part]]} differ"
                outcome = "between whole steps"
        except Exception as error:
            outcome = "BROKEN"
            print(f"{name} at {moment}: {error!r}")
        found[outcome] += 1
    return found


def scenarios(folder: Path, work: Path) -> dict[str, Scenario]:
    def kept(name: str) -> Path:
        return shutil.copytree(work, folder / name)

    def prepare(*command: object) -> None:
        run(*command, "--db", work / "db")

    prepare("import", write_pack(folder, GRAMS, SOURDOUGH), "--force")
    prepare("backup", backup := folder / "backup.db")
    prepare("facts", "import", write_pack(folder, {"id": "aunt", "text": "My aunt lives in Plorvanth."}))
    prepare("select", SOURDOUGH["positives"][0])
    (work / "CLAUDE.md").write_text(RULE_FILE)
    start, move = kept("start"), ["rules", "import", work / "CLAUDE.md", "--yes", "--move"]
    prepare(*move)
    moved = kept("moved")
    assert RULES[0] not in (moved / "CLAUDE.md").read_text()
    (old := folder / "old").mkdir()
    shutil.copyfile(FORMAT_3, old / "db")
    pack = write_pack(folder, PNPM, GRAMS | {"rule": "Use grams."}, always("brief"))
    facts = write_pack(
        folder, *({"id": f"f{n}", "text": f"Shelf {n} holds jam."} for n in range(20)), name="f.jsonl"
    )
    teach = ["teach", "write a commit message in the imperative", "--yes", "--force"]
    return {
        "teach": Scenario(teach, start, kept_as_a_draft, share=2),
        "import": Scenario(["import", pack, "--force"], start, share=2),
        "feedback": Scenario(["feedback", "grams", "How do I bake a lemon tart?", "--fire"], start),
        "erase": Scenario(["erase", SOURDOUGH["id"], "--yes"], start, share=4),
        "facts add": Scenario(["facts", "add", "I keep bees."], start),
        "facts import": Scenario(["facts", "import", facts], start),
        "facts erase": Scenario(["facts", "erase", "aunt", "--yes"], start),
        "move": Scenario(move, start, no_rule_is_lost(work)),
        "move, hard link": Scenario(move, start, no_rule_is_lost(work)),
        "rules restore": Scenario(
            ["rules", "restore", work / "CLAUDE.md", "--yes"], moved, no_rule_is_lost(work)
        ),
        "restore": Scenario(["restore", backup], start),
        "restore format 3": Scenario(["restore", FORMAT_3], start),
        "migration from format 3": Scenario(["list"], old, changes_nothing=True),
        "a backup copied in afterwards": Scenario(
            ["facts", "import", facts],
            start,
            None,
            lambda: shutil.copyfile(backup, work / "db"),
            changes_nothing=True,
        ),
        "re-embed": Scenario(["reembed", "--force"], start, share=1),
    }


def embedder(width: int) -> Callable[[dict], dict]:
    """A victim may die before it has sent its texts."""
    return lambda body: {"embeddings": word_vectors(body.get("input", ["cut off"]), width).tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="Only their part of the kills.")
    parser.add_argument("--kills", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    total: Counter[str] = Counter()
    # The encoder is a loopback server's, since ONNX Runtime's threads do not survive a fork.
    with tempfile.TemporaryDirectory() as scratch, FakeModelServer() as server:
        folder = Path(scratch).resolve()
        os.environ.update(HOME=scratch, MORROW_HOME=f"{folder}/home", MORROW_CACHE=f"{folder}/cache")
        for variable in ("MORROW_DB", "CLAUDE_CONFIG_DIR"):
            os.environ.pop(variable, None)
        server.embed_script = [embedder(256)]
        run("config", "ollama_host", server.url)
        run("config", "encoder", "ollama:fake")
        run("config", "judge_facts", "false")
        run("connect", "claude-code", "--yes", "--db", folder / "work" / "db")
        cases = scenarios(folder, folder / "work")
        rounds = [name for turn in range(Scenario.share) for name, case in cases.items() if turn < case.share]
        for name, kills in Counter(islice(cycle(rounds), options.kills)).items():
            if options.cases and name not in options.cases:
                continue
            if name == "re-embed":
                server.embed_script = [embedder(192)]
                with closing(Morrow()) as core:
                    first_background(core.encoder(), core.progress)
            found = kill_during(
                name, cases[name], folder / "work", kills, random.Random(f"{options.seed}{name}")
            )
            print(f"{name}: {dict(found)}", flush=True)
            total += found
            server.requests.clear()
    print(f"{total.total()} kills, {total['BROKEN']} broken")
    sys.exit(bool(total["BROKEN"]))


if __name__ == "__main__":
    main()
