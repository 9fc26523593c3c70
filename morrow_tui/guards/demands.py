"""Guards for what a clause asks for: steps in an order, a reply's length or ending, and one tool among its rivals."""

import re
from collections.abc import Sequence
from typing import cast

from morrow_tui.domain import Guard, LengthUnit
from morrow_tui.guards import catalogue, phrases
from morrow_tui.guards.clauses import Clause, Quoted, Words, cut, plain
from morrow_tui.guards.expressions import literal
from morrow_tui.guards.phrases import Found, command_in, found, items_of, known, sample_of, split_verb

_EVENTS = {
    r"(?:git )?commit(?:s|ting)?(?: (?:any )?(?:code|changes|anything|work))?": (
        "git commit",
        "a commit",
        "$ git commit -m x",
    ),
    r"(?:git )?push(?:es|ing)?(?: (?:code|changes|anything))?": ("git push", "a push", "$ git push"),
    r"(?:(?:open|creat|submit|rais)\w* )?(?:an? )?(?:pr|pull request)s?": (
        "gh pr create",
        "a pull request",
        "$ gh pr create",
    ),
    r"finish\w*(?: (?:up|work|a task|the task|your turn))?"
    r"|(?:(?:say|claim|declar|tell|report|mark|call|consider)\w* (?:[\w']+ ){0,4}"
    r"|are |'re )?(?:done|finished|complete)": (
        "",
        "ending a turn",
        "reply: Done.",
    ),
}
_AFTER_CHANGES = re.compile(
    r"(?:making |you make )?(?:any |every |each |all |a |your )*(?:code )?(?:changes?|edits?|editing"
    r"|modifications?)(?: to (?:the )?code)?"
)
_AROUND_A_STEP = frozenset("run must should pass passes first the all full locally relevant".split())
_NUMBERS = {word: at for at, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}
_LENGTH = re.compile(
    r"(?:(?:answer|reply|respond) in|(?:keep|limit) (?:your |all )?(?P<what>[\w ]+?)(?: to)?|"
    r"(?:answers|replies|responses)(?: must be| should be)?)"
    r" (?P<under>under |(?:less|fewer) than )?(?:at most |no more than |within )?(?P<number>\d{1,6}|[a-z]+) "
    r"(?P<unit>word|sentence|paragraph|line|character)s?(?: or (?:less|fewer)| max)?"
)
_REPLIES = ("answers", "replies", "responses", "it")
_NOT_PROSE = re.compile(
    r"commit|subject|title|comment|docstring|function|method|file|class|line|name|\bpr|description|summar"
)
_ENDING = re.compile(
    r"(?P<side>end|start|begin|sign|finish|open) (?:every|each|all|your)(?: \w+)? (?:repl|answer"
    r"|response|message)\w* with §"
)


def demanded(clause: Clause, after: Sequence[Clause]) -> Found | None:
    words = phrases.without_harmless_tail(clause.words)
    said = plain(words)
    if (length := _LENGTH.fullmatch(said)) and (limit := _length_limit(length)):
        return limit
    if ending := _ENDING.fullmatch(said):
        phrase, at_end = words[-1], ending["side"] in ("end", "sign", "finish")
        pattern = rf"(?i){literal(phrase)}\W*\z" if at_end else rf"(?i)\A\W*{literal(phrase)}"
        guard = Guard(
            "reply",
            "deny",
            (pattern,),
            required=True,
            label=f"“{phrase}” at its {'end' if at_end else 'start'}",
        )
        return found(guard, ["reply: It is ready."], [f"reply: {phrase}"])
    verb, rest = split_verb(words)
    if verb == "use" and len(rest) == 1 and not clause.hedged and not any(c.stance == "ban" for c in after):
        for line in known()["rivals"]:
            if rest[0] in line:
                rivals = tuple(name for name in line if name != rest[0])
                return found(Guard("command", "deny", rivals), [f"$ {rivals[0]} install"], [])
    return phrases.from_catalogue(catalogue.named_by(" ".join(words), ban=False))


def _length_limit(length: re.Match[str]) -> Found | None:
    number = int(length["number"]) if length["number"].isdecimal() else _NUMBERS.get(length["number"], 0)
    limit, unit = number - bool(length["under"]), cast(LengthUnit, f"{length['unit']}s")
    is_reply = length["what"] in (None, *_REPLIES)
    if limit < 1 or not (
        is_reply or (unit not in ("lines", "characters") and not _NOT_PROSE.search(length["what"]))
    ):
        return None
    one = {
        "words": "Yes ",
        "sentences": "Yes. ",
        "paragraphs": "Yes.\n\n",
        "lines": "Yes.\n",
        "characters": "y",
    }[unit]
    cases: list[str | list[str]] = [f"reply: {one * (limit + 1)}"] if limit < 2000 else []
    return found(Guard("reply", "deny", limit=limit, unit=unit), cases, [f"reply: {one}"])


