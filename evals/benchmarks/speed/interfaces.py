"""Each interface's features, on a large store or input against a small one."""

import json
import random
from contextlib import ExitStack
from statistics import median

from evals import FIXTURES
from evals.benchmarks.app import typing_speed
from evals.benchmarks.facts.worlds import graded, rows
from evals.benchmarks.rulefiles.split import read_labelled
from evals.benchmarks.speed import servers
from evals.benchmarks.speed.inputs import FERRY, lessons
from evals.benchmarks.speed.timing import Cost, command, medians, on_a_copy, row, served, timed

_LONG_SECONDS = 2
_FIRST = lessons(1)[0]
_QUESTIONS = rows(FERRY, "questions")
_CODE = "total = add(a, b)\n" * 200
_EXCHANGE = [
    {"role": "user", "content": "How does the moon cause the tides?"},
    {"role": "assistant", "content": "Some earlier words. " * 100},
]


def _by_size(sizes, jobs_for, turns):
    """`jobs_for` gives the same jobs for the small size and for the large one, and may keep things open."""
    with ExitStack() as stack:
        (small, few), (large, many) = (
            (name, jobs_for(size, stack.enter_context)) for name, size in sizes.items()
        )
        for job in few:
            pair = {small: few[job], large: many[job]}
            costs = medians(pair, turns[:1])
            if costs[large].processor < _LONG_SECONDS:  # Then that turn only warmed up.
                costs = medians(pair, turns[1:])
            yield row(f"{job}; {large}", costs[large], small, costs[small])


def _proposal(number):
    guard = {"kind": "command", "patterns": [f"new{number} wipe"]}
    cases = {"stop": [f"new{number} wipe"], "allow": [f"new{number} list"]}
    return {"lessons": [{"rule": f"Never run new{number} wipe.", "guards": [guard], **cases}]}


def commands(inputs):
    """Commands, from start to exit. `serve`, `mcp` and `hook` have their own parts, and `eval` runs models."""
    project, proposal, own = inputs.project({"a.py": _CODE}), inputs.file([_proposal(0)]), _FIRST["id"]
    lines = (
        *("--version", "list", "stats", "export", "copy", "doctor", "project", "backup {out}", "select dal"),
        *(
            f"pause {own}",
            f"erase {own} --yes",
            f"feedback {own} lentils --no-fire",
            f"ask {own}",
            f"topics {own}",
        ),
        *(f"move {own} --here", "propose {proposal}", "review", "rules block", "team share --global {out}"),
        *("guards list", "guards log", "guards try ship", f"guards add {own} command halt", "guards offer"),
    )

    def jobs(home, _):
        def job(line):
            def run(turn):
                words = line.format(out=inputs.folder() / "out.toml", proposal=proposal).split()
                return on_a_copy(home, *words, cwd=project)(turn)

            return run

        return {
            f"`{line.replace(own, 'ID').replace('{out}', 'FILE').replace('{proposal}', 'FILE')}`": job(line)
            for line in lines
        }

    return _by_size(inputs.sizes(), jobs, range(4))


def api(inputs):
    """`Morrow`'s methods, in a running process."""

    def jobs(home, enter):
        morrow, prompts = enter(inputs.opened(home)), inputs.prompts
        works = {
            "`select`": lambda at: morrow.select(prompts[at]),
            "`check_call`": lambda at: morrow.check_call(f"cd app{at} && git status | tail"),
            "`check_reply`": lambda at: morrow.check_reply(_CODE, prompt=prompts[at]),
            "`lessons`": lambda _: morrow.lessons(),
            "`pause` or `resume`, and a `select`": lambda at: (
                (morrow.resume if at % 2 else morrow.pause)(_FIRST["id"]),
                morrow.select(prompts[at]),
            ),
            "`feedback`": lambda at: morrow.feedback(_FIRST["id"], prompts[at], should_fire=False),
            "`teach` of a ban": lambda at: morrow.teach(f"never run `other{at} wipe`"),
        }
        return {name: timed(work) for name, work in works.items()}

    return _by_size(inputs.sizes(), jobs, range(10))


def hooks(inputs):
    """Claude Code's hooks, 500 calls into a conversation, with the background process. All lessons have guards."""

    def jobs(home, enter):
        send, pid = enter(servers.hook(inputs.copy(home), inputs.project({})))

        def call(tool, name="PreToolUse", **arguments):
            send(0, name, tool_name=tool, tool_input=arguments)

        for at in range(250):
            for name in ("PreToolUse", "PostToolUse"):
                call("Bash", name, command=f"pytest tests/test_{at}.py")
                call("Edit", name, file_path=f"src/{at}.py", old_string="a", new_string="b")
        works = {
            "A first prompt": lambda at: send(f"new{at}", "UserPromptSubmit", prompt=inputs.prompts[at]),
            "A later prompt": lambda at: send(0, "UserPromptSubmit", prompt=inputs.prompts[at]),
            "A command that no guard concerns": lambda _: call("Bash", command="cd app && git status | tail"),
            "A command that runs ten checks": lambda _: call("Bash", command="ship it"),
            "An edit of 200 lines": lambda _: call(
                "Edit", file_path="a.py", old_string="a", new_string=_CODE
            ),
            "The end of a call": lambda _: call("Bash", "PostToolUse", command="ls"),
            "The end of a reply": lambda _: send(0, "Stop", last_assistant_message="Done."),
            "`morrow: never run ...`": lambda at: send(
                0, "UserPromptSubmit", prompt=f"morrow: never run `x{at}`"
            ),
        }
        return {name: served(work, pid) for name, work in works.items()}

    return _by_size(inputs.sizes(), jobs, range(20))


