"""The words around a ban: where it holds, and whether they leave it sure enough to stop a call."""

import re
from collections.abc import Iterator
from dataclasses import replace

from morrow_tui.domain import Guard
from morrow_tui.guards import knowledge
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.reading.clauses import Clause
from morrow_tui.guards.reading.commands import FLAG, commands_in
from morrow_tui.guards.reading.places import Place, place_at_start, places_in
from morrow_tui.guards.reading.quoting import plain
from morrow_tui.guards.reading.reply_checks import PART, REPLY

# Words that add force or context to a ban and take nothing from it.
_IDLE = knowledge.words(
    r"(?:in|on|for|from|to|inside|across|of) (?:this|our|my|the|any) "
    r"(?:repo\w*|project|codebase|machine|box|team|laptop|monorepo|app|workspace|one|system)"
    r"|by hand|by yourself|on your own|on my behalf|at all|all the time|any ?more"
    r"|for (?:me|any\w*|now|everything)(?: \w+)?|under any circumstances"
    r"|no matter what|from now on|behind my back|in the background|(?:on|for) any branch|like that"
    r"|willy[- ]nilly|all over(?: the place)?|lying around|left"
    r"|ever|again|here|please|pls|thanks|directly|manually|yourself|automatically|anywhere|everywhere"
    r"|anything|everything|stuff|things|either|period"
    r"|commands?|whatsoever|now|too|etc|behind|around|the|my|your|our|any|an?|changes|code|work|it"
    r"|one-liners|them|with it|suite|urls?|flags?|tool|cli|binary|script|files?|contents?"
    r"|important|critical|note|rule|warning|style|git|general|tooling|workflow"
)
_PURPOSE = re.compile(r"(?:^|\s)(?:for|to|when|as) .*", re.IGNORECASE)
_TEMPTATION = re.compile(
    r"\bto (?:skip|bypass|get|fix|make|force|silence|shut|hide|work around|discard|throw away)\b"
)
_MESSAGES = {
    "git commit": knowledge.words(r"commit (?:messages?|msgs?|subjects?|bod(?:y|ies)|titles?)|commits"),
    "gh pr {create,edit}": knowledge.words(
        r"(?:prs?|pull requests?)(?: (?:descriptions?|titles?|bod(?:y|ies)))?"
    ),
}
_IN_REPLIES = knowledge.words(rf"{REPLY}|chat|(?:talk|repl|respond|writ|answer)\w* to me")
_IN_CODE = knowledge.words(
    r"comments|docstrings|log (?:messages|lines|output)|logs|strings|(?:new|committed) code|commits?|prs?"
)
_NOT_TESTS = knowledge.words(
    r"(?:non-test|production|prod|library|lib|app|application) (?:code|paths)|production"
)
# Words that name files only where a place is expected.
_AS_A_PLACE = {"go": "golang", "headers": "header files"}
_JOINTS = knowledge.words(
    r"in|inside|into|to|under|within|on|for|or|and|when|while|writing|editing|working|new|of|from|you"
    r"|write|at|end|start"
)


def scoped(derived: Derived, rest: str, clause: Clause, *, replaced: bool) -> Iterator[Derived]:
    """`rest` is what the ban's item left unexplained. `replaced` says that the correction names an alternative."""
    condition = clause.condition
    where = f"{clause.setting} {rest}"
    if re.match(
        r"(?:when|while|whenever) (?:you(?:'re| are)? )?"
        r"(?:writ|edit|work|cod|reply|answer|respond|talk|commit|push|run|install|us)",
        condition,
    ):
        where, condition = f"{where} {condition}", ""
    if re.match(r"until (?:further|we|i|it's|the (?:migration|upgrade|release)|next)\b", condition):
        condition = ""  # The user will pause the lesson then.
    if derived.guard.kind == "reply":
        yield from _habit(derived, where, clause, condition)
        return
    guard, sure = derived.guard, True
    if guard.kind == "text":
        guard, where = _in_files(guard, where)
    elif guard.kind == "command":
        # A label such as "Python:" or "Package management:" says what the rule is about, and narrows nothing.
        where = (
            rest
            if not re.match(r"(?:in|on|for|when|if|while|inside|under|before|after)\b", clause.setting, re.I)
            else where
        )
        where = re.sub(
            r"(?i)\b(?:in|for) (?:python|node|js|javascript|rust|go|ruby)(?: projects?)?", "", where
        )
        flag = re.fullmatch(r"without (?:the |a |passing |using )?(\S+)(?: flag| option)?", plain(condition))
        if flag and FLAG.fullmatch(flag[1]):
            guard, condition = replace(guard, unless=(*guard.unless, f"* {flag[1]}")), ""
        if guard.patterns[0].startswith("* ") or len(guard.patterns[0].split()) > 2:
            where = re.sub(r"(?i)\bwhen (?:you )?(?:commit|push|run|install|us)\w*.*", "", where)
    if clause.exception:
        guard, sure = _excepted(guard, clause.exception)
    # What it is done for does not narrow a ban that has an alternative, or whose point is that very temptation.
    if (replaced or _TEMPTATION.search(where)) and not re.search(
        r"\bto (?:the |a )?\w+ (?:branch|server|cluster)", where
    ):
        where = _PURPOSE.sub("", where)
    sure = sure and not condition and not _unexplained(where)
    effect = clause.effect if sure else "hold"
    yield replace(derived, guard=replace(guard, effect=effect))


