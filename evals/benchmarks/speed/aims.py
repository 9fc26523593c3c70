"""The waits that users feel most, each against a yardstick, and with the ratio that it should stay under."""

import subprocess
import sys
from contextlib import ExitStack
from itertools import product

from evals.benchmarks.speed.inputs import lessons
from evals.benchmarks.speed.servers import hook
from evals.benchmarks.speed.timing import command, in_turn, medians, on_a_copy, percentile, row, served, timed
from evals.selection_sets import load
from morrow_tui import Morrow
from morrow_tui.common.settings import Settings
from morrow_tui.lab.selection.metrics import measure
from morrow_tui.lessons.pack_format import pack_line
from morrow_tui.projects.team_format import FILE_NAME, render

COLD, COLD_SELECT = "a cold `select`", ("select", "A recipe for dal")
BARE = "`python -c pass`"
_MARKS = {"median": 50, "95th percentile": 95}
_BANS = (
    "never run terraform destroy",
    "never run pip install",
    "never force push",
    "don't edit .env",
    "no sudo",
)
_WITH_HEADS = (
    "keep cover letters short",
    "I have a bad knee",
    "I am left-handed",
    "name the key of any song",
)


def memory(inputs):
    """Importing 1,000 lessons, and selecting among them. Both should stay under 450 MB."""
    pack, homes = lessons(1000), {count: inputs.folder() for count in (100, 1000)}
    few, many = (command(home, "import", inputs.file(pack[:n]), "--force") for n, home in homes.items())
    yield row("`import` of 1,000 lessons", many, "100 lessons", few)
    batch = inputs.file({"prompt": prompt} for prompt in inputs.prompts)
    few, many = (command(home, "select", "--batch", batch) for home in homes.values())
    yield row(f"`select --batch` of {len(inputs.prompts)} prompts, 1,000 lessons", many, "100 lessons", few)
    inputs.keep("1000-lessons", homes[1000])


def packs(inputs):
    """Importing a pack into an empty store, with every head fitted and judged."""
    for name in ("chat", "lessons", "clinc"):
        pack, home = load(inputs.bench, name)[0].lessons, inputs.folder()
        cost = command(home, "import", inputs.file(map(pack_line, pack)), "--force")
        batch = inputs.file({"prompt": example.text} for lesson in pack for example in lesson.examples)
        yardstick = command(home, "select", "--batch", batch)
        yield row(
            f"`import` of {name}, {len(pack)} lessons",
            cost,
            "`select --batch` on its examples",
            yardstick,
            1.3,
        )


def teach(inputs):
    """`teach --yes` with no model. A ban's head follows in the background, and is not counted."""

    def teaching(home, corrections):
        return lambda turn: on_a_copy(home, "teach", corrections[turn % len(corrections)], "--yes")(turn)

    for name, home in {"24 lessons": inputs.chat(), **inputs.sizes()}.items():
        jobs = {"a ban": teaching(home, _BANS), "a lesson with a head": teaching(home, _WITH_HEADS)}
        costs = medians(jobs | {COLD: on_a_copy(home, *COLD_SELECT)}, range(5))
        for kind, aim in zip(jobs, (1.5, 3.5), strict=True):
            yield row(f"`teach` of {kind}; {name}", costs[kind], COLD, costs[COLD], aim)


def files(inputs):
    """From a file to live rules and guards, in an empty store. Heads follow in the background."""
    rules = (inputs.bench / "rule-files/bookminder/CLAUDE.md.txt").read_text("utf-8")
    tables = {
        line.pop("id"): {key: line[key] for key in line if key != "correction"} for line in lessons(100)
    }
    project, empty = inputs.project({"CLAUDE.md": rules, FILE_NAME: render(tables)}), inputs.folder()
    jobs = {
        "`rules import --yes` of BookMinder's CLAUDE.md": on_a_copy(
            empty, "rules", "import", project, "--yes"
        ),
        "`team accept` of 100 lessons with guards": on_a_copy(empty, "team", "accept", cwd=project),
    }
    costs = medians(jobs | {COLD: on_a_copy(inputs.chat(), *COLD_SELECT)}, range(5))
    for name in jobs:
        yield row(name, costs[name], COLD, costs[COLD], 3)


def erase(inputs):
    """Erasing one of ten lessons. The log holds real prompts and commands."""
    erasing = ("erase", lessons(1)[0]["id"], "--yes")
    few, many = medians({n: on_a_copy(inputs.used(10, n), *erasing) for n in (10_000, 100_000)}).values()
    yield row("`erase` with 100,000 activity rows", many, "10,000 rows", few, 2)


