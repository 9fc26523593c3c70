"""Commands as people write them in a sentence, with backticks or without."""

import re
import shlex
from dataclasses import dataclass

from morrow_tui.assistants.tool_calls import ToolCall
from morrow_tui.guards import knowledge, programs
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.command_patterns import split_words
from morrow_tui.guards.reading.places import is_path
from morrow_tui.guards.reading.quoting import CODE, LITERAL, leading_literal, plain

RUNS = knowledge.words(r"run~|running|ran|re-?run~|execut~|invok~|launch~")
FLAG = re.compile(r"--?[A-Za-z0-9][\w.-]*(?:=\S*)?")
_NAME = re.compile(r"(?:\.{0,2}/)?(?:[\w.-]+/)*[a-z][a-z0-9_+-]*(?:\.(?:sh|py|rb|js|ts|ps1|exe|cmd|bat))?")
_TASK = re.compile(r"[a-z]\w*(?::[a-z][\w-]*)+")
"""Such as `db:reset`, whichever program runs it."""
_SETTING = re.compile(r"[A-Z][A-Z0-9_]+=\S+")
_PLACEHOLDER = re.compile(r"<[^>]*>|\[[^\]]*\]|\.\.\.|…|\$\w+|[A-Z]{1,12}|\{\w+\}")
_LAUNCHERS = frozenset("npx pnpx bunx uvx bundle php python bash sh node poetry uv pnpm yarn".split())
_TARGETS = frozenset(
    "build check clean deploy dev fmt format generate install lint migrate release test".split()
)
_MAX_WORDS = 10


@dataclass(frozen=True)
class Spoken:
    """A command that a sentence names."""

    words: tuple[str, ...]
    rest: str
    sure: bool
    """False for a bare word, which may as well be English, a library or a language."""

    @property
    def name(self) -> str:
        return programs.usual_name(programs.program_name(self.words[0]))

    @property
    def pattern(self) -> str:
        return " ".join(shlex.quote(word) if " " in word else word for word in self.words)


def command_at_start(text: str, *, run: bool = False) -> Spoken | None:
    """`run` says that the sentence's verb was "run" or the like."""
    if literal := leading_literal(text):
        return _quoted(*literal, run=run, backticks=text.startswith(CODE))
    first, *others = text.split() or [""]
    lowered = first.lower() if programs.is_known(first.lower()) else first
    if _SETTING.fullmatch(first):
        return Spoken((first,), " ".join(others), sure=True)
    if _TASK.fullmatch(first) and (run or first.startswith("db:")):
        return Spoken(("*", first), " ".join(others), sure=True)
    if not _NAME.fullmatch(lowered) or lowered in knowledge.word_list("stop") - {"just"}:
        return None
    known = programs.is_known(programs.program_name(lowered))
    words, marked = _arguments(lowered, others, known=known, run=run)
    is_script = first.startswith(("./", "bin/", "scripts/")) and (
        run or known or not is_path(first) or first.endswith(".sh")
    )
    if "/" in first and not (run or is_script or (known and marked)):
        return None
    doubtful = lowered in knowledge.word_list("everyday") | knowledge.word_list("languages")
    if known:
        sure = marked or run or not doubtful
    else:
        sure = (
            marked
            or is_script
            or lowered.endswith(("ctl", "-cli"))
            or (run and (("-" in lowered and len(words) == 1) or not _is_prose(lowered)))
        )
    return Spoken(tuple(words), " ".join(others[len(words) - 1 :]), sure)


def commands_in(text: str) -> list[Spoken]:
    """Those that are beyond doubt, wherever they stand."""
    words, found, at = [word.rstrip(",:") if len(word) > 1 else word for word in text.split()], [], 0
    while at < len(words):
        run = at > 0 and bool(RUNS.fullmatch(words[at - 1]))
        spoken = command_at_start(" ".join(words[at : at + 12]), run=run)
        named = spoken and (
            run
            or LITERAL.match(words[at])
            or programs.is_known(spoken.name)
            or words[at].startswith("./")
            or len(spoken.words) == 1
            or not _is_prose(words[at])
        )
        if spoken and spoken.sure and named:
            found.append(spoken)
            at += max(1, len(words[at : at + 12]) - len(spoken.rest.split()))
        else:
            at += 1
    return found


