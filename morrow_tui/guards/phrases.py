"""The commands, paths and code that a clause names, and the guard that a ban on each calls for.

Only what is quoted or known counts. A function here returns None as soon as a word is left over.
"""

import re
import shlex
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any, Literal

from morrow_tui.domain import Guard, GuardExample, GuardKind
from morrow_tui.guards import catalogue
from morrow_tui.guards.cases import case_from, is_path
from morrow_tui.guards.clauses import Quoted, Words, plain
from morrow_tui.guards.command_patterns import split_words
from morrow_tui.guards.expressions import alternatives, literal
from morrow_tui.guards.programs import is_known, program, program_name
from morrow_tui.language.terms import stem, stems

SOURCE = "derived"
NOT_PROSE = ("!*.{md,mdx,rst,txt,adoc}",)
Verb = Literal["", "run", "use", "write", "create", "delete", "read", "commit", "add", "say"]
_VERBS: dict[Verb, str] = {
    "run": "run execute invoke type",
    "use": "use call do pass prefer stick import",
    "write": "edit modify change touch update alter overwrite hand-edit",
    "create": "create",
    "delete": "delete remove",
    "read": "read open cat view",
    "commit": "commit stage",
    "add": "add write introduce leave put include",
    "say": "say",
}
_VERB_OF = {stem(word): verb for verb, words in _VERBS.items() for word in words.split()}
_BEFORE = frozenset(
    "the a an any my our new raw bare plain direct directly manually ever anything everything file "
    "files in under inside "
    "to command commands word words phrase".split()
)
_AFTER = frozenset(
    "command commands flag option file files folder directory dir call calls statement statements "
    "function method keyword "
    "macro package library tool type types comment comments cli directly manually yourself ever "
    "again anymore anywhere here "
    "anything please instead locally".split()
)
_HARMLESS_TAIL = re.compile(
    r"(?: (?:by hand|at all|on your own|(?:under|in|for) any (?:circumstances?|reason|case|form)"
    r"|no matter what|to any (?:branch|remote)"
    r"|(?:in|on|for) (?:this|the|our|my) (?:repo|repository|project|codebase|laptop|machine|computer)"
    r"|in (?:the )?(?:code|commits)))+$"
)
_CODE = re.compile(r"[@#.]?[A-Za-z_][\w.:!-]*(?:\(\))?")
_FILE_ENDING = re.compile(
    r"\.(?:jsonc?|ya?ml|toml|lock|md|txt|xml|ini|cfg|conf|env|sql|csv|sum|mod|props|gradle|tf\w*|pem|key|db|[cm]?[jt]sx?|py|rb|go|rs|"
    r"java|kt|cs|php|swift|[ch](?:pp)?|s?css|html|sh|proto|exe)$"
)


@dataclass(frozen=True)
class Found:
    """Guards, with cases for both of their sides."""

    guards: tuple[Guard, ...]
    cases: tuple[GuardExample, ...]


@cache
def known() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("terms.toml").read_text("utf-8"))


def found(guard: Guard, stop: list[str | list[str]], allow: list[str | list[str]]) -> Found:
    cases = [
        case_from([case] if isinstance(case, str) else case, positive=positive, source=SOURCE)
        for positive, side in ((True, stop), (False, allow))
        for case in side
    ]
    return Found((guard,), tuple(cases))


def from_catalogue(key: str) -> Found | None:
    ready = catalogue.catalogue().get(key)
    return Found(ready.guards, tuple(ready.cases)) if ready else None


def split_verb(words: Words) -> tuple[Verb, Words]:
    at = next(
        (at for at, word in enumerate(words) if word.lower() not in ("manually", "directly", "ever")),
        len(words),
    )
    if (
        at == len(words)
        or isinstance(words[at], Quoted)
        or (words[at].lower().endswith("s") and words[at].lower() not in ("uses", "pass"))
    ):
        return "", words
    verb = _VERB_OF.get(stem(words[at]), "")
    return verb, words[at + 1 :] if verb else words


def items_of(words: Words) -> list[Words]:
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


