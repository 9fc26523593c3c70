"""What a rule is about, as the calls before which the model should have read it."""

import re
from collections.abc import Iterator, Sequence

from morrow_tui.domain import Effect, Guard
from morrow_tui.guards import knowledge, programs
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.expressions import alternatives
from morrow_tui.guards.reading.clauses import Clause
from morrow_tui.guards.reading.commands import FLAG, Spoken, commands_in, without_launcher
from morrow_tui.guards.reading.places import places_in
from morrow_tui.guards.reading.quoting import LITERAL, plain

_OCCASION = re.compile(
    r"\b(?:before|after|when(?:ever)?|(?:every|each|any) time|prior to)\s+[^,]+", re.IGNORECASE
)
_CHANGES = knowledge.words(r"edit~|chang~|touch~|modif\w+|writ~|add~")


def subjects_of(clauses: Sequence[Clause]) -> list[Derived]:
    """If the rule names its occasion ("before committing"), that holds the call, and all else only reminds."""
    said = [clause for clause in clauses if clause.stance != "aside"] or clauses
    text = " , ".join(f"{clause.text} {clause.condition}".strip() for clause in said)
    occasion = " , ".join(_OCCASION.findall(text))
    if main := _guards(occasion, "hold"):
        return main + _guards(_OCCASION.sub("", text), "remind")
    if (
        re.search(r"\bafter\b", occasion, re.IGNORECASE)
        and _CHANGES.search(occasion)
        and (others := _guards(text, "hold"))
    ):
        return [
            *others,
            Derived(Guard("write", "remind", knowledge.concept("files", "code").files)),
        ]
    return _guards(text, "hold")


def neighbours_of(bans: Sequence[Guard], wanted: Sequence[Spoken]) -> Iterator[Guard]:
    """Calls that are a step away from a ban, so that the rule may come before the attempt."""
    commands = [" ".join(command.words[: 2 if command.name == "git" else 1]) for command in wanted]
    for ban in bans:
        if ban.kind == "command":
            words = [each.split() for pattern in ban.patterns[:2] for each in alternatives(pattern)[:3]]
            words = [each for each in words if not ban.label or each[0] == "git"]
            starts = [" ".join(each[: 2 if each[0] == "git" else 1]) for each in words if each[0].isalpha()]
            commands += [start for start in starts if start not in ban.patterns]
        elif ban.kind == "text" and (files := tuple(glob for glob in ban.files if not glob.startswith("!"))):
            yield Guard("write", "remind", files)
    if commands:
        yield Guard("command", "remind", tuple(dict.fromkeys(commands)))


def _guards(text: str, effect: Effect) -> list[Derived]:
    spoken = commands_in(text)
    prose = LITERAL.sub(" ", text)
    for command in spoken:
        # The `go` of `go vet` and the `test` of `make test` are not about files.
        prose = prose.replace(command.pattern, " ") if len(command.words) > 1 else prose
    topics = {topic.name: topic for topic in knowledge.concepts("topics") if topic.says.search(prose)}
    scripts = {word for command in spoken for word in command.words}
    places = [
        p
        for p in places_in(text)
        if (p.kind or not any(p.globs[0].endswith(s.removeprefix("./")) for s in scripts))
        and p.kind not in ("code", "tests")
    ]
    places = [p for p in places if not p.kind or knowledge.concept("files", p.kind).says.search(prose)]
    if "running tests" in topics and not re.search(r"\b(?:writ|add|nam)\w+", prose):
        topics.pop("writing tests", None)
    if any(
        command.name in ("pytest", "rspec", "jest", "vitest", "phpunit") for command in spoken
    ) and not re.search(r"\brun", prose):
        topics["writing tests"] = knowledge.concept("topics", "writing tests")
    commands = [pattern for topic in topics.values() for pattern in topic.patterns]
    commands += [pattern for command in spoken for pattern in _occasions(command)]
    named = {p.kind or p.globs[0].removeprefix("**/"): p.globs for p in places}
    if "writing tests" in topics or "branches" in topics:
        # "Go tests" are not all Go files, and `feat/` in a rule on branches is no folder.
        named = {
            name: globs
            for name, globs in named.items()
            if not globs[0].startswith("*.") and "branches" not in topics
        }
    about_messages = {"commits", "pull requests"} & set(topics)
    specific = {name: topic.files for name, topic in topics.items() if topic.files and name != "code"}
    named |= {
        name.removeprefix("writing ").removesuffix(" idioms"): files for name, files in specific.items()
    }
    if not named and not about_messages and ("code" in topics or _names_code(text, spoken)):
        named = {"source": knowledge.concept("files", "code").files}
    found = [Derived(Guard("command", effect, tuple(dict.fromkeys(commands))))] if commands else []
    if globs := tuple(dict.fromkeys(glob for files in named.values() for glob in files)):
        found.append(Derived(Guard("write", effect, globs)))
    return found


def _occasions(spoken: Spoken) -> list[str]:
    """The command without its options, the program that it starts, and other programs for the same job."""
    words = [word for word in spoken.words if not FLAG.fullmatch(word)]
    known = programs.program(spoken.name)
    found = [" ".join(words[: 1 if known.plain and spoken.name not in knowledge.word_list("runners") else 2])]
    names = [spoken.name]
    if len(words) > 2 and tuple(words[:2]) in programs.wrappers():
        found, names = [words[2]], [words[2]]
    elif (inner := without_launcher(spoken)) != spoken:
        found, names = [" ".join(inner.words[:2])], [inner.name]
    rivals = [
        rival
        for family in knowledge.families()
        if names[0] in family
        for rival in family
        if rival != names[0]
    ]
    is_choice = len(words) == 1 or words[1] in ("add", "install", "run")
    # A rule about Git as a whole would hold the first `git status`.
    return [pattern for pattern in found if pattern != "git"] + (rivals if is_choice else [])


def _names_code(text: str, spoken: Sequence[Spoken]) -> bool:
    words = [word for word in plain(text).split() if not any(word in command.words for command in spoken)]
    libraries = knowledge.word_list("libraries")
    return any(
        re.search(r"\w\(.*\)|\w\.\w+\(|[a-z]_[a-z]|::", word)
        or (word in libraries and not knowledge.is_english(word))
        for word in words
    )
