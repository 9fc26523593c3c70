"""Bans on commands: by name, by flag, or by a plain-English name for what they do."""

import re
from collections.abc import Sequence
from dataclasses import replace

from morrow_tui.domain import Guard
from morrow_tui.guards import knowledge, programs
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.expressions import alternatives
from morrow_tui.guards.reading.commands import FLAG, Spoken, without_launcher
from morrow_tui.guards.reading.context import Context
from morrow_tui.guards.reading.quoting import plain

_BRANCH = re.compile(
    r"(?:(?:straight|directly|anything|changes|code) )*(?P<on>(?:to|on|onto|into|against|from) )?"
    r"(?:the )?(?:origin[ /])?"
    r"(?P<names>(?:main|master|trunk|develop|dev|staging|production|prod|release[\w/*-]*)"
    r"(?:(?:/|,? or |,? and |, )(?:main|master|trunk|develop|dev|staging|production|prod"
    r"|release[\w/*-]*))*)(?: branch(?:es)?)?(?!\S)",
    re.IGNORECASE,
)
_STAGE = re.compile(
    r"(?:anything )?(?:on|in|against|to|into|at|for|from) (?:the |our |my |a )?(prod|staging|live)\w*"
    r"(?: (?:cluster|database|db|server|environment|env|namespace|context|account|box|host|machine|workspace)s?)?",
    re.IGNORECASE,
)
_WITH_FLAG = re.compile(r"(?:with|using) (?:the |a )?(-\S+)(?: (?:flag|option))?")
_PIPE = re.compile(
    r"(?i)pip(?:e|es|ing) (?P<source>(?:\S+ ){0,4}?)(?:(?:in)?to|through) (?P<sinks>\w+(?:(?:,? or |, |/)\w+)*)"
)
# Spellings that a ban on the first is plainly meant to cover.
_SPELLINGS = {
    "git add .": ("git add .", "git add --all"),
    "git add -A": ("git add --all", "git add ."),
    "git add --all": ("git add --all", "git add ."),
    "git add *": ("git add [*]",),
    # Not the `"$(cat <<EOF` in which agents pass a commit message.
    "cat": ("cat ?*", "cat >"),
}
_FLAG_HOMES = {"--force-with-lease": "git push", "--amend": "git commit", "--hard": "git reset"}


def action_ban(text: str) -> tuple[Derived, str] | None:
    if not (found := knowledge.longest_at_start("actions", text)):
        return None
    action, rest = found
    derived, rest = narrowed(
        Derived(Guard("command", "deny", action.patterns, action.unless), action.stops, action.passes), rest
    )
    if len(",".join(derived.guard.patterns)) > 60 or any("{" in pattern for pattern in action.patterns):
        words = text.removesuffix(rest).strip()
        derived = replace(
            derived,
            guard=replace(
                derived.guard, label=action.name if words == text.removesuffix(found[1]).strip() else words
            ),
        )
    return derived, knowledge.words(action.takes).sub("", rest) if action.takes else rest


def command_ban(spoken: Spoken, context: Context) -> tuple[Derived, str]:
    if not any(other.words[-len(spoken.words) + 1 :] == spoken.words[1:] for other in context.wanted):
        spoken = without_launcher(spoken)
    pattern = spoken.pattern
    patterns = _SPELLINGS.get(pattern, (pattern,))
    if context.about_reading and pattern in ("cat", "head", "tail"):
        patterns = (f"{pattern} ?*",)  # At the end of a pipe, it reads no file.
    return narrowed(Derived(Guard("command", "deny", patterns)), plain(spoken.rest))


def pipe_ban(text: str) -> tuple[Derived, str] | None:
    """For "pipe test output through tail or head"."""
    pipe = _PIPE.match(plain(text))
    sinks = re.split(r",? or |, |/", pipe["sinks"]) if pipe else []
    if not pipe or not all(map(programs.is_known, sinks)) or action_ban(plain(text)):
        return None
    source = re.sub(r"\b(?:the|any\w*|commands?|outputs?|of|things|stuff)\b", "", pipe["source"]).strip()
    sources: Sequence[str] = (source or "*",)
    if source in ("test", "tests"):
        sources = knowledge.concept("actions", "running tests").patterns
    elif source in ("build", "builds"):
        sources = knowledge.concept("actions", "building").patterns
    elif source and not programs.is_known(source.split()[0]):
        return None
    patterns = tuple(f"{each} | {sink}" for each in sources for sink in sinks)
    guard = Guard("command", "deny", patterns, label=pipe[0] if len(sources) > 1 else "")
    return Derived(guard), plain(text)[pipe.end() :].strip()