def without_harmless_tail(words: Words) -> Words:
    tail = _HARMLESS_TAIL.search(f" {plain(words)}")
    return words[: len(tail.string[: tail.start()].split())] if tail else words


def banned(item: Words, *, beside_a_program: bool = False) -> Found | None:
    """For one item of a ban, with its verb. `beside_a_program` says that the rule names one to use in its place."""
    verb, words = split_verb(item)
    ready = ready_for(item)
    if verb in ("", "run", "use") and not (ready and "§" not in plain(words)):
        # The catalogue knows what else bare words may stand for. Quoted words stand as they are.
        is_a_tool = verb == "use" and bool(words) and bool(_purposes(words[0]))
        if spared := _without_an_option(words):
            return spared
        if command := command_in(
            words, sure=verb == "run" or beside_a_program or is_a_tool, runs=verb == "run"
        ):
            return _command_ban(command, for_a_purpose=len(_trimmed(words)) > 1)
    return ready or _on_a_branch(verb, words) or _with_a_program(verb, words) or _about_one_thing(verb, words)


def ready_for(item: Words) -> Found | None:
    """The catalogue's guard for it, under its own verb or one that means the same."""
    verb, words = split_verb(item)
    own, usual = " ".join(item), " ".join([*_VERBS.get(verb, "").split()[:1], *words])
    # To the catalogue, which ignores order, "change commits" would be "commit changes".
    wordings = (
        [usual] if verb == "write" and "chang" in own[:8] else [own] if verb == "commit" else [own, usual]
    )
    return from_catalogue(next(filter(None, (catalogue.named_by(said, ban=True) for said in wordings)), ""))


def command_in(words: Words, *, sure: bool, runs: bool = False) -> str:
    """The command that the words are, with what the program is for at most."""
    words = _trimmed(words)
    if not words:
        return ""
    if isinstance(words[0], Quoted):
        parts, rest = split_words(re.sub(r"<[\w .-]+>|\.\.\.|…|^\$ ", "", words[0])), words[1:]
        is_command = parts and (
            runs
            or is_known(program_name(parts[0]))
            or parts[0].startswith(("--", "./"))
            or any(p.startswith("--") for p in parts)
        )
        if not is_command or re.search(
            r"[()&;=]|\|\|", " ".join(part for part in parts if not part.startswith("-"))
        ):
            return ""
    else:
        parts = [words[0].lower()]
        if runs and words[-1].startswith("--") and len(words) in (2, 3) and not is_known(parts[0]):
            return shlex.join(words)
        if not (is_known(parts[0]) or parts[0].startswith(("--", "./"))):
            return ""
        for word in words[1:]:
            if not _goes_on(parts, word):
                break
            parts.append(f"{{{word.replace('/-', ',-')}}}" if re.fullmatch(r"-\S+/-\S+", word) else word)
        rest = words[len(parts) :]
    if len(parts) == 1 and parts[0] in known()["everyday"].split() and not sure:
        return ""
    if rest and not (rest[0].lower() in ("to", "for") and _is_its_purpose(parts[0], rest)):
        return ""
    return re.sub(r"'(\*|\||\{\S+\})'", r"\1", shlex.join(["*"] * parts[0].startswith("--") + parts))


def sample_of(pattern: str) -> str:
    """A command that the pattern fits."""
    words = split_words(alternatives(pattern)[0])
    if len(words) == 1 and "install" in program(words[0]).subcommands:
        words.append("install")
    words = (
        ["git", "push", *words[1:]] if words[0] == "*" else [word for word in words if word not in ("*", "$")]
    )
    return shlex.join(re.sub(r"\*", "", word) for word in words).replace("'|'", "|")


