"""The commands, paths and code that a clause names, and the guard that a ban on each calls for.

Only what is quoted or known counts. A function here returns None as soon as a word is left over.
"""

import re
import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any, Literal

from morrow_tui.domain import Guard, GuardExample, GuardKind
from morrow_tui.guards import catalogue
from morrow_tui.guards.cases import GuardTrial, case_from, is_path
from morrow_tui.guards.clauses import Quoted, Words, cut, plain
from morrow_tui.guards.command_patterns import split_words
from morrow_tui.guards.expressions import alternatives, literal
from morrow_tui.guards.programs import is_known, program, program_name
from morrow_tui.language.terms import stem, stems

SOURCE = "derived"
NOT_PROSE = ("!*.{md,mdx,rst,txt,adoc}",)
_NOT_DATA = ("!*.{sql,json,jsonl,yaml,yml,toml,xml,csv,ini,properties,lock}",)
Verb = Literal["", "run", "use", "write", "create", "delete", "read", "commit", "add", "say"]
_VERBS: dict[Verb, str] = {
    "run": "run execute invoke type",
    "use": "use call do pass prefer stick import rely",
    "write": "edit modify change touch update alter overwrite hand-edit rewrite",
    "create": "create",
    "delete": "delete remove",
    "read": "read open cat view",
    "commit": "commit stage",
    "add": "add write introduce leave put include set declare throw raise contain",
    "say": "say",
}
_VERB_OF = {stem(word): verb for verb, words in _VERBS.items() for word in words.split()}
_HARMLESS_TAIL = re.compile(
    r"(?: (?:by hand|at all|on your own|(?:under|in|for) any (?:circumstances?|reason|case|form)"
    r"|no matter what|to any (?:branch|remote)|automatically|by default|to (?:git|version control)"
    r"|(?:anywhere )?(?:in|on|for|to) (?:this|the|our|my) "
    r"(?:repo|repository|project|codebase|laptop|machine|computer)"
    r"|(?:in|for|to) (?:the |any |all |your |new |committed |source |or \w+ )*code(?: you write)?"
    r"|in commits|when committing|(?<!\bnot )(?:in order )?to (?:avoid|prevent|ensure|maintain|reduce) .*))+$"
)
_CODE = re.compile(r"[@#.]?[A-Za-z_][\w.:!-]*(?:\(\))?")
_COMMENT = re.compile(r"#(?!\[|pragma|include|define)|//|/\*|@ts-|[\w-]*(?:-disable|ignore)|noqa|TODO|FIXME")
_SQL = re.compile(r"(?:SELECT|INSERT|UPDATE|DELETE|DROP|ALTER|TRUNCATE) ")  # It mostly stands in strings.
# As `f()`, `List[T]`, `<img>` and `console.*` are, which stand for all that begins so.
_OPEN_ENDED = re.compile(r"(\()\)$|^((?:\w+\.)?[A-Z]\w+\[).*\]$|^(<\w+) ?/?>$|(\w\.)\*$")
_PLACEHOLDER = re.compile(r"<[\w .-]+>|(?<!/)\.\.\.|…|^\$ ")
_FILE_ENDING = re.compile(
    r"\.(?:jsonc?|ya?ml|toml|lock|md|txt|xml|ini|cfg|conf|env|sql|csv|sum|mod|props|gradle|tf\w*|pem|key|db|[cm]?[jt]sx?|py|rb|go|rs|"
    r"java|kt|cs|php|swift|[ch](?:pp)?|s?css|html|sh|proto|exe|prisma|graphql|dart|vue|pbxproj|plist|ipynb)$"
)


@dataclass(frozen=True)
class Found:
    """Guards, with cases for both of their sides."""

    guards: tuple[Guard, ...]
    cases: tuple[GuardExample, ...]


@cache
def known() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("terms.toml").read_text("utf-8"))


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(known()[name].split())


def found(guard: Guard, stop: Sequence[str | list[str]], allow: Sequence[str | list[str]]) -> Found:
    cases = [
        case_from([case] if isinstance(case, str) else case, positive=positive, source=SOURCE)
        for positive, side in ((True, stop), (False, allow))
        for case in side
    ]
    return Found((guard,), tuple(cases))


def from_catalogue(key: str) -> Found | None:
    ready = catalogue.entry(key)
    return Found(ready.guards, tuple(ready.cases)) if ready else None