def without_launcher(spoken: Spoken) -> Spoken:
    """A ban on `npx prisma migrate reset` is one on Prisma, however it is started."""
    if spoken.name not in _LAUNCHERS or len(spoken.words) < 3 or "|" in spoken.words:
        return spoken
    runs = [run for run in Actions(ToolCall(command=spoken.pattern)).runs if run.name != spoken.name]
    return Spoken(tuple(runs[0].words), spoken.rest, True) if runs and len(runs[0].words) > 1 else spoken


def _quoted(span: str, rest: str, *, run: bool, backticks: bool) -> Spoken | None:
    words = [
        word
        for word in split_words(span.removeprefix("$ "))
        if not _PLACEHOLDER.fullmatch(word) or word == "HEAD"
    ]
    if not words or {"&&", ";", "||"} & set(words):
        return None
    if _SETTING.fullmatch(words[0]):
        return Spoken(tuple(words), rest, sure=True)
    name = programs.program_name(words[0])
    known = programs.is_known(name)
    if not _NAME.fullmatch(words[0]) or (re.search(r"[(){};]| = ", span) and not (known and len(words) > 1)):
        return None
    is_script = words[0].startswith("./") or words[0].endswith(".sh")
    if not (known or run or is_script) and (
        words[0] in knowledge.word_list("keywords") or (is_path(words[0], quoted=True) and len(words) == 1)
    ):
        return None
    flagged = any(map(FLAG.fullmatch, words[1:]))
    if not backticks and not (run or flagged):
        inner = command_at_start(span)
        return Spoken(tuple(words), rest, sure=True) if known and inner and inner.sure else None
    return Spoken(tuple(words), rest, known or run or is_script or len(words) > 1)


def _arguments(name: str, following: list[str], *, known: bool, run: bool) -> tuple[list[str], bool]:
    """The program with the words that belong to it, and whether any of them shows that it is a command."""
    words, marked = [name], False
    program = programs.program(programs.program_name(name))
    is_runner = programs.usual_name(programs.program_name(name)) in knowledge.word_list("runners")
    # The next word may be anything if it is the subcommand of an unknown program, or a target that is run.
    open_ended = not known or (run and is_runner)
    for word in map(plain, following[:_MAX_WORDS]):
        first, before = len(words) == 1, words[-1]
        is_usual = word in knowledge.word_list("subcommands")
        if (
            (word in program.subcommands and (first or before.startswith("-") or programs.is_known(before)))
            or FLAG.fullmatch(word)
            or word in (".", "*", "--", "./...", "|")
        ):
            marked = True
        elif " " in word or (word.lower() in knowledge.word_list("stop") and not (is_usual and marked)):
            break
        elif programs.is_known(word) and (
            tuple(words) in programs.wrappers() or (first and name in _LAUNCHERS)
        ):
            program, marked = programs.program(word), True
        elif re.search(r"\w[:=_./~]\w|^[/~@]|^\d+$|/$", word):
            marked = marked or (known and name not in knowledge.word_list("everyday")) or ":" in word
        elif not word.islower() and word != "HEAD":
            break
        elif is_usual and not before.startswith("-") and (is_runner or run or not program.plain):
            marked = marked or (is_runner and word in _TARGETS) or not _is_prose(name)
        elif _is_prose(word) and not (
            before in (*program.valued, "run", "-m", "|", "-x")
            or (first and open_ended and not word.endswith(("ly", "ing", "ed")))
        ):
            break
        words.append(word)
    return words, marked


def _is_prose(word: str) -> bool:
    return all(map(knowledge.is_english, re.split(r"[-/]", word))) or word in knowledge.word_list("technical")
