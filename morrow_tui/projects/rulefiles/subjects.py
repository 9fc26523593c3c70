"""What a rule is about: whether it has a subject at all, and the files and commands that it concerns."""

import os
import re
from collections.abc import Iterator, Sequence

from morrow_tui.language.phrasing import READ_CHARACTERS, plain
from morrow_tui.language.terms import stems

# Words that tie a rule to some tasks only. Words of every task, such as "code" and "file", are not among them.
_SUBJECTS = frozenset(
    stems(
        """accessibility alert analytics android api async auth authentication backend backup benchmark branch
        browser bucket button cache chart changelog ci class cli cloud colour color column comment commit component
        concurrency config configuration container cookie cron css csv currency dashboard database dataframe
        dataset date dependency deploy deployment docker docs docstring documentation email endpoint enum error essay
        exception experiment fixture font frontend function git graphql handler helm hook html http icon image
        import incident indent indentation infrastructure interface invoice ios json kubernetes layout library
        lint linter locale lockfile log logger merge metric migration mock model module money notebook
        package payment performance pipeline plot pr production query queue react readme rebase recipe refactor
        regex release route schema script security sql staging style styling table terraform test thread timestamp
        timezone translation type typing ui url variable version webhook yaml"""
    )
)
_LANGUAGES = {
    "Python": ("*.py",),
    "TypeScript": ("*.ts", "*.tsx"),
    "JavaScript": ("*.js", "*.jsx"),
    "React": ("*.tsx", "*.jsx"),
    "Vue": ("*.vue",),
    "Rust": ("*.rs",),
    "Go": ("*.go",),
    "Java": ("*.java",),
    "Kotlin": ("*.kt",),
    "Swift": ("*.swift",),
    "Ruby": ("*.rb",),
    "PHP": ("*.php",),
    "C#": ("*.cs",),
    "C++": ("*.cpp", "*.hpp"),
    "SQL": ("*.sql",),
    "CSS": ("*.css", "*.scss"),
    "Shell": ("*.sh",),
    "Terraform": ("*.tf",),
    "Docker": ("Dockerfile",),
}
_ACTIONS = {
    r"\bcommit(?:s|ting)?\b": ("git commit",),
    r"\bpush(?:es|ing)?\b(?! back| notif)": ("git push",),
    r"\brebas(?:e|ing)\b": ("git rebase",),
    r"\bbranch(?:es)? nam|\bname (?:\w+ )?branch": ("git checkout -b", "git switch -c", "git branch"),
    r"\bprs?\b|\bpull requests?\b": ("gh pr",),
}
_PROGRAM = re.compile(
    r"\b(?:not|never|no|instead of|rather than|over|avoid|don't) (?:use |run |call )?`?"
    r"(npm|npx|yarn|pnpm|pip|poetry|conda|sudo|rm|grep|curl|kubectl \w+|terraform \w+"
    r"|docker-compose|git [a-z]+(?=[^`]*`))\b"
)
_PATH = re.compile(r"`((?:[\w.*-]+/)+[\w.*-]*|\*\.\w+|\.env|[\w-]+(?:\.lock|-lock\.\w+))`")
_MANNER = re.compile(
    r"\b(?:concise|brief|terse|tone|apolog\w+|flatter\w*|emojis?|preamble|repl(?:y|ies)|answers?|unsure|uncertain"
    r"|in doubt|ambiguous|unclear|not sure|don't know|honest\w*|push back|disagree|call me|assumptions?|guess"
    r"|stuck|blocked|(?:every|each|any|a) (?:task|turn|session)|you(?:'re| are) (?:done|wrong|finished))\b"
)


def has_subject(text: str) -> bool:
    words = text[:READ_CHARACTERS].lower().replace("important", "")  # Its stem is that of "import".
    return "`" in text or bool(languages_in(text) or _SUBJECTS.intersection(stems(words)))


def is_about_manner(text: str) -> bool:
    return bool(_MANNER.search(plain(text)))


def languages_in(text: str) -> list[str]:
    # "Go" opens many an order, so it counts only alone or before a noun of its own.
    words = set(
        re.findall(r"[a-z+#]+", re.sub(r"\bgo (?!code|style|files|conv)", "", text[:READ_CHARACTERS].lower()))
    )
    return [name for name in _LANGUAGES if name.lower() in words]


def languages_of(globs: Sequence[str]) -> list[str]:
    endings = {word for glob in globs for word in re.findall(r"\w+", glob.rpartition(".")[2])}
    return [name for name, own in _LANGUAGES.items() if own[0].rpartition(".")[2] in endings]


def globs_for(headings: str, sentence: str, project: str) -> tuple[str, ...]:
    """The files of the language that its headings name, and the paths that it names itself."""
    named = [
        path for path in _PATH.findall(sentence[:READ_CHARACTERS]) if _is_a_path(path, sentence, project)
    ]
    return tuple(
        dict.fromkeys([*named, *(glob for name in languages_in(headings) for glob in _LANGUAGES[name])])
    )


def _is_a_path(name: str, sentence: str, project: str) -> bool:
    """Branches, packages and routes have slashes too, so a bare `feat/` needs the project or the words to vouch."""
    if re.search(r"\*|\.[A-Za-z]\w*$", name) or (project and os.path.exists(os.path.join(project, name))):
        return True
    return bool(
        re.search(
            rf"`{re.escape(name)}` (?:director|folder)|(?:directory|folder) `{re.escape(name)}`", sentence
        )
    )


def commands_for(text: str) -> tuple[str, ...]:
    """The commands before which an agent should be reminded, since no prompt may announce them."""
    return tuple(dict.fromkeys(_commands(text[:READ_CHARACTERS].lower().replace("’", "'").replace("*", ""))))


def _commands(text: str) -> Iterator[str]:
    for cue, commands in _ACTIONS.items():
        if re.search(cue, text):
            yield from commands
    yield from _PROGRAM.findall(text)
