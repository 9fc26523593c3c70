"""Guards from a rule's own words, with no model: only what cannot be misread, and the catalogue."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from morrow_tui.domain import Guard, GuardExample, reminders
from morrow_tui.guards import catalogue, phrases
from morrow_tui.guards.cases import GuardTrial
from morrow_tui.guards.clauses import (
    NARROWING,
    PREPOSITIONS,
    Clause,
    Quoted,
    Words,
    clauses_of,
    cut,
    plain,
    spelt,
)
from morrow_tui.guards.command_patterns import split_words
from morrow_tui.guards.demands import demanded, names_an_occasion, ready_demand
from morrow_tui.guards.expressions import compiled, literal
from morrow_tui.guards.ordering import in_order
from morrow_tui.guards.phrases import Found, command_in, items_of, known, sample_of, split_verb
from morrow_tui.guards.programs import program

_MAX_ITEMS = 40
_THOSE = re.compile(r"(?:it|them|these|th(?:is|ese) files?)? ?(?:manually|directly)?")
_SUCH_AS = re.compile(r"(?:^| )(?:, )?(?:like|such as|including|especially|e\.g)(?: ,)? ")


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
    permitted = [command_in(c.words, sure=True) for c in clauses if c.stance == "permit" and c.words]
    asks = any(clause.stance == "permit" and clause.asks for clause in clauses)
    # An exception that cannot be read may be to any of the bans.
    doubtful = any(clause.makes_an_exception for clause in clauses) or not all(permitted)
    ordered = {} if doubtful else in_order(rule)
    results = [result for read, _ in ordered.values() for result in read]
    unread: list[Clause] = []
    for at, clause in enumerate(clauses):
        read, whole = ([], False) if doubtful else _read(clause, clauses[:at], clauses[at + 1 :], firm)
        may_be_allowed = clause.stance == "ban" and any(other.hints_at_an_exception for other in clauses)
        results += [phrases.with_effect(found, asks=asks or clause.asks or may_be_allowed) for found in read]
        whole = whole or ordered.get(clause.sentence, ([], False))[1]
        is_alternative = clause.stance in ("want", "other") and _is_an_alternative(clause, clauses)
        if not (whole or is_alternative or clause.is_description or clause.stance in ("reason", "permit")):
            unread.append(clause)
    results = [_sparing(result, [*asked_for, *permitted], clauses) for result in dict.fromkeys(results)]
    guards = _merged([guard for result in results for guard in result.guards])
    cases = tuple(dict.fromkeys((*cases_of(results), *wanted_by(rule))))
    unenforced = "; ".join(dict.fromkeys(clause.with_its_condition for clause in unread))
    about_replies = bool(guards) and all(guard.kind == "reply" for guard in guards)
    every_reply = about_replies and not unread and not any(names_an_occasion(clause) for clause in clauses)
    holds = _holds([c for c in unread if c.stance != "other" or not c.sentence] if guards else clauses)
    return LiteralReading((*guards, *holds), cases, unenforced if guards else "", every_reply)


def wanted_by(rule: str) -> list[GuardExample]:
    """The calls that a rule asks for."""
    samples = [sample_of(command) for clause in clauses_of(rule) for command in _asked_for(clause)]
    return [GuardExample("command", sample, False, source=phrases.SOURCE, wanted=True) for sample in samples]


def _without_known_conditions(clauses: Sequence[Clause]) -> list[Clause]:
    """The catalogue may account for an exception too, or know "only edit the files that I name" for a demand."""
    found: list[Clause] = []
    for clause in clauses:
        is_condition = clause.stance == "condition"
        if is_condition and found and found[-1].stance == "ban" and clause.words[0].lower() == "except":
            words = (*found[-1].words, *clause.words)
            if phrases.ready_for(words) or phrases.scope_in(clause.words):
                found[-1] = replace(found[-1], words=words)
                continue
        if is_condition and catalogue.named_by(" ".join(clause.words), ban=False):
            clause = replace(clause, stance="other")
        found.append(clause)
    return found


def _read(clause: Clause, before: list[Clause], after: list[Clause], firm: bool) -> tuple[list[Found], bool]:
    """Its guards, and whether they cover all of it."""
    label = before[-1].words if before and before[-1].is_label else ()
    is_ban = clause.stance == "ban" and (firm or not clause.hedged)
    occasion = (clause.condition or label) if is_ban or clause.stance in ("want", "other") else ()
    if occasion and (placed := (phrases.ready_for if is_ban else ready_demand)((*clause.words, *occasion))):
        return [placed], True
    if is_ban:
        read, whole = _bans(clause, before, after)
    elif clause.stance in ("want", "other"):
        read, whole = demanded(clause, label, beside_a_ban=any(c.stance == "ban" for c in (*before, *after)))
    else:
        return [], False
    trailing = [c.words for c in after if c.stance == "condition" and c.sentence == clause.sentence]
    for limit in filter(None, (clause.condition, *trailing)):
        read = _limited(read, limit, is_doubtful=plain(limit[:1]) == "for" and limit in trailing)
    # A label such as "Frontend:" may limit what follows it. One such as "Git:", or an echo of the rule, cannot.
    subjects = " ".join([known()["subjects"], clause.text, *(g.label for r in read for g in r.guards)])
    if not catalogue.telling(" ".join(label)) <= catalogue.telling(subjects):
        read = _limited(read, ("in", *label), is_doubtful=True)
    return read, whole and bool(read)


def _limited(read: list[Found], limit: Words, *, is_doubtful: bool) -> list[Found]:
    """What is left of guards under a condition. Where it may be none, they ask."""
    scope, left = phrases.scope_in(limit), []
    for result in read:
        # A head can tell whether a prompt is such an occasion. Nothing can tell that of a call.
        if all(guard.kind == "reply" for guard in result.guards) or not phrases.without_harmless_tail(limit):
            left.append(result)
        elif scope and (scoped := phrases.within(result, scope, spelt(limit))):
            left.append(scoped)
        elif is_doubtful:
            left.append(phrases.with_effect(result, asks=True))
    return left


def _bans(clause: Clause, before: Sequence[Clause], after: Sequence[Clause]) -> tuple[list[Found], bool]:
    words = phrases.without_harmless_tail(clause.words)
    # "No emoji in commits" is not about replies.
    if words != clause.words and (placed := phrases.ready_for(clause.words)):
        return [placed], True
    verb, rest = split_verb(words)
    spoken, beside, is_sure = words[: len(words) - len(rest)], False, True
    if clause.instead_of is not None:
        wanted_verb, wanted = split_verb(phrases.without_harmless_tail(clause.instead_of))
        beside = any(command_in(item, sure=True) for item in items_of(wanted)[:1])
        is_plain = wanted_verb in ("use", "") and all(len(item) == 1 for item in items_of(wanted))
        if not (wanted_verb or beside or phrases.ready_for(words) or _are_unmistakable(rest)):
            is_plain = False  # As in "(`total`, not `tot`)", which only gives an example.
        if not (
            verb
            or beside
            or is_plain
            or re.match("(?i)(?:and |but )?(?:never|no |don|do |avoid)", clause.text)
        ):
            # As in "write scripts in Python, not Bash".
            limits = PREPOSITIONS.intersection(plain(wanted).split())
            is_sure, is_clear = not limits, phrases.ready_for(words) or _are_unmistakable(rest)
            if wanted_verb != "use" or limits - {"for", "to", "from", "with"} or not is_clear:
                return [], False
        if beside and wanted[0].startswith("-"):
            return [], False  # Which program's option it is goes unsaid.
        if beside and len(rest) == 1 and rest[0] in program(wanted[0]).subcommands and len(wanted) > 1:
            rest = (wanted[0], *rest)
    if verb in ("write", "commit", "delete") and _THOSE.fullmatch(plain(rest)):
        rest = _paths_named(before) or rest
    read, whole = _with_a_tail(spoken, rest, beside) or _listed(spoken, rest, beside)
    instances = _instances(spoken, rest, [c for c in after[:1] if c.sentence == clause.sentence])
    if _SUCH_AS.search(plain(rest)) and not phrases.ready_for(words):
        read, whole = instances, False
    elif not (whole and any(guard.kind == "command" for result in read for guard in result.guards)):
        read = [*read, *instances]
    return [phrases.with_effect(result, asks=not is_sure) for result in read], whole


def _with_a_tail(spoken: Words, rest: Words, beside: bool) -> tuple[list[Found], bool] | None:
    """A ban that ends with where it holds, or with a purpose. There may be other purposes, so that one asks."""
    if phrases.banned((*spoken, *rest), beside_a_program=beside) and not re.search(
        r" (?:in production|outside)\b", plain(rest)
    ):
        return None
    verb = split_verb(spoken)[0]
    for at, word in enumerate(plain(rest).split()[1:_MAX_ITEMS], 1):
        head, tail = rest[:at], rest[at:]
        tail = ("in", *tail[1:]) if (verb, word) == ("add", "to") else tail
        if verb in ("", "use", "add") and phrases.scope_in(tail):
            read, whole = _listed(spoken, head, beside)
            if read:
                scoped = _limited(read, tail, is_doubtful=False)
                return scoped, whole and len(scoped) == len(read)
        is_a_purpose = word in ("to", "for") and NARROWING.isdisjoint(plain(tail).split())
        if verb in ("", "use", "run") and is_a_purpose and _are_unmistakable(head):
            return _limited(_listed(spoken, head, beside)[0], tail, is_doubtful=True), False
    return None


def _are_unmistakable(words: Words) -> bool:
    """Each item quotes a command, or code that is no everyday word."""
    quoted = [[word for word in item if isinstance(word, Quoted)] for item in items_of(words)]
    return all(
        q and (command_in((q[0],), sure=False) or not re.fullmatch("[A-Z]?[a-z]+", q[0])) for q in quoted
    )


def _listed(spoken: Words, rest: Words, beside: bool) -> tuple[list[Found], bool]:
    """A ban on one thing or on several."""
    items = _distributed(items_of(rest))
    if spoken and plain(rest[:1]) in ("or", ","):
        items, spoken, rest = [spoken, *items], (), (*spoken, *rest)
        target = items[-1][1:] if len(items[-1]) == 2 else split_verb(items[-1])[1]
        if len(target) == 1 or phrases.paths_in(
            target, sure=False
        ):  # In "edit or delete X" both verbs have that object.
            items = [(*item, *target) if len(item) == 1 else item for item in items]
    beside = beside or (len(items) > 1 and any(command_in(item, sure=False) for item in items))
    read = [
        phrases.banned(item if all(split_verb(item)) else (*spoken, *item), beside_a_program=beside)
        for item in (items if 1 < len(items) <= _MAX_ITEMS else ())
    ]
    whole = phrases.banned((*spoken, *rest), beside_a_program=beside)
    # "Commit or amend" is two things, though the catalogue knows both words for one.
    if whole and not (read and all(read) and PREPOSITIONS.isdisjoint(plain(rest).split())):
        return [whole], True
    if not read:
        return [], False
    # What is left over at the start or at the end may bear on every item.
    last = plain(items[-1]).split()
    is_long = len(last) > 2 + ("," in rest) and not ("," in rest and "§" in plain(items[0]))
    may_limit = is_long or last[0] == "§" or not PREPOSITIONS.isdisjoint({*last} - {"that"})
    is_a_pair = "and" in plain(rest).split() and "," not in rest
    joined = is_a_pair and not all("§" in plain(item) or command_in(item, sure=False) for item in items)
    # In "print or copy X", "print" is a verb, and no function.
    joined |= (
        not spoken
        and plain(items[0]).isalpha()
        and bool(read[0] and read[0].guards[0].kind == "text" and last[1:])
    )
    if (not spoken and read[0] is None) or (may_limit and read[-1] is None) or joined:
        return [], False
    return [result for result in read if result], all(read)


def _instances(spoken: Words, rest: Words, after: Sequence[Clause]) -> list[Found]:
    """The X and Y in "risky commands such as X or Y", or in brackets after "generated files"."""
    such_as = _SUCH_AS.search(plain(rest))
    kind, named = cut(rest, such_as) if such_as else (rest, ())
    if not such_as and after and after[0].stance in ("other", "reason") and plain(rest).endswith("s"):
        such_as = _SUCH_AS.match(plain(after[0].words))
        named = cut(after[0].words, such_as)[1] if such_as else after[0].words
    if (PREPOSITIONS - {"that"}) & {*plain((*kind, *named)).split()}:
        return []
    verb, items = (
        split_verb(spoken)[0],
        [(*spoken, *item) for item in items_of(named) if _are_unmistakable(item)],
    )
    if re.fullmatch(r"(?:\S+ ){0,2}(?:commands|operations)", plain(kind)):
        items = [("run", *item) for item in items_of(named) if command_in(item, sure=False)]
    elif not (verb and named) or (verb in ("use", "add", "run") and not such_as):
        return []
    return [*filter(None, map(phrases.banned, items)), *filter(None, [phrases.ready_for((*spoken, *kind))])]


def _distributed(items: list[Words]) -> list[Words]:
    """ "No emoji in code or commits" is not about commits as such."""
    for at, item in enumerate(items[:-1]):
        places = [place for place, word in enumerate(plain(item).split()) if word in PREPOSITIONS]
        if places:
            head, later = item[: places[-1] + 1], items[at + 1 :]
            return items[: at + 1] + [i if split_verb(i)[0] and len(i) > 1 else (*head, *i) for i in later]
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
    if clause.stance in ("want", "other") and (named := phrases.used_with(clause.words)):
        yield named
    if clause.stance not in ("want", "other") or (clause.stance == "other" and not clause.is_alternative):
        return
    words = phrases.without_harmless_tail(split_verb(clause.words)[1])
    for item in items_of(words):
        end = next((at for at, word in enumerate(plain(item).split()) if word in PREPOSITIONS), len(item))
        if command := command_in(item[:end], sure=True):
            yield command


def _is_an_alternative(clause: Clause, clauses: Sequence[Clause]) -> bool:
    """What to do in place of a ban needs no guard of its own, and nor does a heading or the reason for a ban."""
    if clause.is_label or clause.is_alternative or plain(clause.words) == "§":
        return True
    is_unlimited = PREPOSITIONS.isdisjoint(plain(phrases.without_harmless_tail(clause.words)).split())
    return clause.stance == "want" and is_unlimited and any(other.stance == "ban" for other in clauses)


def _sparing(result: Found, commands: Sequence[str], clauses: Sequence[Clause]) -> Found:
    """What the rule itself asks for or permits is never stopped, as `uv run pytest` is not in a ban on `pytest`."""
    guards, cases = [], result.cases
    for guard in result.guards:
        if guard.kind == "command" and not guard.check.count("due("):
            trial = GuardTrial.of([guard])
            others = [command for command in commands if command not in guard.patterns]
            spared = [c for c in others if trial.hits(GuardExample("command", sample_of(c), True))]
            launchers = [" ".join(c.split()[:2]) for c in spared if c.split()[1:2] in (["run"], ["exec"])]
            guard = replace(guard, unless=tuple(dict.fromkeys((*guard.unless, *(launchers or spared)))))
        if guard.kind == "text" and guard.label.startswith("adding "):
            wanted = [w for c in clauses if c.stance == "want" for w in c.words if isinstance(w, Quoted)]
            longer = [w for w in wanted if w not in guard.label and compiled(guard.patterns[0]).search(w)]
            guard = replace(guard, unless=(*guard.unless, *(literal(w.removesuffix(")")) for w in longer)))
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
    words = tuple(word for c in clauses if c.stance != "reason" for word in (*c.condition, *c.words))
    globs = [phrases.paths_in((word,), sure=False) for word in words if isinstance(word, Quoted)]
    commands = [_command_at(words[at : at + 2]) for at in range(len(words))]
    commands += [command for command, form in known()["occasions"].items() if re.search(form, spelt(words))]
    # To run the tests is not to edit them.
    kinds = phrases.kinds_of_file(re.sub(r"(?i)\b(?:run\w* (?:\S+ ){0,3}test\w*|tested)", "", spelt(words)))
    if kinds and not any((*globs, *commands)):
        globs = kinds[0]
    return reminders(*([*dict.fromkeys(filter(None, found))] for found in (globs, commands)), hold=True)


def _command_at(words: Words) -> str:
    """The program that they begin with, and what it is told to do."""
    is_quoted = isinstance(words[0], Quoted)
    name, *rest = split_words(command_in(words, sure=False) or command_in(words[:1], sure=False)) or ["*"]
    # Git as a whole is too wide, and the name of a language or a product is not about running it.
    is_a_subject = not rest and (name == "git" or phrases.kinds_of_file(words[0]) or words[0].istitle())
    if name == "*" or is_a_subject or (not is_quoted and name in phrases.listed("everyday")):
        return ""
    most = (
        2
        if rest[:1] in (["run"], ["exec"], ["artisan"])
        else int(is_quoted or bool(program(name).subcommands))
    )
    return " ".join([name, *takewhile(lambda word: word[:1] != "-", rest[:most])])