def split_verb(words: Words) -> tuple[Verb, Words]:
    if changes := re.match(r"(?:make )?(?:any |manual |direct )*(?:changes|edits) to ", plain(words)):
        return "write", cut(words, changes)[1]
    first = re.match(r"(?:(?:manually|directly|ever|automatically) )*(\S+)", plain(words))
    if not first or (first[1].endswith("s") and first[1] not in ("uses", "pass")):
        return "", words
    verb = _VERB_OF.get(stem(first[1]), "")
    return verb, cut(words, first)[1] if verb else words


def items_of(words: Words) -> list[Words]:
    items: list[list[str]] = [[]]
    for word in words:
        if not isinstance(word, Quoted) and word.lower() in (
            ",",
            "or",
            "nor",
            "and",
            "and/or",
            "/",
            "+",
            "&",
        ):
            items.append([])
        elif "/" in plain((word,)) and all(command_in((part,), sure=True) for part in word.split("/")):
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
    if re.fullmatch(r"import(?:ing)? (?:from )?§", plain(item)) and re.fullmatch("[a-z_]+", item[-1]):
        return _import_ban(item[-1])
    if ready and paths_in(words, sure=False).endswith("/") and verb != "commit":
        # A folder that is named stands as it is, unless the catalogue knows that it may be cleared or added to.
        named = _about_one_thing(verb, words)
        allowed = [case for case in ready.cases if not case.positive and case.kind in ("command", "create")]
        if named and all(map(GuardTrial.of(named.guards).is_right, allowed)):
            return named
    return ready or _on_a_branch(verb, words) or _with_a_program(verb, words) or _about_one_thing(verb, words)


def ready_for(item: Words) -> Found | None:
    """The catalogue's guard for it, under its own verb or one that means the same."""
    verb, words = split_verb(item)
    if any(isinstance(word, Quoted) and word == "Any" for word in words):
        return None  # The catalogue ignores case, and would take Python's type for TypeScript's.
    own, usual = " ".join(item), " ".join([*_VERBS.get(verb, "").split()[:1], *words])
    wordings = [own] if verb == "commit" else [own, usual]
    if verb == "write" and "chang" in own[:8]:
        wordings = [
            usual
        ]  # To the catalogue, which ignores order, "change commits" would be "commit changes".
    return from_catalogue(next(filter(None, (catalogue.named_by(said, ban=True) for said in wordings)), ""))


def command_in(words: Words, *, sure: bool, runs: bool = False) -> str:
    """The command that the words are, with what the program is for at most."""
    words = _trimmed(words)
    if not words:
        return ""
    if isinstance(words[0], Quoted):
        parts, rest = split_words(_PLACEHOLDER.sub("", words[0])), words[1:]
        if len(parts) == 1 and "<" in words[0] and program(parts[0]).subcommands:
            return ""  # `bun <file>` is not all of bun.
        if parts[1:] and {*parts[-1].split("/")} <= program(parts[0]).subcommands | listed("verbs"):
            parts[-1] = re.sub(r".+/.+", lambda choices: f"{{{choices[0].replace('/', ',')}}}", parts[-1])
        has_signs = any(part.startswith("--") for part in parts) or words[0].startswith("./")
        is_command = parts and (runs or has_signs or is_known(program_name(parts[0])))
        if not is_command or any(re.search(r"[()&;=]|\|\|", part) for part in parts if part[:1] != "-"):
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
    if len(parts) == 1 and parts[0] in listed("everyday") and not sure:
        return ""
    if rest and not (rest[0].lower() in ("to", "for", "as") and is_for(parts[0], rest)):
        return ""
    return re.sub(r"'(\*|\||\{\S+\})'", r"\1", shlex.join(["*"] * parts[0].startswith("--") + parts))


def sample_of(pattern: str) -> str:
    """A command that the pattern fits."""
    words = split_words(alternatives(pattern)[0])
    if len(words) == 1 and "install" in program(words[0]).subcommands:
        words.append("install")
    words = ["git", "push", *words[1:]] if words[0] == "*" else [w for w in words if w not in ("*", "$")]
    return shlex.join(re.sub(r"\*", "", word) for word in words).replace("'|'", "|")


