"""What the rest of a correction says about one of its bans."""

import re
from collections.abc import Sequence

from morrow_tui.guards import knowledge
from morrow_tui.guards.reading.clauses import ORDER, Clause
from morrow_tui.guards.reading.commands import FLAG, RUNS, command_at_start, commands_in
from morrow_tui.guards.reading.places import is_path
from morrow_tui.guards.reading.quoting import LITERAL, plain
from morrow_tui.guards.reading.verbs import CREATES, ON_FILES, verb_and_object, without_determiners

_CHOICE = re.compile(
    r"(?i)(?:\b(?:use|using|uses|prefer|with|through|via|on|it's)\s+|^(?=\S+(?: only| please| instead)?$))"
    r"(?:the |our |only )?(\S+)"
)
_PRONOUN = re.compile(
    r"(?i)(?:(?:do(?:ing)? )?(?:(?:anything |files )?(?:in|under) )?(?:it|that|this|them|those|these|there)"
    r"(?: (?:files?|folder|directory|command|script|flag|one))?|again|ever|\s)*+"
    r"(?=$|by hand|manually|directly|yourself|here|any ?more|please|(?<=\s)(?:in|to) \S)"
)
_DOES_SOMETHING = re.compile(r"(?:just )?(?:\w{3,}ed|broke|ate|costs|takes|wipes|breaks|deletes)\b")
_COMPLAINT = re.compile(
    r"(?i)(?:why (?:did|do|are|would) you|you(?:'re| are|'ve| have)?)(?: (?:keep|kept|just|always|still))* "
)


class Context:
    def __init__(self, clauses: Sequence[Clause]) -> None:
        self._clauses = clauses
        referred = {id(found[0]) for clause in clauses if (found := self._referent(clause))}
        wants = [clause.text for clause in clauses if clause.stance == "want" and id(clause) not in referred]
        wants += [
            clause.text
            for clause in clauses
            if clause.stance == "aside" and clause.text.lower().startswith("it's ")
        ]
        self.wanted = [c for text in wants for c in commands_in(text) if not _DOES_SOMETHING.match(c.rest)]
        self.mentioned = [command for clause in clauses for command in commands_in(clause.text)]
        self.words = " ".join(clause.text for clause in clauses).split()
        self.wanted_flags = [word for text in wants for word in plain(text).split() if FLAG.fullmatch(word)]
        self.replacements = [plain(choice[1]) for text in wants if (choice := _CHOICE.search(text))]
        """The first word of whatever it says to use."""
        words = set(re.findall(r"\w+", " ".join(f"{c.setting} {c.text}" for c in clauses).lower()))
        self.about_reading = bool(words & {"read", "reading", "view", "viewing"})
        self.technical = bool(words & knowledge.word_list("technical"))

    def inherited_verb(self, clause: Clause) -> str:
        """In "edit the schema, not the client", the second has the verb of the first."""
        before = self._before(clause)
        if not (clause.contrast and before and before[0].stance == "want"):
            return ""
        verb = verb_and_object(re.sub(r"(?i)^(?:(?:always|only|please|we)\s+)+", "", before[0].text))[0]
        return "" if RUNS.fullmatch(verb) and not self.wanted else verb

    def spelt_out(self, clause: Clause) -> str:
        """In "schema.rb is generated, do not edit it", the ban is on what the words before it were about."""
        found = self._referent(clause)
        return found[1] if found else clause.text

    def _before(self, clause: Clause) -> Sequence[Clause]:
        """The nearest first."""
        at = next(at for at, other in enumerate(self._clauses) if other is clause)
        return self._clauses[:at][::-1]

    def _referent(self, clause: Clause) -> tuple[Clause, str] | None:
        verb, thing = verb_and_object(clause.text)
        on_files = any(verbs.fullmatch(verb) for verbs in ON_FILES.values())
        if clause.stance != "ban" or not _PRONOUN.match(thing) or (verb and not thing and not on_files):
            return None
        verb = (
            "edit" if thing.lower() == "there" and not verb else "" if verb.lower().startswith("do") else verb
        )
        earlier = self._before(clause)[:4]
        where = re.search(r"(?<=it|em|se) (?:in|to) .*", thing)
        tail = where[0] if where else ""
        for other in earlier:
            if complaint := _COMPLAINT.match(other.text):
                own_verb, deed = verb_and_object(other.text[complaint.end() :])
                verb = own_verb if not verb or RUNS.fullmatch(own_verb) else verb
                return (
                    other,
                    f"{verb} {_name_at_start(deed) or re.split(' again| and ', deed)[0]}{tail}".strip(),
                )
            if ORDER.match(other.text) or (verb_and_object(other.text)[0] and other.stance == "want"):
                continue
            if re.search(r"(?i)\b(?:those|these|them)\b", thing) and (
                on_files or verb == "edit" or CREATES.fullmatch(verb)
            ):
                texts = [c.text for c in earlier if c.sentence == other.sentence and not ORDER.match(c.text)]
            else:
                texts = [other.text] if "file" in thing or "folder" in thing else []
            paths = [word for text in texts for word in text.split() if is_path(plain(word), quoted=True)]
            if name := " or ".join(paths) or (other.stance != "ban" and _name_at_start(other.text)):
                return other, f"{verb} {name}{tail}".strip()
        return None


def _name_at_start(text: str) -> str:
    """The command, path or construct that a statement is about."""
    text = without_determiners(text)
    spoken, first = command_at_start(text), text.partition(" ")[0]
    if spoken and spoken.sure:
        flag = re.match(r"with (?:the )?-\S+", spoken.rest)
        return f"{text.removesuffix(spoken.rest)}{flag[0] if flag else ''}".strip()
    if LITERAL.match(first) or is_path(first, quoted=True) or re.search(r"^--?\w|\w[.(]\S|\w!$", first):
        return first
    if folder := re.match(r"\S+ (?:folder|directory|dir)\b", text):
        return folder[0]
    found = (
        knowledge.longest_at_start(table, text) for table in ("actions", "files", "constructs", "habits")
    )
    return next((text.removesuffix(concept[1]).strip() for concept in found if concept), "")