def _unexplained(words: str) -> bool:
    return bool(re.search(r"[^\s,.:!?()]", _JOINTS.sub("", _IDLE.sub("", words))))


def _in_files(guard: Guard, where: str) -> tuple[Guard, str]:
    """Limits a check of added text to the files that the words name, and returns the other words."""
    tests = knowledge.concept("files", "tests").files
    spared = tuple(f"!{glob}" for glob in tests) if _NOT_TESTS.search(where) else ()
    places: list[Place] = []
    left, words = [], _IN_CODE.sub("", _NOT_TESTS.sub("", where)).split()
    while words:
        first = _AS_A_PLACE.get(words[0].lower(), words[0])
        if found := place_at_start(" ".join([first, *words[1:]])):
            places.append(found[0])
            words = found[1].split()
        else:
            left.append(words.pop(0))
    narrow = [place for place in places if place.kind != "code"]
    # "In Python tests" means the tests, and "in Rust under src/" means src/.
    narrow = [place for place in narrow if place.kind in ("", "tests")] or narrow
    globs = tuple(glob for place in narrow for glob in place.globs)
    if (
        globs
        and all(place.kind in ("", "tests") for place in narrow)
        and any(glob.endswith("/") for glob in globs)
    ):
        globs += (f"!{knowledge.DOCUMENTS}",) if guard.unless else ()
    return replace(guard, files=(globs or guard.files) + spared), " ".join(left)


def _excepted(guard: Guard, exception: str) -> tuple[Guard, bool]:
    if guard.kind == "command":
        program = guard.patterns[0].split()[0]
        words = [*map(str.strip, re.split(r",| or | and ", plain(exception).removeprefix("for ")))]
        spared = [spoken.pattern for spoken in commands_in(exception)]
        spared = spared or [
            f"{program} {word}" for word in words if FLAG.fullmatch(word.removeprefix("with "))
        ]
        return replace(guard, unless=(*guard.unless, *(s.replace(" with ", " ") for s in spared))), bool(
            spared
        )
    places = [place for place in places_in(exception) if place.kind != "code"]
    globs = [glob for place in places for glob in place.globs]
    if guard.kind == "text":
        return replace(guard, files=(*guard.files, *(f"!{glob}" for glob in globs))), bool(globs)
    return replace(guard, unless=(*guard.unless, *globs)), bool(globs)


def _habit(derived: Derived, where: str, clause: Clause, condition: str) -> Iterator[Derived]:
    """A habit of writing is checked where the words put it: in commit messages, in files, or in the reply."""
    guard, elsewhere = derived.guard, False
    effect = "hold" if condition or clause.exception else clause.effect
    everywhere = bool(re.search(r"\b(?:anywhere|everywhere)\b", where))
    about_commits = "author" in guard.label or "credit" in guard.label
    for command, says in _MESSAGES.items():
        if says.search(where) or (command == "git commit" and (about_commits or "committing" in where)):
            patterns = tuple(f"{command} =~ {pattern}" for pattern in guard.patterns)
            name = command.replace("{create,edit}", "create")
            label = f"{name} with {guard.label}"
            option = "-m" if command == "git commit" else "--body"
            stops = tuple(f'{name} {option} "{text}"' for text in derived.stops)
            yield Derived(
                Guard("command", effect, patterns, label=label), stops, (f'{name} {option} "Fix the footer"',)
            )
            where, elsewhere = says.sub("", where), True
    in_files = [place for place in places_in(where) if place.kind]
    if (
        in_files
        or places_in(where)
        or _IN_CODE.search(where)
        or re.search(r"\bcode\b|\bfiles\b", where)
        or everywhere
    ):
        text_guard, _ = _in_files(Guard("text", effect, guard.patterns, label=guard.label), where)
        if (not text_guard.files and not everywhere) or (
            re.search(r"\bcode\b|comments", where) and text_guard.files and " or " in where
        ):
            text_guard = replace(
                text_guard, files=(*text_guard.files, *knowledge.concept("files", "code").files)
            )
        if (
            guard.label in ("an emoji", "an em dash", "an en dash")
            or guard.label.startswith('"')
            or (in_files and in_files[0].kind != "code")
        ):
            yield replace(derived, guard=text_guard)
        elsewhere = not everywhere
    # A reply check runs only when the lesson fires, so a setting such as "in emails" is the head's business.
    part = PART.search(where) or re.search(
        r"\b(?:at the (?:end|start)|for \w+ing|after|before|about|that)\b", where
    )
    if (effect == "deny" and not (elsewhere or part)) or (
        effect == "deny" and _IN_REPLIES.search(where) and not PART.search(where)
    ):
        yield derived
