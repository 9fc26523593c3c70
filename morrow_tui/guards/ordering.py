"""Guards for steps in an order: "run X before Y", "never Y without running X" and "after changing PATH, run X"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from morrow_tui.assistants.tool_calls import ToolCall
from morrow_tui.domain import Guard
from morrow_tui.guards import catalogue, clauses, phrases
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.clauses import Aside, Label, Quoted, Words, cut, plain
from morrow_tui.guards.phrases import Found, command_in, items_of, known, listed
from morrow_tui.guards.programs import program
from morrow_tui.guards.project import SCENE_ROOT, Scene

_FINISH = "ending a turn"
_MOST_STEPS = 12
_WHEN = re.compile(
    r"\b(?:(before|prior to)|after|if|when\w*|once|at the(?= end))(?: (?:you\S*|every|each|any|an?)\b)* "
)
_THEN = re.compile(r" (?:and )?(?:run|always|also|make sure|ensure|you must)\b")
_WITHOUT = re.compile(r"(?:never|do not|don't) (.+?) (?:without|before|until|unless)(?: first| you've)* ")
_CHANGE = re.compile(r"(?i)(?:chang|modif|edit|touch|updat|alter)\w*|ma[kd](?:e|ing)|have|is|are")
_OUTCOME = re.compile(
    r"(?:never|do not|don't) (?:skip|forget)\b| (?:returns |with )?(?:no|zero|without)(?: errors| warnings| or)+"
    r"| (?:to|so) (?:verify|ensure|check|catch|make sure|confirm|validate|review|keep|avoid"
    r"|regenerate|refresh|see|format)\b(?:(?! before | after ).)*"
)
_ALWAYS = re.compile(
    r"\b(?:must|ensure|sure)\b.*\bpass\b|^always (?:run (?:the |code )?)?(?:lint|format|§ to validate)"
)
_COMMAND = re.compile(r" |^\./|bin/|\.sh$|^[a-z][\w/:-]*\w$")
_DOUBT = clauses.NARROWING | frozenset("not never don't no optional optionally may can consider for".split())


class _Step(NamedTuple):
    name: str
    patterns: Sequence[str]
    """The commands that do it. Without any, it is to update the file that it names."""
    sample: str


@dataclass
class _Order:
    steps: list[_Step] = field(default_factory=list)
    events: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    follows_changes: bool = False
    is_whole: bool = True


def in_order(rule: str) -> dict[int, tuple[list[Found], bool]]:
    """By the number of the sentence: its guards, and whether they cover all of it."""
    sentences, found = [*clauses.sentences_of(rule)], dict[int, tuple[list[Found], bool]]()
    for number, parts in enumerate(sentences[: 2 * _MOST_STEPS]):
        items = sentences[number + 1 :][:_MOST_STEPS] if isinstance(parts[-1], Label) else []
        order, listing = _Order(), [next((p for p in item if "§" in plain(p)), item[0]) for item in items]
        said = [part for part in (*parts, *listing) if not clauses.is_a_reason(part)]
        if number in found or not all(_read_part(order, part) for part in said):
            continue
        is_standing = order.is_whole and _ALWAYS.search(plain(parts[0]))
        if not order.events and (order.follows_changes or is_standing):
            order.events.append(_FINISH)
        steps = [step for step in order.steps if step.patterns or order.files][:_MOST_STEPS]
        if guards := [
            _guard(step, event, order.files) for step in steps for event in dict.fromkeys(order.events)
        ]:
            found |= {number + at: ([] if at else guards, order.is_whole) for at in range(len(items) + 1)}
    return found


def _read_part(order: _Order, part: Words) -> bool:
    """Add it to the order, unless it casts doubt on it."""
    pieces = [*_pieces(part)]
    for when, words in pieces:
        if when:
            if not _read_occasion(order, words, is_before=when == "before"):
                return False
            continue
        said = plain(words).split()
        read = [
            _steps(item) for item in items_of(words) if not {*plain(item).split()} <= listed("around_a_step")
        ]
        steps, is_gloss = [step for group in read for step in group], isinstance(part, Aside)
        if _DOUBT.intersection(said if steps or pieces[1:] else said[:1]) and not is_gloss:
            return False
        if read and not (read[0] or order.steps or (isinstance(part, Label) and not pieces[1:])):
            return False  # As in "a hook runs X and Y before each commit".
        order.is_whole &= all(read) or isinstance(part, Label | Aside)
        if steps and "or" in said:
            steps = [order.steps.pop(), *steps] if said[0] == "or" and order.steps else steps
            patterns = [pattern for step in steps for pattern in step.patterns]
            order.steps.append(_Step(" or ".join(step.name for step in steps), patterns, steps[0].sample))
        elif "§" in said and steps and all(step.name in known()["steps"] for step in order.steps):
            order.steps = steps  # In "run the tests: `make check`" the command says what the tests are.
        elif not is_gloss:
            order.steps += steps
    return True


def _pieces(part: Words) -> Iterator[tuple[str, Words]]:
    """What a part says to do, and after "before" or "after" what it says of when."""
    while outcome := _OUTCOME.search(plain(part)):
        part = sum(cut(part, outcome), ())
    if turned := _WITHOUT.match(plain(part)) or re.match(r"(?:all )?(prs|commits) must pass ", plain(part)):
        part = (*cut(part, turned)[1], "before", *turned[1].split())
    when = ""
    while part:
        joint = _WHEN.search(plain(part))
        head, part = cut(part, joint) if joint else (part, ())
        if when and (then := _THEN.search(plain(head))):
            yield from zip((when, ""), cut(head, then), strict=True)
        elif head:
            yield when, head
        when = "before" if joint and joint[1] else "after"


def _read_occasion(order: _Order, words: Words, *, is_before: bool) -> bool:
    places = _changed(words)
    if not is_before and places is not None and any(map(_CHANGE.fullmatch, words)):
        order.files, order.follows_changes = [*order.files, *places], True
        return True
    for at, item in enumerate(items_of(words)):
        for event in known()["events"] if is_before else [_FINISH]:
            named = re.match("|".join(known()["events"][event]["says"]), plain(item))
            if named and (places := _changed(cut(item, named)[1])) is not None:
                order.events, order.files = [*order.events, event], [*order.files, *places]
                break
        else:
            order.is_whole = False
            return at > 0
    return True


def _changed(words: Words) -> list[str] | None:
    return phrases.places_in(tuple(word for word in words if not _CHANGE.fullmatch(plain((word,)))))


def _steps(item: Words) -> list[_Step]:
    """What one item of a list calls for, if no word is left over."""
    quoted = tuple(word for word in item if isinstance(word, Quoted))
    rest = tuple(word for word in item if plain((word,)) not in {"§", *listed("around_a_step")})
    if plain(rest) == "update" and (path := phrases.paths_in(quoted, sure=False)):
        return [_Step(path, (), f"edit {phrases.sample_path(path)}: x")]
    for name, step in known()["steps"].items():
        if catalogue.telling(" ".join(rest)) in map(catalogue.telling, step["says"]):
            if not quoted:
                return [_Step(name, step["commands"], f"$ {phrases.sample_of(step['commands'][0])}")]
            rest = ()
    if len(quoted) == 1 and not rest and _COMMAND.search(quoted[0]):
        return _commands(re.sub(r"\A(?:bash|sh|shell|console)\n|<[\w .-]+>", "", quoted[0]))
    return _commands(command_in((*rest, *quoted), sure=True))


def _commands(script: str) -> list[_Step]:
    """Each program that it runs, with what it is told to do. Launchers, options and paths may differ."""
    runs, steps = Actions(ToolCall("Bash", script, folder=SCENE_ROOT), Scene()).runs, dict[str, _Step]()
    for run in runs:
        is_on_files = program(run.name).plain and run.name in " ".join(known()["checks"]).split()
        told = [] if is_on_files else run.operands[: run.leading + (run.subcommand in ("run", "task", "mod"))]
        said, source = " ".join([run.name, *told]), run.command.source
        pattern = re.match(r"\w[\w.+-]*(?: [A-Za-z][\w:-]*(?!\S)| [\w./-]+\.(?:py|sh|[mc]?[jt]s)\b)*", said)
        leads_on = run.name in ("cd", "source", "export") or any(other.wrapper is run for other in runs)
        if pattern and not (leads_on or run.upstream or run.words[0][0] == "/"):
            # `lint:fix` lints too, and Gradle's `:app:test` is a test.
            wide = re.sub(r"(?<= lint)$", "{,:fix}", pattern[0]).replace("gradle ", "gradle {,*:}")
            patterns = [*steps[source].patterns, wide] if source in steps else [wide]
            steps[source] = _Step(f"`{source}`", patterns, f"$ {source}")
    return [*steps.values()]


def _guard(step: _Step, event: str, files: Sequence[str]) -> Found:
    programs, trigger = {pattern.split()[0] for pattern in step.patterns}, known()["events"][event]["command"]
    checked = (globs for names, globs in known()["checks"].items() if programs <= {*names.split()})
    files = [*(files or next(checked, (*phrases.NOT_PROSE, "!{LICENSE*,.gitignore,*.png,*.jpg}")))]
    commands = "".join(f"    {pattern!r},\n" for pattern in step.patterns)
    test = f"COMMANDS = [\n{commands}]\n\ndef check(_):\n    if due(COMMANDS, {files!r}):"
    reason = f"Run {step.name} first. No run has succeeded since the last change."
    label = f"{event} with changes since the last good run of {step.name}"
    if not step.patterns:
        test = f"def check(_):\n    if changed({files!r}, since='turn') and not changed({step.name!r}):"
        reason, label = f"Update {step.name} too.", f"{event} with changes that leave out {step.name}"
    check, end = f"{test}\n        return deny({reason!r})\n", f"$ {trigger}" if trigger else "reply: Done."
    guard = Guard(
        "command" if trigger else "finish", "deny", (trigger,) * bool(trigger), label=label, check=check
    )
    edit = f"edit {phrases.sample_path(next((glob for glob in files if glob[0] != '!'), 'src/*.py'))}: x"
    return phrases.found(
        guard, [[edit, end], [edit, f"failed {step.sample}", end]], [[edit, step.sample, end], end]
    )