def paths_in(words: Words, *, sure: bool) -> str:
    """The glob that the words are. With `sure`, anything in backticks is a path, and so is a word before "folder"."""
    is_folder = bool(words) and words[-1].lower() in ("folder", "directory", "dir")
    are_kinds = bool(words) and words[-1].lower() == "files"  # As in "secret/auth files".
    words = _trimmed(words)
    if len(words) != 1 or " " in words[0] or "://" in words[0]:
        return ""
    word = words[0].removeprefix("./")
    looks_like_one = is_path(word) and (
        word.endswith("/") or "*" in word or word[0] in ".~" or bool(_FILE_ENDING.search(word))
    )
    if not (
        looks_like_one
        or (sure and (isinstance(words[0], Quoted) or (is_path(word) and not are_kinds)))
        or (
            is_folder
            and word.isidentifier()
            and word.lower() not in ("root", "home", "project", "parent", "current")
        )
    ):
        return ""
    # A path with a slash inside would be tied to the top of the project, where people mean it at any depth.
    word = re.sub(r"^\*/", "", word) + "/" * (is_folder and not word.endswith("/"))
    return f"**/{word}" if "/" in word.rstrip("/") and not word.startswith(("/", "~", "**")) else word


def kinds_of_file(text: str) -> list[list[str]]:
    """The globs of each kind of file that the text names."""
    said = f" {' '.join(stems(text))} "
    return [
        globs
        for names, globs in known()["files"].items()
        if any(
            re.search(rf"\b{name}\b", text) if name[0].isupper() else f" {' '.join(stems(name))} " in said
            for name in names.split(",")
        )
    ]


def sample_path(glob: str) -> str:
    path = alternatives(glob)[0].replace("**/", "").replace("/**", "/")
    path = re.sub(r"\[(.)[^\]]*\]", r"\1", path).replace("*", "example").replace("?", "x")
    return f"{path}example.py" if path.endswith("/") else path


def _trimmed(words: Words) -> Words:
    while len(words) > 1 and not isinstance(words[0], Quoted) and words[0].lower() in _BEFORE:
        words = words[1:]
    while len(words) > 1 and not isinstance(words[-1], Quoted) and words[-1].lower() in _AFTER:
        words = words[:-1]
    return words


def _goes_on(parts: list[str], word: str) -> bool:
    if isinstance(word, Quoted):
        return word.startswith("-") and " " not in word
    if word.startswith("-") or word in (".", "*") or word.isdecimal() or re.fullmatch(r"\w+:[\w:]+", word):
        return True
    if (parts[1:] in (["run"], ["exec"]) or parts[-1].endswith(("kill", "killall"))) and is_known(word):
        return True
    subcommands = program(parts[0]).subcommands
    return (word in subcommands and len(parts) == 1) or (
        bool(subcommands) and word in known()["verbs"].split()
    )


def _purposes(name: str) -> frozenset[str]:
    said = (said for names, said in known()["purposes"].items() if name.lower() in names.split())
    return catalogue.telling(" ".join(said))


def _is_its_purpose(name: str, words: Words) -> bool:
    return bool(_purposes(name)) and catalogue.telling(" ".join(words)) <= _purposes(name)


def _without_an_option(words: Words) -> Found | None:
    """ "cargo build without --locked"."""
    command = command_in(words[:-2], sure=True) if plain(words[-2:-1]) == "without" else ""
    if not (command and re.fullmatch(r"--?\w[\w-]*", words[-1])):
        return None
    guard = Guard("command", "deny", (command,), unless=(f"{command} {words[-1]}",))
    return found(guard, [f"$ {sample_of(command)}"], [f"$ {sample_of(command)} {words[-1]}"])


def _command_ban(pattern: str, *, for_a_purpose: bool = False) -> Found:
    sample, words = sample_of(pattern), split_words(pattern)
    patterns = (pattern, "git add --all") if pattern == "git add ." else (pattern,)
    allow: list[str | list[str]] = (
        [f"$ echo {shlex.quote(f'{sample} is not used here')}"] if words[0] != "echo" else ["$ ls"]
    )
    if len(words) > 2 and words[-1].startswith("-") and "|" not in words:
        allow.append(f"$ {sample.rpartition(' ')[0]}")
    is_about_files = pattern in known()["filters"].split() or (pattern == "grep" and for_a_purpose)
    unless = (f"* | {pattern}", f"{pattern} <<") if is_about_files else ()
    return found(Guard("command", "deny", patterns, unless), [f"$ {sample}", f"$ cd app && {sample}"], allow)


