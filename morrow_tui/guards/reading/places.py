"""The files that a correction names: by path, by folder, by language or by kind."""

import re
from dataclasses import dataclass

from morrow_tui.guards import knowledge
from morrow_tui.guards.reading.quoting import LITERAL, plain

_EXTENSIONS = frozenset(
    """bash c cc cfg cjs conf cpp cs csproj css csv dart db ejs env erb ex exs go gradle graphql h
    hcl hpp html ini ipynb
    java js json jsonl jsx key kt kts lock lockb lua md mdx mjs mod pbxproj pem php plist png po prisma properties proto
    ps1 py pyi rb rs rst scala scss sh snap sql sqlite storyboard sum svelte svg swift tf tfstate tfvars toml ts tsx txt
    vue xml yaml yml zig""".split()
)
_BARE_NAMES = re.compile(r"[A-Z]\w+file|node_modules|__[a-z]+s__|CODEOWNERS|LICENSE|VERSION")
_NOT_PATHS = re.compile(
    r"(?i)(?:node|next|vue|nuxt|react|three|d3|chart|express|moment|day)\.js|\.net|.*://.*|ci/cd|[./*]+"
)
_SHAPE = re.compile(r"[\w.~*/@\[\]{},+-]+")
_LEAD = re.compile(
    r"(?:(?:the|a|an|any|my|our|your|all|of|those|these|that|this)\s+"
    r"|(?:anything|everything|files?|stuff|code|things|contents?)\s+"
    r"(?:in|under|inside|within|below|from|of)\s+|(?:in|under|inside|into|to)\s+)*",
    re.IGNORECASE,
)
_FOLDER = re.compile(r"\s*(?:folder|director(?:y|ies)|dir|tree|package|module)s?\b", re.IGNORECASE)
_FILES = re.compile(r"\s*(?:files?|code|sources?|projects?)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Place:
    globs: tuple[str, ...]
    unless: tuple[str, ...] = ()
    kind: str = ""
    """Its entry in the table of files. Empty for a path."""


def place_at_start(text: str, *, sure: bool = False) -> tuple[Place, str] | None:
    """The files that the text begins by naming, and what is left of it. `sure` says that files are meant."""
    lead, text = text, _LEAD.sub("", text, count=1)
    lead = lead.removesuffix(text)
    first, _, rest = text.partition(" ")
    word, folder = plain(first).rstrip(",:").replace("\\", "/"), _FOLDER.match(rest)
    if folder and _SHAPE.fullmatch(word):
        return Place((_glob(word.rstrip("/") + "/"),)), rest[folder.end() :].strip()
    if (
        (word in knowledge.word_list("folders") or (sure and re.fullmatch(r"[a-z]+_[a-z_]+", word)))
        and (sure or lead.strip())
        and not re.match(r"(?:code|files?)\b", rest)
    ):
        return Place((f"{word}/",)), rest
    if is_path(word, quoted=sure or bool(LITERAL.match(first))):
        is_env = word in (".env", ".env*", ".env.*")
        place = _of_kind(knowledge.concept("files", "env files")) if is_env else Place((_glob(word),))
        return place, _FILES.sub("", rest, count=1).strip() if _FILES.match(rest) else rest
    if not (found := knowledge.longest_at_start("files", re.sub(r"^(\w+)/", r"\1 or ", text))):
        return (
            place_at_start(rest)
            if sure and word.lower() in ("existing", "old", "applied", "committed")
            else None
        )
    kind, rest = found
    if (noun := _FILES.match(rest) or _FOLDER.match(rest)) is not None:
        rest = rest[noun.end() :].strip()
    # In "the generated code in api/gen", the path says it best.
    if (inner := place_at_start(rest)) and not inner[0].kind:
        return inner
    return _of_kind(kind), rest


def places_in(text: str) -> list[Place]:
    """Wherever they stand in it."""
    found = []
    words = text.split()
    for word, following in zip(words, [*words[1:], ""], strict=False):
        name = plain(word).strip(",:;()").replace("\\", "/")
        if is_path(name, quoted=bool(LITERAL.match(word))):
            found.append(Place((_glob(name),)))
        elif re.match(r"(?:folder|directory|dir)\b", following) and name.lower() not in knowledge.word_list(
            "stop"
        ):
            found += [Place((f"{name}/",))] if _SHAPE.fullmatch(name) else []
    unquoted = LITERAL.sub("", text)
    return found + [_of_kind(kind) for kind in knowledge.concepts("files") if kind.says.search(unquoted)]


def is_path(word: str, *, quoted: bool = False) -> bool:
    if not _SHAPE.fullmatch(word) or _NOT_PATHS.fullmatch(word) or word.startswith(("-", "@")):
        return False
    if re.fullmatch(r"[\d./]+", word) or ("/" in word and all(map(_is_a_language, word.split("/")))):
        return False
    _, dot, extension = word.rpartition(".")
    if dot and (extension in _EXTENSIONS or extension.startswith("{")) and word != "process.env":
        return True
    if "/" in word:  # But "and/or" is no path.
        usual = word.split("/")[0] in knowledge.word_list("folders") | {
            "app",
            "api",
            "db",
            "docs",
            "test",
            "tests",
            "config",
        }
        return (
            quoted
            or usual
            or word.count("/") > 1
            or word.endswith("/")
            or bool(re.search(r"[*._~]|^/", word))
            or not all(map(knowledge.is_english, word.split("/")))
        )
    return bool(
        _BARE_NAMES.fullmatch(word)
        or re.fullmatch(
            r"\*[\w.*-]+|\.(?:env[\w.*]*|\w*(?:rc|ignore|config|attributes)|git\w*|vscode|idea|ssh|aws)", word
        )
    )


def _is_a_language(word: str) -> bool:
    found = knowledge.longest_at_start("files", word)
    return bool(found and not found[1] and found[0].files[0].startswith("*."))


def _glob(path: str) -> str:
    path = path.removeprefix("./")
    if path.startswith(".") and "/" not in path and path.rpartition(".")[2] in _EXTENSIONS - {"env"}:
        return f"*{path}"
    # People name a folder from wherever they think of it, so the path may begin at any depth.
    return f"**/{path}" if "/" in path.rstrip("/") and not path.startswith(("/", "~", "**")) else path


def _of_kind(kind: knowledge.Concept) -> Place:
    return Place(kind.files, kind.unless, kind.name)