def paths_in(words: Words, *, sure: bool) -> str:
    """The glob that the words are. With `sure`, anything in backticks is a path, and so is a word before "folder"."""
    is_folder = bool(words) and words[-1].lower() in ("folder", "directory", "dir")
    are_kinds = bool(words) and words[-1].lower() == "files"  # As in "secret/auth files".
    words = _trimmed(words)
    if len(words) != 1 or " " in words[0] or "://" in words[0]:
        return ""
    word = words[0].removeprefix("./")
    has_signs = word.endswith("/") or "*" in word or word[:1] in (".", "~") or _FILE_ENDING.search(word)
    is_given = sure and (isinstance(words[0], Quoted) or (is_path(word) and not are_kinds))
    is_named = (
        is_folder and word.isidentifier() and word.lower() not in "root home project parent current".split()
    )
    if not ((is_path(word) and has_signs) or is_given or is_named):
        return ""
    if (_FILE_ENDING.fullmatch(word) or (are_kinds and re.fullmatch(r"\.\w+", word))) and word != ".env":
        return f"*{word}"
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


def places_in(words: Words) -> list[str] | None:
    """The globs of the paths and kinds of file that the words list. There are none for mere "code" or "files"."""
    globs: list[str] = []
    for item in items_of(words):
        place = tuple(w for w in item if isinstance(w, Quoted) or w.lower() not in listed("around_a_place"))
        named = [kinds_of_file(word) for word in place if not isinstance(word, Quoted)]
        if path := paths_in(item, sure=False) or paths_in(place, sure=False):
            globs.append(path)
        elif len(place) == 1 and any(named):
            globs += named[0][0]
        elif place:
            return None
        else:
            globs.append("")
    return globs if all(globs) else []


def scope_in(words: Words) -> list[str]:
    """The globs for "in PLACES", or for "outside PLACES" those that leave them out."""
    said = plain(words)
    if re.fullmatch(r"(?:in|for) (?:production|library|non-test|application|runtime)(?: code| paths)+", said):
        return [f"!{glob}" for glob in kinds_of_file("tests")[0]]
    opening = re.match(r"(outside|except (?:in|for))\b|(?:in|inside|within|under|for|when \w+ing)\b", said)
    globs = places_in(cut(words, opening)[1]) if opening else None
    if not (opening and globs) or any(glob.endswith(("md", "mdx}", "adoc}")) for glob in globs):
        return []
    return [f"!{glob}" if opening[1] else glob for glob in globs]


def within(result: Found, scope: Sequence[str], said: str) -> Found | None:
    """A ban on added text, for the files that the rule has `said`. No other ban can be tied to files."""
    if any(guard.kind != "text" for guard in result.guards):
        return None
    guards = []
    for guard in result.guards:
        own = [glob for glob in guard.files if glob[0] != "!"]
        files = [*scope, *own] if scope[0][0] == "!" else []
        for glob in scope if not files else ():
            files += [f"**/{glob.removeprefix('**/')}**/{kind}" for kind in own if glob[-1] == "/"] or [glob]
        files += [glob for glob in guard.files if glob[0] == "!"]
        is_listed = len(files) <= 2 and scope[0][0] != "!"
        guards.append(replace(guard, files=tuple(files), label=guard.label + f" {said}" * (not is_listed)))
    trial, place = GuardTrial.of(guards), sample_path(guards[0].files[0]) if scope[0][0] != "!" else ""
    cases = [replace(c, path=place, before=()) if place and c.positive else c for c in result.cases]
    return Found(tuple(guards), tuple(filter(trial.is_right, cases)))


def _trimmed(words: Words) -> Words:
    while len(words) > 1 and plain(words[:1]) in listed("before_a_name"):
        words = words[1:]
    while len(words) > 1 and plain(words[-1:]) in listed("after_a_name"):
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
    return (word in subcommands and len(parts) == 1) or (bool(subcommands) and word in listed("verbs"))


def is_for(name: str, words: Words) -> bool:
    """Whether the words say no more than what the program is for."""
    return bool(_purposes(name)) and catalogue.telling(" ".join(words)) <= _purposes(name)


def _purposes(name: str) -> frozenset[str]:
    said = (said for names, said in known()["purposes"].items() if name.lower() in names.split())
    return catalogue.telling(" ".join(said))


def _without_an_option(words: Words) -> Found | None:
    """ "cargo build without --locked"."""
    command = command_in(words[:-2], sure=True) if plain(words[-2:-1]) == "without" else ""
    if not (command and re.fullmatch(r"--?\w[\w-]*", words[-1])):
        return None
    guard = Guard("command", "deny", (command,), unless=(f"{command} {words[-1]}",))
    return found(guard, [f"$ {sample_of(command)}"], [f"$ {sample_of(command)} {words[-1]}"])


