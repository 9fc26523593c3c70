"""Guards from a rule's own words, with no model: only what cannot be misread, and the catalogue."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

from morrow_tui.domain import Guard, GuardExample, LengthUnit, reminders
from morrow_tui.guards import catalogue, phrases
from morrow_tui.guards.cases import GuardTrial
from morrow_tui.guards.clauses import Clause, Quoted, Words, clauses_of, cut, plain, spelt
from morrow_tui.guards.command_patterns import split_words
from morrow_tui.guards.expressions import literal
from morrow_tui.guards.phrases import Found, Verb, command_in, found, known, sample_of, split_verb
from morrow_tui.guards.programs import program

if TYPE_CHECKING:
    from morrow_tui.models.encoder import Encoder

_MAX_ITEMS = 40
_PREPOSITIONS = frozenset(
    "in on to for from with without into at of when while if unless before after during that which".split()
)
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


@dataclass(frozen=True)
class LiteralReading:
    guards: tuple[Guard, ...] = ()
    cases: tuple[GuardExample, ...] = ()
    unenforced: str = ""
    """The clauses that the guards do not cover, if they cover any."""
    every_reply: bool = False
    """It is only about replies, and names no occasion."""

    @property
    def is_whole(self) -> bool:
        """Whether it stops something, and accounts for every word."""
        return any(guard.stops for guard in self.guards) and not self.unenforced


def read_rule(rule: str, *, firm: bool = False, encoder: "Encoder | None" = None) -> LiteralReading:
    """With `firm`, a preference counts as a ban. With an `encoder`, the catalogue is also searched by meaning."""
    clauses = clauses_of(rule)
    asked_for = [command for clause in clauses for command in _asked_for(clause)]
    permitted = [_permitted(clause) for clause in clauses if clause.stance == "permit" and clause.words]
    asks = any(clause.stance == "permit" and clause.asks for clause in clauses)
    # An exception that cannot be read may be to any of the bans.
    doubtful = any(clause.may_make_an_exception for clause in clauses) or not all(permitted)
    results: list[Found] = []
    unread: list[Clause] = []
    for at, clause in enumerate(clauses):
        read, whole = ([], False) if doubtful else _read(clause, clauses[:at], clauses[at + 1 :], firm)
        if encoder and not (read or doubtful):
            read, whole = _by_meaning(clause, encoder), False
        results += [phrases.with_effect(result, asks=asks or clause.asks) for result in read]
        is_alternative = clause.stance in ("want", "other") and _is_an_alternative(clause, clauses)
        if not (whole or is_alternative or clause.stance in ("reason", "permit")):
            unread.append(clause)
    results = [_sparing(result, asked_for, permitted) for result in results]
    guards = _merged([guard for result in results for guard in result.guards])
    cases = (*cases_of(results), *_as_cases(asked_for))
    unenforced = "; ".join(
        dict.fromkeys(
            spelt((*c.condition, ",")) * bool(c.condition) + " " * bool(c.condition) + c.text for c in unread
        )
    )
    about_replies = bool(guards) and all(guard.kind == "reply" for guard in guards)
    every_reply = about_replies and not unread and not any(_names_an_occasion(clause) for clause in clauses)
    holds = () if about_replies and not unread else _holds(unread if guards else clauses)
    return LiteralReading(
        (*guards, *holds), tuple(dict.fromkeys(cases)), unenforced if guards else "", every_reply
    )


def wanted_by(rule: str) -> list[GuardExample]:
    """The calls that a rule asks for."""
    return _as_cases([command for clause in clauses_of(rule) for command in _asked_for(clause)])


def _as_cases(asked_for: Sequence[str]) -> list[GuardExample]:
    return [
        GuardExample("command", sample_of(c), False, source=phrases.SOURCE, wanted=True) for c in asked_for
    ]


def _read(
    clause: Clause, before: Sequence[Clause], after: Sequence[Clause], firm: bool
) -> tuple[list[Found], bool]:
    """Its guards, and whether they cover all of it."""
    if ordered := _order(clause, after):
        return ordered, True
    if clause.stance == "ban":
        read, whole = ([], False) if clause.hedged and not firm else _bans(clause, before)
    elif clause.stance in ("want", "other"):
        read, whole = [*filter(None, [_demand(clause, after)])], True
    else:
        return [], False
    if clause.condition or any(_is_a_scope(earlier) for earlier in before[-1:]):
        # A head can tell whether a prompt is such an occasion. Nothing can tell that of a call.
        read = [result for result in read if all(guard.kind == "reply" for guard in result.guards)]
    return read, whole and bool(read)


def _is_a_scope(clause: Clause) -> bool:
    """A label such as "Frontend:" may limit what follows it. A mere subject, as in "Git:", cannot."""
    if clause.stance != "other" or not clause.is_label:
        return False
    subjects = catalogue.telling(
        "git safety security rule tool tooling package manager style general commit workflow code convention"
    )
    return not catalogue.telling(" ".join(clause.words)) <= subjects


def _bans(clause: Clause, before: Sequence[Clause]) -> tuple[list[Found], bool]:
    words = phrases.without_harmless_tail(clause.words)
    verb, rest = split_verb(words)
    beside = False
    if clause.instead_of is not None:
        wanted_verb, wanted = split_verb(clause.instead_of)
        beside = any(command_in(item, sure=True) for item in _items(wanted)[:1])
        is_plain = beside or (wanted_verb in ("use", "") and all(len(item) == 1 for item in _items(wanted)))
        if (
            not verb
            and not is_plain
            and not clause.text.lower().startswith(("never", "no ", "don", "do ", "avoid"))
        ):
            return [], False  # As in "write scripts in Python, not Bash".
        if beside and len(rest) == 1 and rest[0] in program(wanted[0]).subcommands and len(wanted) > 1:
            rest = words = (wanted[0], *rest)
    if verb in ("write", "commit", "delete") and plain(rest) in (
        "",
        "it",
        "them",
        "manually",
        "it manually",
        "them manually",
        "directly",
        "it directly",
        "them directly",
    ):
        rest = _paths_named(before) or rest
    if whole := phrases.banned(verb, rest, beside_a_program=beside):
        return [whole], True
    items = _distributed(_items(rest))
    if not 1 < len(items) <= _MAX_ITEMS:
        return [], False
    read = [
        phrases.banned(*_with_verb(verb, item), beside_a_program=beside or _has_a_program(items))
        for item in items
    ]
    # What is left over at the start or at the end may bear on every item.
    unknown_verb = not verb and read[0] is None
    scoped = read[-1] is None and (
        len(items[-1]) > 2 or not _PREPOSITIONS.isdisjoint(plain(items[-1]).split())
    )
    joined = "and" in plain(rest).split() and not all(
        isinstance(item[0], Quoted) or command_in(item, sure=False) for item in items
    )
    if unknown_verb or scoped or joined:
        return [], False
    return [result for result in read if result], all(read)


def _with_verb(verb: Verb, item: Words) -> tuple[Verb, Words]:
    own, rest = split_verb(item)
    return (own, rest) if own and rest else (verb, item)


def _has_a_program(items: Sequence[Words]) -> bool:
    return any(command_in(item, sure=False) for item in items)


def _items(words: Words) -> list[Words]:
    items: list[list[str]] = [[]]
    for word in words:
        if not isinstance(word, Quoted) and word.lower() in (",", "or", "nor", "and", "/"):
            items.append([])
        elif (
            not isinstance(word, Quoted)
            and "/" in word
            and all(command_in((part,), sure=True) for part in word.split("/"))
        ):
            items += [[part] for part in word.split("/")]
        else:
            items[-1].append(word)
    return [tuple(item) for item in items if item]


def _distributed(items: list[Words]) -> list[Words]:
    """ "No emoji in code or commits" is not about commits as such."""
    for at, item in enumerate(items[:-1]):
        places = [place for place, word in enumerate(plain(item).split()) if word in _PREPOSITIONS]
        if places:
            head = item[: places[-1] + 1]
            return [
                *items[: at + 1],
                *(i if split_verb(i)[0] and len(i) > 1 else (*head, *i) for i in items[at + 1 :]),
            ]
    return items


def _paths_named(before: Sequence[Clause]) -> Words:
    """What "it" is in "`dist/` is generated, so never edit it": the paths that open an earlier clause."""
    for clause in reversed(before):
        paths = []
        for word in clause.words:
            if phrases.paths_in((word,), sure=False):
                paths += [word, ","]
            elif word.lower() not in (",", "and", "the", "files", "everything", "in", "under"):
                break
        if paths and clause.stance == "other":
            return tuple(paths[:-1])
    return ()


def _demand(clause: Clause, after: Sequence[Clause]) -> Found | None:
    words = phrases.without_harmless_tail(clause.words)
    said = plain(words)
    if length := _LENGTH.fullmatch(said):
        return _length_limit(length)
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


def _names_an_occasion(clause: Clause) -> bool:
    length = _LENGTH.fullmatch(plain(phrases.without_harmless_tail(clause.words)))
    return bool(clause.condition or (length and length["what"] not in (None, *_REPLIES)))


def _order(clause: Clause, after: Sequence[Clause]) -> list[Found]:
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
    steps = tuple(
        w
        for w in steps
        if isinstance(w, Quoted)
        or w.lower()
        not in (
            "run",
            "must",
            "should",
            "pass",
            "passes",
            "first",
            "the",
            "all",
            "full",
            "locally",
            "relevant",
        )
    )
    commands = [_step(item) for item in _items(steps)]
    if (
        after
        and len(after[0].words) == 1
        and after[0].stance == "other"
        and all(commands)
        and len(commands) == 1
    ):
        commands = [_step(after[0].words) or commands[0]]  # "Run the tests before you push: `make check`".
    files: Sequence[str] = phrases.NOT_PROSE
    if clause.stance == "ban" or "before" in joint[0] or "prior" in joint[0]:
        events = [
            next((e for form, e in _EVENTS.items() if re.fullmatch(form, " ".join(item).lower())), None)
            for item in _items(event)
        ]
    else:
        verb, changed = split_verb(event)
        globs = [phrases.paths_in(item, sure=False) for item in _items(changed)] if verb == "write" else []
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
        if all(commands)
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


def _by_meaning(clause: Clause, encoder: "Encoder") -> list[Found]:
    return []


def _asked_for(clause: Clause) -> Iterator[str]:
    """The commands that the rule tells the assistant to run."""
    if clause.stance not in ("want", "other") or (clause.stance == "other" and not clause.is_alternative):
        return
    words = phrases.without_harmless_tail(split_verb(clause.words)[1])
    for item in _items(words):
        end = next(
            (at for at, word in enumerate(plain(item).split()) if word in _PREPOSITIONS | {"after"}),
            len(item),
        )
        if command := command_in(item[:end], sure=True):
            yield command


def _permitted(clause: Clause) -> str:
    return command_in(clause.words, sure=True)


def _is_an_alternative(clause: Clause, clauses: Sequence[Clause]) -> bool:
    """What to do in place of a ban needs no guard of its own, and nor does a heading or the reason for a ban."""
    if clause.is_label or clause.is_alternative:
        return True
    if len(clause.words) == 1 and isinstance(clause.words[0], Quoted):
        return True
    has_a_ban = any(other.stance == "ban" for other in clauses)
    return (
        has_a_ban
        and clause.stance == "want"
        and _PREPOSITIONS.isdisjoint(plain(phrases.without_harmless_tail(clause.words)).split())
    )


def _sparing(result: Found, asked_for: Sequence[str], permitted: Sequence[str]) -> Found:
    """What the rule itself asks for or permits is never stopped, as `uv run pytest` is not in a ban on `pytest`."""
    guards, cases = [], result.cases
    for guard in result.guards:
        if guard.kind == "command" and not guard.check.count("due("):
            trial = GuardTrial.of([guard])
            spared = [
                c
                for c in (*asked_for, *permitted)
                if c not in guard.patterns and trial.hits(GuardExample("command", sample_of(c), True))
            ]
            launchers = [" ".join(c.split()[:2]) for c in spared if c.split()[1:2] in (["run"], ["exec"])]
            guard = replace(guard, unless=tuple(dict.fromkeys((*guard.unless, *(launchers or spared)))))
        guards.append(guard)
    if tuple(guards) != result.guards:
        trial = GuardTrial.of(guards)
        cases = tuple(
            replace(case, positive=bool(trial.hits(case))) if case.source == catalogue.SOURCE else case
            for case in cases
        )
    return Found(tuple(guards), cases)


def cases_of(results: Sequence[Found], beside: Sequence[Guard] = ()) -> Iterator[GuardExample]:
    """A near miss of one guard may be just what another stops, and is then no case."""
    guards = [*beside, *(guard for result in results for guard in result.guards)]
    for result in results:
        others = [guard for guard in guards if guard not in result.guards]
        trial = GuardTrial.of(others)
        yield from (case for case in result.cases if case.positive or not (others and trial.hits(case)))


def _merged(guards: Sequence[Guard]) -> tuple[Guard, ...]:
    """Guards that differ only in their patterns become one."""
    groups: dict[Guard, tuple[str, ...]] = {}
    for guard in guards:
        key = replace(guard, patterns=())
        groups[key] = (*groups.get(key, ()), *guard.patterns)
    return tuple(replace(key, patterns=tuple(dict.fromkeys(patterns))) for key, patterns in groups.items())


def _holds(clauses: Sequence[Clause]) -> tuple[Guard, ...]:
    """For what cannot be enforced: the edits and commands that it bears on, so that it is read before them."""
    text = " ".join(
        spelt((*clause.condition, *clause.words)) for clause in clauses if clause.stance != "reason"
    )
    words = [
        word for clause in clauses if clause.stance != "reason" for word in (*clause.condition, *clause.words)
    ]
    globs = [
        glob for word in words if isinstance(word, Quoted) and (glob := phrases.paths_in((word,), sure=False))
    ]
    commands = []
    for at, word in enumerate(words):
        named = (
            command_in(tuple(words[at:end]), sure=False) for end in range(min(at + 2, len(words)), at, -1)
        )
        command = split_words(next(filter(None, named), ""))
        name, subcommands = command[:1], program(command[0]).subcommands if command else ()
        # Git as a whole is too wide, and a language's name is about its files.
        if (
            name
            and name != ["*"]
            and not (command == ["git"] or (phrases.kinds_of_file(word) and len(command) == 1))
        ):
            commands.append(
                " ".join(
                    command[
                        : 2
                        if command[1:2]
                        and not command[1].startswith("-")
                        and (subcommands or isinstance(word, Quoted))
                        else 1
                    ]
                )
            )
    if re.search(
        r"(?i)\bcommit(?:s|ting| messages?| subjects?)\b|\b(?:every|each|a|you|never|n't"
        r"|not) commit\b(?! to (?!main|master))",
        text,
    ):
        commands.append("git commit")
    if re.search(r"\bPRs?\b|(?i:\bpull requests?\b)", text):
        commands.append("gh pr create")
    kinds = phrases.kinds_of_file(text) if not commands else []
    return reminders(
        [*dict.fromkeys(globs or (kinds[0] if kinds else ()))], [*dict.fromkeys(commands)], hold=True
    )