def proxy(inputs):
    """`morrow serve`, before an upstream that answers at once."""

    def jobs(home, enter):
        ask, pid = enter(servers.proxy(inputs.copy(home)))
        works = {
            "One turn": lambda at: ask(inputs.prompts[at]),
            "After 100 kB of history": lambda at: ask(inputs.prompts[at], _EXCHANGE * 50),
            "A reply of 2,000 events": lambda at: ask(inputs.prompts[at], events=2000),
        }
        return {name: served(work, pid) for name, work in works.items()}

    return _by_size(inputs.sizes(), jobs, range(30))


def mcp(inputs):
    """The tools of `morrow mcp`."""

    def jobs(home, enter):
        call, pid = enter(servers.mcp(inputs.copy(home)))
        works = {
            "`select_lessons`": lambda at: call("select_lessons", prompt=inputs.prompts[at]),
            "`propose`": lambda at: call("propose", **_proposal(at)),
        }
        return {name: served(work, pid) for name, work in works.items()}

    return _by_size(inputs.sizes(), jobs, range(15))


def app(inputs):
    """The app in a terminal of 140 by 42. "Drawn" is the wall time until it shows the answer to a key."""
    (small, few), (large, many) = inputs.sizes().items()
    for name, runs in typing_speed.measure(
        [inputs.copy(home) / "lessons.db" for home in (few, many)]
    ).items():
        yield row(f"{name}; {large}", Cost(median(runs[1])), small, Cost(median(runs[0])))


def facts(inputs):
    """Facts. Most of them are made up, and have made-up vectors."""
    sizes = {"1,000 facts": inputs.facts(1000), "100,000 facts": inputs.facts(100_000)}
    answerable, right = [asked for asked in _QUESTIONS if len(asked["expect"]) == 1], {}

    def jobs(home, enter):
        morrow, (call, pid) = enter(inputs.opened(home)), enter(servers.mcp(home))
        found = ((asked, [fact.id for fact in morrow.recall(asked["question"])]) for asked in answerable)
        right[home] = sum(graded(*pair)[1] for pair in found)
        call("recall_facts", question="Who is there?")  # Loads its models, as the questions above did here.
        return {
            "`recall`": timed(lambda at: morrow.recall(_QUESTIONS[at]["question"])),
            "`remember`": timed(lambda at: morrow.remember(f"Crate {at} holds spare parts.")),
            "MCP's `recall_facts`": served(
                lambda at: call("recall_facts", question=_QUESTIONS[at]["question"]), pid
            ),
            "`morrow facts recall`": lambda at: command(home, "facts", "recall", _QUESTIONS[at]["question"]),
            "`morrow facts erase`": on_a_copy(home, "facts", "erase", "m1", "--yes"),
        }

    yield from _by_size(sizes, jobs, range(5))
    yield "\nRight first, of {}: {} among 1,000 facts, and {} among 100,000.".format(
        len(answerable), *right.values()
    )


def _chatgpt_export(prompts, megabytes):
    """Conversations of ten exchanges. One in five holds a correction."""
    chance, found = random.Random(0), []
    while sum(map(len, found)) < megabytes * 1e6:
        texts = [
            text
            for _ in range(10)
            for text in (chance.choice(prompts), " ".join(chance.choices(prompts, k=5)))
        ]
        if len(found) % 5 == 0:
            texts[10] = f"No, never use library{len(found)} here"
        mapping = {
            str(at): {
                "parent": str(at - 1),
                "message": {
                    "author": {"role": "assistant" if at % 2 else "user"},
                    "content": {"content_type": "text", "parts": [text]},
                },
            }
            for at, text in enumerate(texts)
        }
        found.append(json.dumps({"id": len(found), "mapping": mapping, "current_node": "19"}))
    return f"[{','.join(found)}]"


def sizes(inputs):
    """Commands on large inputs. A ratio above 10 would mean that the work grows faster than the input."""
    rules = "".join(read_labelled(FIXTURES / "rules/fitting/messy.txt")[0])

    def jobs(times, _):
        files = {
            "CLAUDE.md": rules * 10 * times,
            "paste": ("\n".join(inputs.prompts) * times)[: 200_000 * times],
            "conversations.json": _chatgpt_export(inputs.prompts, 10 * times),
        }
        folder, empty, chat = inputs.folder(), inputs.folder(), inputs.chat()
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
        always = inputs.file(
            {"id": n, "correction": f"Rule {n}.", "always": True} for n in range(1000 * times)
        )
        staged = inputs.project({f"{n}.py": _CODE for n in range(100 * times)})
        return {
            "`select` on a prompt of 200 kB": on_a_copy(chat, "select", "-", stdin=folder / "paste"),
            "`import` of 1,000 always-on lessons": on_a_copy(empty, "import", always),
            "`rules import --preview` of 600 rules": on_a_copy(empty, "rules", "import", folder, "--preview"),
            "`rules find` in an export of 10 MB": on_a_copy(
                empty, "rules", "find", folder / "conversations.json"
            ),
            "`review` of 100 new files, by 1,000 guards": on_a_copy(inputs.bans(1000), "review", cwd=staged),
        }

    return _by_size({"that size": 1, "ten times that size": 10}, jobs, range(2))


PARTS = (commands, api, hooks, proxy, mcp, app, facts, sizes)