def _on_a_branch(verb: Verb, words: Words) -> Found | None:
    """ "force push to main", "commit directly on `develop`"."""
    said = re.sub(r"\b(?:git|directly|straight|anything|the|branch(?:es)?) ?", "", " ".join(words)).strip()
    act = re.fullmatch(
        r"(?i)(force[- ])?(push|commit)(?:es|ing|s|ting)?( --force| -f)? (?:to|on|onto|into) (\S+)",
        f"commit {said}" if verb == "commit" else said,
    )
    if not act or not (
        any(isinstance(word, Quoted) and word == act[4] for word in words)
        or re.fullmatch(r"(?:(?:main|master|develop|dev|trunk|production|staging|release)/?)+", act[4])
    ):
        return None
    names = (
        act[4].split("/")
        if act[4] not in words or not isinstance(words[words.index(act[4])], Quoted)
        else [act[4]]
    )
    first = names[0].replace("*", "x")
    if act[2].lower() == "commit":
        guard = Guard("command", "deny", tuple(f"git commit branch={name}" for name in names))
        return found(
            guard, [[f"branch {first}", "$ git commit -m fix"]], [["branch topic", "$ git commit -m fix"]]
        )
    options = ("--force ", "--force-with-lease ") if act[1] or act[3] else ("",)
    guard = Guard(
        "command", "deny", tuple(f"git push {option}{name}" for name in names for option in options)
    )
    push = f"$ git push {options[0]}"
    return found(guard, [f"{push}origin {first}", [f"branch {first}", push.strip()]], [f"{push}origin topic"])


def _with_a_program(verb: Verb, words: Words) -> Found | None:
    """ "edit files with sed -i", "delete anything with kubectl"."""
    at = next((at for at, word in enumerate(words) if word.lower() in ("with", "using", "via")), None)
    command = "" if at is None else command_in(words[at + 1 :], sure=True)
    if at is None or not command:
        return None
    name, done = command.split()[0], (*_VERBS.get(verb, "").split()[:1], *words[:at])
    if _is_its_purpose(name, done) and done:
        return _command_ban(command)
    acts = catalogue.telling(" ".join(done))
    subcommand = next((word for word in program(name).subcommands if acts == {stem(word)}), "")
    return _command_ban(f"{name} {subcommand}") if subcommand and command == name else None


def _about_one_thing(verb: Verb, words: Words) -> Found | None:
    said = _trimmed(words)
    if len(said) == 1 and said[0].startswith("mcp__"):
        return found(
            Guard("tool", "deny", (str(said[0]),)), [f"tool {said[0].replace('*', 'x')}: {{}}"], ["$ ls"]
        )
    if verb == "say" or (len(said) == 1 and {"word", "words", "phrase"} & set(plain(words).split())):
        return (
            _phrase_ban(said[0])
            if len(said) == 1 and (isinstance(said[0], Quoted) or verb == "say")
            else None
        )
    if (verb == "add" and plain(words).startswith(("to ", "in ", "under ", "new "))) or (
        not verb and plain(words).startswith("new ")
    ):
        verb = "create" if plain(words).startswith("new ") else "write"
    if verb in ("write", "create", "delete", "read", "commit"):
        glob = paths_in(
            words,
            sure=verb != "write"
            or not re.fullmatch(r"[A-Z]\w*[a-z]\w*(?<!file)|\w+_\w+|.*\(.*", said[0] if said else ""),
        )
        return (
            _file_ban(verb, f"*{glob}" if _FILE_ENDING.fullmatch(glob) and glob != ".env" else glob)
            if glob
            else None
        )
    return _code_ban(words) if verb != "run" else None


def _file_ban(verb: Verb, glob: str) -> Found:
    path = sample_path(glob)
    if verb == "commit":
        check = (
            f"def check(run):\n    for path in run.staging:\n        if fits(path, {glob!r}):\n"
            '            return deny(f"It would commit {path}.")\n'
        )
        guard = Guard(
            "command",
            "deny",
            ("git {add,commit}",),
            label=f"committing {glob.removeprefix('**/')}",
            check=check,
        )
        return found(
            guard,
            [f"$ git add {shlex.quote(path)}", [f"staged {path}", "$ git commit -m x"]],
            ["$ git commit -m x"],
        )
    kind: GuardKind = "write" if verb not in ("create", "delete", "read") else verb
    stop = f"{'edit' if kind == 'write' else kind} {path}"
    allow = {
        "write": f"read {path}",
        "create": f"edit {path}",
        "delete": f"edit {path}",
        "read": f"$ ls {shlex.quote(path)}",
    }
    return found(Guard(kind, "deny", (glob,)), [stop], [allow[kind]])