def names_an_occasion(clause: Clause) -> bool:
    length = _LENGTH.fullmatch(plain(phrases.without_harmless_tail(clause.words)))
    return bool(clause.condition or (length and length["what"] not in (None, *_REPLIES)))


def in_order(clause: Clause, beside: Sequence[Clause]) -> list[Found]:
    """ "Run X before Y", "never Y without running X", and "after changing PATH, run X"."""
    words = phrases.without_harmless_tail((*clause.words, *clause.condition))
    said = plain(words)
    if clause.stance == "ban":
        joint = re.search(
            r" (?:without|before|until|unless) (?:first )?(?:running |you've run |you have run )?", said
        )
        if joint is None:
            return []
        event, steps = cut(words, joint)
    else:
        joint = re.search(
            r" (?:before|prior to|after|if|when|whenever) (?:you(?:'re)? |every |each |any |a )?", said
        )
        if joint is None or not re.search(r"^run | (?:must |should )?pass\w* (?:before|prior)", said):
            return []
        steps, event = cut(words, joint)
    if place := re.search(r" (?:in|from|at) the (?:\w+ )?root$", plain(steps)):
        steps = cut(steps, place)[0]
    steps = tuple(word for word in steps if isinstance(word, Quoted) or word.lower() not in _AROUND_A_STEP)
    commands = [_step(item) for item in items_of(steps)]
    spelt_out = [c.words for c in beside if c.stance == "other" and plain(c.words) == "§"]
    if spelt_out and len(commands) == 1 and "§" not in plain(steps):
        commands = [_step(spelt_out[0]) or commands[0]]  # "Run the tests before you push: `make check`".
    files: Sequence[str] = phrases.NOT_PROSE
    if clause.stance == "ban" or "before" in joint[0] or "prior" in joint[0]:
        events = [
            next((e for form, e in _EVENTS.items() if re.fullmatch(form, " ".join(item).lower())), None)
            for item in items_of(event)
        ]
    else:
        verb, changed = split_verb(event)
        globs = [phrases.paths_in(item, sure=False) for item in items_of(changed)] if verb == "write" else []
        files = globs or files
        is_change = all(globs) if globs else _AFTER_CHANGES.fullmatch(plain(event))
        events = [[*_EVENTS.values()][-1] if is_change else None]
    if not (commands and events and all(commands) and all(events)):
        return []
    return [_ordered(step, when, files) for group in commands for step in group for when in events if when]


def _step(words: Words) -> list[tuple[str, list[str]]]:
    """The name and the patterns of each command that the words call for."""
    for name, step in known()["steps"].items():
        if not isinstance(words[0], Quoted) and catalogue.telling(" ".join(words)) in map(
            catalogue.telling, step["says"]
        ):
            return [(name, step["commands"])]
    parts = (
        [(Quoted(part.strip()),) for part in words[0].split("&&")]
        if len(words) == 1 and isinstance(words[0], Quoted)
        else [words]
    )
    commands = [command_in(part, sure=True, runs=True) for part in parts]
    return (
        [(f"`{command}`", [command]) for command in commands if not command.startswith("cd ")]
        if all(command[:1] not in ("", "*") for command in commands)
        else []
    )


def _ordered(step: tuple[str, list[str]], event: tuple[str, str, str], files: Sequence[str]) -> Found:
    (name, patterns), (trigger, called, line) = step, event
    listed = "".join(f"    {pattern!r},\n" for pattern in patterns)
    reason = f"Run {name} first. No run has succeeded since the last change."
    check = (
        f"COMMANDS = [\n{listed}]\n\ndef check(_):\n    if due(COMMANDS, {[*files]!r}):\n        return "
        f"deny({reason!r})\n"
    )
    label = f"{called} with changes since the last good run of {name}"
    guard = Guard(
        "command" if trigger else "finish", "deny", (trigger,) if trigger else (), label=label, check=check
    )
    changed = next((glob for glob in files if not glob.startswith("!")), "src/*.py")
    edit, run = f"edit {phrases.sample_path(changed)}: x", f"$ {sample_of(patterns[0])}"
    return found(
        guard, [[edit, line], [run, edit, line], [edit, f"failed {run}", line]], [[edit, run, line], line]
    )