def _command_ban(pattern: str, *, for_a_purpose: bool = False) -> Found:
    if for_a_purpose and pattern in listed("stream_editors"):
        guard = Guard(
            "command", "deny", (f"{pattern} -i", f"{pattern} >"), label=f"editing files with {pattern}"
        )
        return found(guard, [f"$ {pattern} -i x a.txt"], [f"$ ls | {pattern} x"])
    sample, words = sample_of(pattern), split_words(pattern)
    patterns = (pattern, "git add --all") if pattern == "git add ." else (pattern,)
    allow = ["$ ls" if words[0] == "echo" else f"$ echo {shlex.quote(f'{sample} is not used here')}"]
    if len(words) > 2 and words[-1].startswith("-") and "|" not in words:
        allow.append(f"$ {sample.rpartition(' ')[0]}")
    is_about_files = pattern in listed("filters") or (pattern == "grep" and for_a_purpose)
    unless = (f"* | {pattern}", f"{pattern} <<") if is_about_files else ()
    return found(Guard("command", "deny", patterns, unless), [f"$ {sample}", f"$ cd app && {sample}"], allow)


def _on_a_branch(verb: Verb, words: Words) -> Found | None:
    """ "force push to main", "commit directly on `develop`"."""
    said = re.sub(r"\b(?:git|directly|straight|anything|the|branch(?:es)?) ?", "", " ".join(words)).strip()
    act = re.fullmatch(
        r"(?i)(force[- ])?(push|commit)(?:es|ing|s|ting)?( --force| -f)? (?:to|on|onto|into) (\S+)",
        f"commit {said}" if verb == "commit" else said,
    )
    is_quoted = act and any(isinstance(word, Quoted) and word == act[4] for word in words)
    if not act or not (is_quoted or {*act[4].split("/")} <= listed("branches")):
        return None
    names = [act[4]] if is_quoted else act[4].split("/")
    first = names[0].replace("*", "x")
    if act[2].lower() == "commit":
        guard = Guard("command", "deny", tuple(f"git commit branch={name}" for name in names))
        return found(guard, [[f"branch {first}", "$ git commit"]], [["branch topic", "$ git commit"]])
    options = ("--force ", "--force-with-lease ") if act[1] or act[3] else ("",)
    guard = Guard("command", "deny", tuple(f"git push {how}{name}" for name in names for how in options))
    push = f"$ git push {options[0]}"
    return found(guard, [f"{push}origin {first}", [f"branch {first}", push.strip()]], [f"{push}origin topic"])


def used_with(words: Words) -> str:
    """The pip of "install with pip"."""
    is_means = plain(words[-2:-1]) in ("with", "using", "via") and is_for(words[-1], words[:-2])
    return command_in(words[-1:], sure=True) if is_means else ""


def _with_a_program(verb: Verb, words: Words) -> Found | None:
    """ "edit files with sed -i", "delete anything with kubectl"."""
    at = next((at for at, word in enumerate(words) if word.lower() in ("with", "using", "via")), None)
    command = "" if at is None else command_in(words[at + 1 :], sure=True)
    if at is None or not command:
        return None
    name, done = command.split()[0], (*_VERBS.get(verb, "").split()[:1], *words[:at])
    if is_for(name, done) and done:
        return _command_ban(command, for_a_purpose=True)
    acts = catalogue.telling(" ".join(done))
    subcommand = next((word for word in program(name).subcommands if acts == {stem(word)}), "")
    return _command_ban(f"{name} {subcommand}") if subcommand and command == name else None


def _about_one_thing(verb: Verb, words: Words) -> Found | None:
    said = _trimmed(words)
    name = said[0] if len(said) == 1 else ""
    if name.startswith("mcp__"):
        return found(Guard("tool", "deny", (str(name),)), [f"tool {name.replace('*', 'x')}: {{}}"], ["$ ls"])
    if verb == "say" or (name and {"word", "words", "phrase"} & set(plain(words).split())):
        return _phrase_ban(name) if name and (isinstance(name, Quoted) or verb == "say") else None
    if verb in ("add", "") and re.match(r"new |(?:any )?§ files$", plain(words)):
        verb = "create"
    elif verb == "add" and re.match(r"(?:files |anything )?(?:to|in|under) ", plain(words)):
        verb = "write"
    if verb not in ("write", "create", "delete", "read", "commit"):
        return _code_ban(words) if verb != "run" else None
    may_be_code = verb == "write" and re.fullmatch(r"[A-Z]\w*[a-z]\w*(?<!file)|\w+_\w+|.*\(.*", name)
    glob = paths_in(words, sure=not may_be_code)
    return _file_ban(verb, glob) if glob else None