def _phrase_ban(phrase: str) -> Found | None:
    if not isinstance(phrase, Quoted) and phrase.lower() in (
        "that",
        "this",
        "it",
        "anything",
        "so",
        "no",
        "yes",
    ):
        return None
    pattern = "(?i)" + _bounded(phrase.strip(".!,")).replace("'", "['’]")
    return found(
        Guard("reply", "deny", (pattern,), label=f"“{phrase}”"), [f"reply: Well, {phrase}."], ["reply: Fine."]
    )


def _code_ban(words: Words) -> Found | None:
    """With "in FILES" or "outside FILES" after it, at most."""
    at = next((at for at, word in enumerate(words) if at and word.lower() in ("in", "outside")), len(words))
    files = _scope(words[at:]) if words[at:] else NOT_PROSE
    said = _trimmed(words[:at])
    if len(said) != 1 or files is None:
        return None
    text = said[0]
    if isinstance(text, Quoted):
        if (
            not text.is_code
            or len(text) < 2
            or "\n" in text
            or re.search(r"\.\.\.|…", text.replace("(...)", ""))
        ):
            return None
    elif not (_CODE.fullmatch(text) and re.search(r"^@|\(\)|\w[._]\w|::", text)) or _FILE_ENDING.search(text):
        return None
    sample = text.replace("(...)", "()")
    is_comment = bool(
        re.match(
            r"#(?!\[|pragma|include|define)|//|/\*|@ts-|[\w-]*(?:-disable|ignore)|noqa|TODO|FIXME", sample
        )
    )
    pattern = _bounded(re.sub(r"\(\)$", "(", sample))
    if (
        re.fullmatch(r"[@\w][\w/-]*", sample) and not is_comment
    ):  # It may be a package, whose name is imported as a string.
        pattern += rf"""|(?:from|import|require\() *["']{literal(sample)}["'/]"""
    inside = sample_path(next((glob for glob in files if not glob.startswith("!")), "src/*"))
    label = " ".join(["adding", text, *words[at:]])
    guard = Guard("text", "deny", (pattern,), files=files, label=label, in_code=not is_comment)
    return found(
        guard,
        [f"edit {inside}: {'x' * sample.startswith('.')}{sample}"],
        [f"edit notes.md: Never {sample}", f"remove {inside}: {sample}"],
    )


def _scope(words: Words) -> tuple[str, ...] | None:
    place = tuple(word for word in words[1:] if word.lower() not in ("of", "the", "code", "files"))
    kinds = kinds_of_file(" ".join(place)) if len(place) == 1 else []
    globs = kinds[0] if kinds else [*filter(None, [paths_in(place, sure=False)])]
    if not globs or any(glob.endswith(("md", "mdx}", "adoc}")) for glob in globs):
        return None
    return (*NOT_PROSE, *(glob if words[0].lower() == "in" else f"!{glob}" for glob in globs))


def _bounded(text: str) -> str:
    """So that `== null` is not found in `=== null`."""
    start = r"\b" if re.match(r"\w", text) else "(?:^|[^=!<>])" if text[0] in "=!<>" else ""
    return (
        start
        + re.sub(r" +", " *" if not re.fullmatch(r"[\w' ]+", text) else " +", literal(text))
        + (r"\b" if re.search(r"\w$", text) else "")
    )


def with_effect(result: Found, *, asks: bool) -> Found:
    """A reply can only be sent back, so the user's consent does not come into it."""
    guards = (
        replace(g, effect="ask") if asks and g.kind not in ("reply", "finish") else g for g in result.guards
    )
    return replace(result, guards=tuple(guards))