def step_ban(text: str) -> tuple[Derived, str] | None:
    """In "build with --release", the verb is the subcommand of whichever program."""
    step, _, rest = plain(text).partition(" ")
    if step in knowledge.word_list("subcommands") - {"run"} and _WITH_FLAG.match(rest):
        return narrowed(Derived(Guard("command", "deny", (f"* {step}",))), rest)
    return None


def flag_ban(
    text: str, known: Sequence[Spoken], wanted_flags: Sequence[str], around: str
) -> tuple[Derived, str] | None:
    """A flag alone belongs to a command that the correction names elsewhere, or else to any."""
    words = plain(text).split()
    flags = [word for at, word in enumerate(words) if all(map(FLAG.fullmatch, words[: at + 1]))]
    if not flags:
        return None
    rest = re.sub(r"^(?:flags?|options?)\b", "", " ".join(words[len(flags) :])).strip()
    homes = [_FLAG_HOMES[flag] for flag in (*flags, *wanted_flags) if flag in _FLAG_HOMES]
    homes += [" ".join(w for w in spoken.words[:2] if not w.startswith("-")) for spoken in known]
    homes += [action.patterns[0] for action in knowledge.concepts("actions") if action.says.search(around)]
    if place := re.fullmatch(r"(?:to|with|on|for|in|when) (?:an? |the |your |any )?(.+)", rest):
        action = knowledge.longest_at_start("actions", place[1])
        if action or (known and place[1].startswith(known[0].words[0])):
            homes, rest = [*action[0].patterns[:1]] if action else homes, ""
    if not homes and len(flags[0]) < 4:
        return None
    pattern = " ".join([homes[0] if homes else "*", *flags])
    return narrowed(Derived(Guard("command", "deny", (pattern,))), rest)


def subcommand_ban(text: str, others: Sequence[Spoken]) -> Spoken | None:
    """In "git switch, not checkout", the second is a subcommand of the first's program."""
    words = plain(text).split()
    is_action = bool(words) and "-" in words[0] and knowledge.longest_at_start("actions", words[0])
    for other in others if words and not is_action else ():
        known = programs.program(other.name).subcommands
        siblings = (
            len(other.words) > 1
            and not programs.is_known(words[0])
            and not words[0].startswith(other.words[0])
            and not FLAG.fullmatch(other.words[1])
        )
        if words[0] in known or (
            siblings
            and len(words) == 1
            and words[0].islower()
            and words[0] in knowledge.word_list("subcommands")
        ):
            own = [word for word in other.words if not FLAG.fullmatch(word)]
            stem = (
                own[:1]
                if words[0] in known
                and not (len(own) > 2 and own[1] in ("compose", "migrate", "pr", "stash"))
                else own[:-1]
            )
            flags = [word for word in words[1:] if FLAG.fullmatch(word)]
            rest = " ".join(word for word in words[1:] if word not in flags)
            return Spoken((*stem, words[0], *flags), rest, sure=True)
    return None


def narrowed(derived: Derived, rest: str) -> tuple[Derived, str]:
    """Takes in "with --force", "with npm", "to main" and "on prod", which a pattern can express."""
    patterns = derived.guard.patterns
    if flag := _WITH_FLAG.match(rest):
        patterns, rest = tuple(f"{pattern} {flag[1]}" for pattern in patterns), rest[flag.end() :].strip()
        patterns = _SPELLINGS.get(patterns[0], patterns)
    tool = re.match(r"(?:with|using|via|through) (\S+)", rest)
    if tool and (
        own := tuple(p for choice in patterns for p in alternatives(choice) if p.split()[0] == tool[1])
    ):
        patterns, rest = own, rest[tool.end() :].strip()
    if (
        patterns[0].startswith("git ")
        and (branch := _BRANCH.match(rest))
        and (branch["on"] or "merge" not in patterns[0])
    ):
        names = re.split(r",? or |,? and |, |(?<!release)/", branch["names"].lower())
        names = ["release*" if name.startswith("release") else name for name in names]
        choice = names[0] if len(names) == 1 else f"{{{','.join(names)}}}"
        on_git = [pattern for pattern in patterns if pattern.startswith("git ")]
        patterns = tuple(
            f"{p} {choice}" if p.startswith("git push") else f"{p} branch={choice}" for p in on_git
        )
        rest = rest[branch.end() :]
    elif stage := _STAGE.match(rest):
        named = f" =~ (?i)(?:\\b|_){stage[1].lower()}(?:uction)?(?:\\b|_)"
        patterns, rest = tuple(pattern + named for pattern in patterns), rest[stage.end() :]
    if patterns == derived.guard.patterns:
        return derived, rest
    return Derived(replace(derived.guard, patterns=patterns)), rest.strip()