def _file_ban(verb: Verb, glob: str) -> Found:
    path = sample_path(glob)
    if verb == "commit":
        check = (
            f"def check(run):\n    for path in run.staging:\n        if fits(path, {glob!r}):\n"
            '            return deny(f"It would commit {path}.")\n'
        )
        label, commit = f"committing {glob.removeprefix('**/')}", "$ git commit -m x"
        guard = Guard("command", "deny", ("git {add,commit}",), label=label, check=check)
        return found(guard, [f"$ git add {shlex.quote(path)}", [f"staged {path}", commit]], [commit])
    kind: GuardKind = "write" if verb not in ("create", "delete", "read") else verb
    stop = f"{'edit' if kind == 'write' else kind} {path}"
    allow = {"write": f"read {path}", "read": f"$ ls {shlex.quote(path)}"}.get(kind, f"edit {path}")
    return found(Guard(kind, "deny", (glob,)), [stop], [allow])


def _phrase_ban(phrase: str) -> Found | None:
    if plain((phrase,)) in "that this it anything so no yes".split():
        return None
    pattern = "(?i)" + _bounded(phrase.strip(".!,")).replace("'", "['’]")
    guard = Guard("reply", "deny", (pattern,), label=f"“{phrase}”")
    return found(guard, [f"reply: Well, {phrase}."], ["reply: Fine."])


def _import_ban(name: str) -> Found:
    """A variable may have the same name as the package."""
    pattern = rf"""^\s*(?:import|from|use) +{name}\b|(?:from|import\(?|require\() *["']{name}["'/]"""
    guard = Guard("text", "deny", (pattern,), files=NOT_PROSE, label=f"importing {name}", in_code=True)
    return found(guard, [f"edit src/example: import {name}"], [f"edit src/example: {name} = []"])


def _code_ban(words: Words) -> Found | None:
    said = _trimmed(words)
    if len(said) != 1 or plain(words[:1]) in ("in", "under", "inside", "to"):
        return None
    text, sample = said[0], said[0].replace("(...)", "()")
    if isinstance(text, Quoted):
        is_code = text.is_code and len(text) > 1 and not re.search(r"^-|\n|\.\.\.|…| <\w+>", sample)
    else:
        is_code = bool(_CODE.fullmatch(text) and re.search(r"^@|\(\)|\w[._]\w|::", text))
    if not is_code or (_FILE_ENDING.search(text) and not text.endswith(".env")):
        return None
    is_comment = bool(_COMMENT.match(sample))
    pattern = _bounded(_OPEN_ENDED.sub(r"\1\2\3\4", sample))
    if re.fullmatch(r"[@\w][\w./-]*", sample) and not is_comment:
        # It may be a package, whose name is imported as a string.
        pattern += rf"""|(?:from|import|require\() *["']{literal(sample)}["'/]"""
    in_code = not (is_comment or _SQL.match(sample))
    # A plain word, such as `null`, is a keyword of other languages too.
    files = (*NOT_PROSE, *_NOT_DATA * bool(re.fullmatch("[a-z]+", sample)))
    guard = Guard("text", "deny", (pattern,), files=files, label=f"adding {text}", in_code=in_code)
    stop = f"edit src/example: {'x' * sample.startswith('.')}{sample}"
    return found(guard, [stop], [f"edit notes.md: Never {sample}", f"remove src/example: {sample}"])


def _bounded(text: str) -> str:
    """So that `== null` is not found in `=== null`."""
    start = r"\b" if re.match(r"\w", text) else "(?:^|[^=!<>])" if text[0] in "=!<>" else ""
    spaced = re.sub(r" +", " +" if re.fullmatch(r"[\w' ]+", text) else " *", literal(text))
    return start + spaced + (r"\b" if re.search(r"\w$", text) else "")


def with_effect(result: Found, *, asks: bool) -> Found:
    """A reply can only be sent back, so the user's consent does not come into it."""
    softened = (g if g.kind in ("reply", "finish") else replace(g, effect="ask") for g in result.guards)
    return replace(result, guards=tuple(softened)) if asks else result
