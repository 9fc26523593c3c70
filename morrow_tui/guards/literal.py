"""Guards from a rule's own words, with no model: only what cannot be misread, and the catalogue."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from morrow_tui.domain import Guard, GuardExample, reminders
from morrow_tui.guards import catalogue, phrases
from morrow_tui.guards.cases import GuardTrial
from morrow_tui.guards.clauses import Clause, Quoted, Words, clauses_of, cut, plain, spelt
from morrow_tui.guards.command_patterns import split_words
from morrow_tui.guards.demands import demanded, in_order, names_an_occasion
from morrow_tui.guards.phrases import Found, command_in, items_of, known, sample_of, split_verb
from morrow_tui.guards.programs import program

_MAX_ITEMS = 40
_PREPOSITIONS = frozenset(
    "in on to for from with without into at of when while if unless before after during that which".split()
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


def read_rule(rule: str, *, firm: bool = False) -> LiteralReading:
    """With `firm`, a preference counts as a ban."""
    clauses = _without_known_conditions(clauses_of(rule))
    asked_for = [command for clause in clauses for command in _asked_for(clause)]
    permitted = [_permitted(clause) for clause in clauses if clause.stance == "permit" and clause.words]
    asks = any(clause.stance == "permit" and clause.asks for clause in clauses)
    # An exception that cannot be read may be to any of the bans.
    doubtful = any(clause.may_make_an_exception for clause in clauses) or not all(permitted)
    results: list[Found] = []
    unread: list[Clause] = []
    for at, clause in enumerate(clauses):
        read, whole = ([], False) if doubtful else _read(clause, clauses[:at], clauses[at + 1 :], firm)
        results += [phrases.with_effect(result, asks=asks or clause.asks) for result in read]
        is_alternative = clause.stance in ("want", "other") and _is_an_alternative(clause, clauses)
        if not (whole or is_alternative or clause.is_description or clause.stance in ("reason", "permit")):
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
    every_reply = about_replies and not unread and not any(names_an_occasion(clause) for clause in clauses)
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


def _without_known_conditions(clauses: Sequence[Clause]) -> list[Clause]:
    """The catalogue may account for an exception too, or know "only edit the files that I name" for a demand."""
    found: list[Clause] = []
    for clause in clauses:
        is_condition = clause.stance == "condition"
        if is_condition and found and found[-1].stance == "ban" and clause.words[0].lower() == "except":
            words = (*found[-1].words, *clause.words)
            if phrases.ready_for(words):
                found[-1] = replace(found[-1], words=words)
                continue
        if is_condition and catalogue.named_by(" ".join(clause.words), ban=False):
            clause = replace(clause, stance="other")
        found.append(clause)
    return found


def _read(
    clause: Clause, before: Sequence[Clause], after: Sequence[Clause], firm: bool
) -> tuple[list[Found], bool]:
    """Its guards, and whether they cover all of it."""
    if ordered := in_order(clause, [*after[:1], *(c for c in before[-1:] if c.is_label)]):
        return ordered, True
    if clause.stance == "ban":
        read, whole = ([], False) if clause.hedged and not firm else _bans(clause, before, after)
    elif clause.stance in ("want", "other"):
        read, whole = [*filter(None, [demanded(clause, after)])], True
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


def _bans(clause: Clause, before: Sequence[Clause], after: Sequence[Clause]) -> tuple[list[Found], bool]:
    words = phrases.without_harmless_tail(clause.words)
    # "No emoji in commits" is not about replies.
    if "in" in clause.words[len(words) :] and (placed := phrases.ready_for(clause.words)):
        return [placed], True
    verb, rest = split_verb(words)
    spoken, beside = words[: len(words) - len(rest)], False
    if clause.instead_of is not None:
        wanted_verb, wanted = split_verb(clause.instead_of)
        beside = any(command_in(item, sure=True) for item in items_of(wanted)[:1])
        is_plain = beside or (wanted_verb in ("use", "") and all(len(item) == 1 for item in items_of(wanted)))
        if not (verb or is_plain or clause.text.lower().startswith(("never", "no ", "don", "do ", "avoid"))):
            return [], False  # As in "write scripts in Python, not Bash".
        if beside and wanted[0].startswith("-"):
            return [], False  # Which program's option it is goes unsaid.
        if beside and len(rest) == 1 and rest[0] in program(wanted[0]).subcommands and len(wanted) > 1:
            rest = (wanted[0], *rest)
    if verb in ("write", "commit", "delete") and re.fullmatch(
        r"(?:it|them)? ?(?:manually|directly)?", plain(rest)
    ):
        rest = _paths_named(before) or rest
    items = _distributed(items_of(rest))
    beside = beside or (len(items) > 1 and any(command_in(item, sure=False) for item in items))
    read = [
        phrases.banned(item if all(split_verb(item)) else (*spoken, *item), beside_a_program=beside)
        for item in (items if 1 < len(items) <= _MAX_ITEMS else ())
    ]
    whole = phrases.banned((*spoken, *rest), beside_a_program=beside)
    # "Commit or amend" is two things, though the catalogue knows both words for one.
    if whole and not (read and all(read) and _PREPOSITIONS.isdisjoint(plain(rest).split())):
        return [whole], True
    if instances := _instances(rest, after):
        return [*filter(None, (phrases.banned(("run", *item)) for item in instances))], False
    if not read:
        return [], False
    # What is left over at the start or at the end may bear on every item.
    last = plain(items[-1]).split()
    scoped = read[-1] is None and (len(last) > 2 or last[0] == "§" or not _PREPOSITIONS.isdisjoint(last))
    joined = "and" in plain(rest).split() and not all(
        isinstance(item[0], Quoted) or command_in(item, sure=False) for item in items
    )
    if (not verb and read[0] is None) or scoped or joined:
        return ([whole], True) if whole else ([], False)
    return [result for result in read if result], all(read)


def _instances(words: Words, after: Sequence[Clause]) -> list[Words]:
    """The commands in "risky commands such as X or Y", also where they follow in brackets."""
    said = (*words, *(after[0].words if after and after[0].stance in ("other", "reason") else ()))
    head = re.match(
        r"(?:\w+ ){0,2}(?:commands|operations) (?:(?:like|such as|including|e\.g|,) )*(?=\S)", plain(said)
    )
    items = items_of(cut(said, head)[1]) if head else []
    return [item for item in items if command_in(item, sure=False)]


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


def _asked_for(clause: Clause) -> Iterator[str]:
    """The commands that the rule tells the assistant to run."""
    if clause.stance not in ("want", "other") or (clause.stance == "other" and not clause.is_alternative):
        return
    words = phrases.without_harmless_tail(split_verb(clause.words)[1])
    for item in items_of(words):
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
        if not isinstance(word, Quoted) and word.lower() in known()["everyday"].split():
            continue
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