def select(inputs):
    """`Morrow.select` in a running process, with its logging, on real chat prompts."""
    homes = {"24 lessons": inputs.chat(), "1,000 lessons": inputs.taught(1000)}
    with ExitStack() as stack:
        stores = {name: stack.enter_context(inputs.opened(home)) for name, home in homes.items()}
        jobs = {name: timed(morrow.select) for name, morrow in stores.items()}
        embed = stores["24 lessons"].encoder().embed
        costs = in_turn(jobs | {"pass": timed(lambda text: embed([text]))}, inputs.prompts)
    for name, clock, (mark, rank) in product(homes, ("wall", "processor"), _MARKS.items()):
        own, one_pass = (percentile(costs[side], rank) for side in (name, "pass"))
        aim = {50: 1.1, 95: 1.3}[rank] if clock == "wall" else None
        yield row(f"{name}: {mark}", own, "one encoder pass", one_pass, aim, clock)


def peer(inputs):
    """The same against semantic-router. Its F1 is that of its best settings on these very prompts."""
    try:
        from evals.benchmarks.selection import peer as router
    except ImportError:
        yield "| Not run: it needs evals/peer-requirements.txt | | | | | | |"
        return
    (store,), works, f1 = load(inputs.bench, "chat", "all"), {}, {}
    with ExitStack() as stack:
        embeds = {"MiniLM in PyTorch, as usual": router.usual_encoder()}
        for encoder in ("builtin", "minilm"):
            morrow = stack.enter_context(Morrow(inputs.folder() / "a.db", settings=Settings(encoder=encoder)))
            morrow.import_pack(inputs.bench / "chat/lessons.jsonl")
            works["Morrow", encoder], embeds[encoder] = morrow.select, morrow.encoder().embed
            f1["Morrow", encoder] = measure(
                store.prompts, [morrow.select(p).selected for p in inputs.prompts]
            ).f1
        for name, embed in embeds.items():
            works["semantic-router", name] = router.router_for(store.lessons, embed)
            settings = list(router.scores(store, router.remembering(embed)))
            f1["semantic-router", name] = router.tuned(store.prompts, settings, 0)[0]
        costs = in_turn({name: timed(work) for name, work in works.items()}, inputs.prompts)
    for own, other in (("builtin", next(iter(embeds))), ("builtin", "builtin"), ("minilm", "minilm")):
        sides = ("Morrow", own), ("semantic-router", other)
        ours, theirs = (f"{who} on {encoder} (F1 {f1[who, encoder]:.2f})" for who, encoder in sides)
        for mark, rank in _MARKS.items():
            cost, yardstick = (percentile(costs[side], rank) for side in sides)
            yield row(f"{ours}: {mark}", cost, theirs, yardstick, 1 if own == other else None, "wall")


def prompts(inputs):
    """The second to eighth prompts of conversations, through the hook and its background process."""
    cases = {
        "1,000 lessons without heads": (inputs.bans(1000), 1.5),
        "24 lessons with heads, all told already": (inputs.chat(), 1.5),
        "1,000 lessons whose heads must answer": (inputs.taught(1000), None),
    }
    for name, (home, aim) in cases.items():
        with hook(inputs.copy(home), inputs.project({})) as (send, pid):
            jobs = {
                "hook": served(lambda at: send(at // 8, "UserPromptSubmit", prompt=inputs.prompts[at]), pid),
                BARE: served(_start_python, pid),
            }
            costs = in_turn(jobs, range(160)).values()
        own, bare = (percentile([cost for at, cost in enumerate(side) if at % 8]) for side in costs)
        for clock in ("wall", "processor"):
            yield row(name, own, BARE, bare, aim, clock)


def calls(inputs):
    """Tool calls through the hook and its background process, with 1,000 guards and 2,000 earlier calls."""
    cases = {
        "A command that no guard concerns": ("cd app && git status | tail", 1.3),
        "A command that runs ten checks": ("ship it", 1.6),
    }
    with hook(inputs.copy(inputs.bans(1000)), inputs.project({})) as (send, pid):

        def calling(typed):
            return lambda _: send(0, "PreToolUse", tool_name="Bash", tool_input={"command": typed})

        for at in range(1000):
            calling(f"pytest tests/test_{at}.py")(at)
            edit = {"file_path": f"src/{at}.py", "old_string": "a", "new_string": "b"}
            send(0, "PreToolUse", tool_name="Edit", tool_input=edit)
        jobs = {name: served(calling(typed), pid) for name, (typed, _) in cases.items()}
        costs = medians(jobs | {BARE: served(_start_python, pid)}, range(100))
    for name, (_, aim) in cases.items():
        yield row(name, costs[name], BARE, costs[BARE], aim)


def _start_python(_):
    subprocess.run([sys.executable, "-c", "pass"], capture_output=True)


PARTS = (memory, packs, teach, files, erase, select, peer, prompts, calls)
