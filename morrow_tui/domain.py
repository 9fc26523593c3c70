"""The values that the store holds. All are immutable: change one with `dataclasses.replace`."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import as_typed, counted, one_line, visible

Status = Literal["draft", "live", "paused"]
GuardKind = Literal["command", "write", "create", "delete", "read", "text", "tool", "reply", "finish"]
Effect = Literal["remind", "hold", "ask", "deny"]
LengthUnit = Literal["words", "sentences", "lines", "paragraphs", "characters"]
HeadState = Literal["none", "pending", "refused", "fitted"]
Gate = Literal["Separation", "Held-out", "Regression"]
GateVerdict = Literal["pass", "warn", "fail", "not tested"]
FactState = Literal["proposed", "approved", "superseded", "declined", "turn"]
Hunch = Literal["repeat", "change", "unsure"]
"""What the newer of two linked facts seems to be to the older."""
_NO_OTHER_LESSON = "no other lesson to change"
_OFTEN = 0.4
GLOBAL = ""
"""The workspace of lessons that apply everywhere."""
BANK = "bank"
"""The writer that needs no model. The source of its examples begins with `FROM_BANK`."""
FROM_BANK = f"{BANK}:"
PAST_PROMPT = "history"
"""The source of an example that was copied from the user's own past prompts."""
CAPTURED = ("feedback", PAST_PROMPT)
"""The sources of examples that were really sent or run."""
TOPIC_SAMPLE = f"{FROM_BANK}topics"
THRESHOLD, GENEROUS_THRESHOLD = 0.5, 0.07
"""The scores above which a lesson is selected, under `precise` and under the other profiles."""
SURE, SURE_ON_TOPICS = 0.8, 0.98
"""The scores above which a lesson surely applies. `evals.benchmarks.selection.gates` measures how surely."""
MIN_JUDGED = 3
"""Fewer held-out positives say nothing about a head."""


def _keep_visible(value: object, *fields: str) -> None:
    """Text that reaches a model is cleaned as its value is made, whether it is new or read from an older store."""
    for name in fields:
        object.__setattr__(value, name, visible(getattr(value, name)))


def _hide_secrets(value: object, *fields: str) -> None:
    """As the value is made, so that no vector, head, report, revision or export ever sees them."""
    for name in fields:
        object.__setattr__(value, name, hidden(getattr(value, name)))


@dataclass(frozen=True)
class Example:
    """A prompt on which a lesson must fire (`positive`) or must not.

    `source` is `user`, `pack`, `feedback`, `bank:SITUATION` or a model's name. `context` is the user's
    previous turn, for a follow-up. A pinned example is trained on, and no change may flip it.
    """

    text: str
    positive: bool
    source: str = "user"
    held_out: bool = False
    pinned: bool = False
    context: str = ""

    def __post_init__(self) -> None:
        if not self.source.startswith(FROM_BANK):
            _hide_secrets(self, "text", "context")


@dataclass(frozen=True)
class Guard:
    """What a lesson does about a tool call or a reply.

    `patterns` are command patterns (`command`), globs (`write` to `read`), tools' names (`tool`) or regular
    expressions (`text`, which is what an edit adds, and `reply`). `unless` lists exceptions in the same notation.
    `finish` needs no pattern: its check runs at the end of every turn.
    `remind` sends the rule along with a call, and `hold` refuses it while the model has not been told the rule.
    A reply that is denied is retried.
    """

    kind: GuardKind
    effect: Effect = "deny"
    patterns: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """The files whose added text is checked, if not all. A glob that begins with `!` leaves files out."""
    required: bool = False
    """The reply must match a pattern, instead of must not."""
    limit: int = 0
    """The longest reply, in `unit`s."""
    unit: LengthUnit = "words"
    label: str = ""
    """What it stops, in plain words, where its patterns or its check are hard to read."""
    check: str = ""
    """A program that decides, once a pattern has matched. Without one, the match decides."""
    in_code: bool = False
    """Added text counts only where its match begins outside comments and strings."""

    @property
    def stops(self) -> bool:
        return self.effect in ("ask", "deny")

    def __post_init__(self) -> None:
        _keep_visible(self, "label", "check")
        is_expression = self.kind in ("text", "reply")
        for name in ("patterns", "unless", "files"):
            patterns = getattr(self, name)
            if not all(map(str.isascii, patterns)):
                mended = (as_typed(p, expression=is_expression and name != "files") for p in patterns)
                object.__setattr__(self, name, tuple(mended))


@dataclass(frozen=True)
class GuardExample:
    """A call or a reply that a lesson's guards must stop (`positive`) or let through.

    `text` is the command, the reply, what an edit adds to `path`, or the JSON arguments of the tool that `path`
    names. With `hold`, it is an example for the guards that hold, and not for those that stop.
    """

    kind: GuardKind
    text: str
    positive: bool
    path: str = ""
    hold: bool = False
    source: str = "user"
    removed: str = ""
    """What the edit takes out."""
    before: tuple[str, ...] = ()
    """What has happened so far and how the project stands, in the lines that `guards.cases` reads."""
    wanted: bool = False
    """The rule asks for this call, so a lesson that forbids it clashes with this one."""

    @property
    def is_excused(self) -> bool:
        """The user has said that this very call is fine, whatever the guards make of it."""
        return self.source == "feedback" and not self.positive

    def __post_init__(self) -> None:
        # A made-up case keeps its made-up key, which may be the very thing that its guard stops.
        if self.source in CAPTURED:
            _hide_secrets(self, "text", "path", "removed")
            object.__setattr__(self, "before", tuple(map(hidden, self.before)))


def reminders(globs: Sequence[str], commands: Sequence[str], *, hold: bool) -> tuple[Guard, ...]:
    """The guards for files and commands that bring a rule up, and stop nothing."""
    kinds: dict[GuardKind, Sequence[str]] = {"command": commands, "write": globs}
    effect: Effect = "hold" if hold else "remind"
    return tuple(Guard(kind, effect, tuple(patterns)) for kind, patterns in kinds.items() if patterns)


def stops_calls(guards: Sequence[Guard]) -> bool:
    return any(guard.stops and guard.kind not in ("reply", "finish") for guard in guards)


def reminding_on(guards: Sequence[Guard], kind: GuardKind) -> tuple[str, ...]:
    return tuple(p for guard in guards if guard.kind == kind and not guard.stops for p in guard.patterns)


@dataclass(frozen=True)
class Lesson:
    """What a lesson says: the content of a draft, of a revision and of a line in a pack."""

    id: str
    correction: str
    rule: str
    when: str = ""
    workspace: str = GLOBAL
    always: bool = False
    examples: tuple[Example, ...] = ()
    guards: tuple[Guard, ...] = ()
    guard_examples: tuple[GuardExample, ...] = ()
    topics: tuple[str, ...] = ()
    """The bank's topics that it fires on as wholes."""
    unenforced: str = ""
    """The part of the rule that its guards do not cover."""
    overrides: tuple[str, ...] = ()
    """The tags of the global lessons that it takes the place of, in its own project alone."""

    def __post_init__(self) -> None:
        _keep_visible(self, "correction", "rule", "when", "unenforced")

    @property
    def has_head(self) -> bool:
        """Whether prompts are scored for it. They are not if it is always on, or has only guards."""
        return not self.always and bool(
            self.topics or any(e.positive for e in self.examples) or not self.guards
        )

    @property
    def excused(self) -> tuple[GuardExample, ...]:
        return tuple(example for example in self.guard_examples if example.is_excused)

    def texts(self, *, positive: bool) -> list[str]:
        return [example.text for example in self.examples if example.positive == positive]


@dataclass(frozen=True)
class Case:
    """An example with the score that a gate saw."""

    text: str
    positive: bool
    score: float
    pinned: bool = False

    @property
    def right(self) -> bool:
        return self.score > THRESHOLD if self.positive else self.score < THRESHOLD


@dataclass(frozen=True)
class GateLine:
    """One gate's result, ready to show."""

    gate: Gate
    verdict: GateVerdict
    text: str = ""


@dataclass(frozen=True)
class Unchanged:
    """How much the regression gate looked at, and how many of the lesson's own past decisions flipped."""

    other_lessons: int = 0
    past_prompts: int = 0
    flips: int = 0


@dataclass(frozen=True)
class GateReport:
    """What the gates found. It holds no other lesson's id or text, so that erasing one is complete."""

    misplaced: tuple[Case, ...] = ()
    """The examples at fault, if it fails the separation gate."""
    refusals: tuple[str, ...] = ()
    """Why the held-out check refuses the lesson."""
    weaknesses: tuple[str, ...] = ()
    trained: tuple[Case, ...] = ()
    """The examples that the head was fitted on, as it scores them."""
    held_out: tuple[Case, ...] = ()
    out_of_fold: bool = False
    auc_unrelated: float | None = None
    unrelated_fire_rate: float | None = None
    problem: str = ""
    """Why it cannot go live, if its examples do not say so themselves. This cannot be waived."""
    forced: bool = False
    unchanged: Unchanged | None = None
    guard_lines: tuple[GateLine, ...] = ()
    """What the gates found of its guards."""

    @property
    def separated(self) -> bool:
        return not self.misplaced and not self.problem

    @property
    def passed(self) -> bool:
        return self.separated and (self.forced or not self.refusals)

    @property
    def weak(self) -> bool:
        return bool(self.weaknesses or self.refusals)

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why it did not pass, or else why it is weak."""
        if self.problem:
            return (self.problem,)
        if self.misplaced:
            pinned = sum(case.pinned for case in self.misplaced)
            among = f", {pinned} of them pinned" if pinned else ""
            return (f"The separation gate failed on {counted(len(self.misplaced), 'example')}{among}.",)
        return self.refusals or self.weaknesses

    @property
    def failures(self) -> tuple[str, ...]:
        """What a writer must mend, in words that hold no score and so are the same at every run."""
        if self.passed:
            return ()
        at_fault = self.misplaced or (() if self.problem else self.held_out_errors)
        cases = sorted(
            f"Should {'fire' if case.positive else 'stay quiet'}, and does not: {one_line(case.text, 200)}"
            for case in at_fault
        )
        return tuple(dict.fromkeys((*self.reasons, *self.refusals, *cases)))

    @property
    def cases(self) -> tuple[Case, ...]:
        """Every example with its score: those at fault first, and then the least certain."""
        scored = {(c.text, c.positive): c for c in (*self.held_out, *self.trained, *self.misplaced)}
        return tuple(
            sorted(scored.values(), key=lambda case: case.score if case.positive else 1 - case.score)
        )

    @property
    def lines(self) -> tuple[GateLine, ...]:
        """Separation, Held-out and Regression. A gate has a line for the head and one for the guards, if both ran."""
        found, has_head = [], bool(self.trained) or self.unrelated_fire_rate is not None
        for own in (self._separation, self._held_out, self._regression):
            theirs = [line for line in self.guard_lines if line.gate == own.gate]
            if not theirs or (has_head and own.verdict != "not tested" and own.text != _NO_OTHER_LESSON):
                found.append(own)
            found += theirs
        return tuple(found)

    @property
    def rates(self) -> str:
        """Misses and wrong fires on examples that the head had not seen. Empty if there were none."""
        if not self.held_out:
            return ""
        parts = []
        for positive, does, noun in ((True, "misses", "misses"), (False, "wrongly fires on", "wrong fires")):
            wrong = [not case.right for case in self.held_out if case.positive == positive]
            parts.append(f"{does} {sum(wrong)} of {len(wrong)}" if wrong else f"{noun} not tested")
        return ", ".join(parts)

    @property
    def summary(self) -> str:
        """What to expect of its head, in plain words. Empty if it has none."""
        missed = [not case.right for case in self.held_out if case.positive]
        if not missed:
            return "Held-out: not tested." if self.trained or self.unrelated_fire_rate is not None else ""
        rates = self.rates.replace(", wrongly", " and wrongly").replace(", wrong fires", "; wrong fires were")
        if len(missed) < MIN_JUDGED:
            return f"On examples that it had not seen, it {rates}."
        # Examples are varied on purpose, and so are missed more often than real prompts. Measured with the gates.
        share = sum(missed) / len(missed)
        tenths = 1 + sum(share > step for step in (0.1, 0.25, 0.6))
        return (
            f"Expect it to miss about {tenths} in 10 prompts that need it. "
            f"On held-out examples, which are harder than most prompts, it {rates}."
        )

    @property
    def held_out_errors(self) -> tuple[Case, ...]:
        return tuple(case for case in self.held_out if not case.right)

    def waived(self, force: bool) -> "GateReport":
        return replace(self, forced=force and bool(self.refusals))

    def beside(self, guards: "GateReport") -> "GateReport":
        """This report on a head, with that on the lesson's guards."""
        if guards.passed:
            return replace(self, guard_lines=guards.guard_lines)
        return replace(
            self,
            misplaced=(*guards.misplaced, *self.misplaced),
            refusals=(*guards.refusals, *self.refusals),
            problem=guards.problem or self.problem,
            forced=False,
            guard_lines=guards.guard_lines,
        )

    def about(self, texts: Container[str]) -> "GateReport":
        """Without the cases of any other text."""

        def kept(cases: Sequence[Case]) -> tuple[Case, ...]:
            return tuple(case for case in cases if case.text in texts)

        return replace(
            self, misplaced=kept(self.misplaced), trained=kept(self.trained), held_out=kept(self.held_out)
        )

    @property
    def _guards_have_said(self) -> bool:
        return any(line.verdict == "fail" for line in self.guard_lines)

    @property
    def _separation(self) -> GateLine:
        if not (self.separated or self._guards_have_said):
            return GateLine("Separation", "fail", self.reasons[0])
        right = sum(case.right for case in self.trained)
        if not self.trained:
            return GateLine("Separation", "not tested")
        verdict: GateVerdict = "pass" if right == len(self.trained) else "warn"
        return GateLine("Separation", verdict, f"{right} of {len(self.trained)}")

    @property
    def _held_out(self) -> GateLine:
        remarks = () if self._guards_have_said else self.refusals or self.weaknesses
        text = " ".join([f"{self.rates}.", *remarks] if self.rates and remarks else remarks or [self.rates])
        if remarks and self.refusals and not self.forced:
            return GateLine("Held-out", "fail", text)
        if not self.held_out:
            return GateLine("Held-out", "not tested", text and f"not tested. {text}")
        often_wrong = any(
            sum(case.positive == side for case in self.held_out_errors) >= _OFTEN * count
            for side in (True, False)
            if (count := sum(case.positive == side for case in self.held_out))
        )
        one_sided = len({case.positive for case in self.held_out}) == 1
        return GateLine("Held-out", "warn" if remarks or often_wrong or one_sided else "pass", text)

    @property
    def _regression(self) -> GateLine:
        if not self.unchanged:
            return GateLine("Regression", "not tested")
        others, prompts, flips = (
            self.unchanged.other_lessons,
            self.unchanged.past_prompts,
            self.unchanged.flips,
        )
        text = f"{counted(others, 'other lesson')} unchanged" if others else _NO_OTHER_LESSON
        if others and prompts:
            text += f" on {counted(prompts, 'past prompt')}"
        if flips:
            return GateLine("Regression", "warn", f"{text}; {flips} of its own past decisions would flip")
        return GateLine("Regression", "pass", text)


@dataclass(frozen=True)
class Draft:
    """A lesson waiting for approval. With the id of a live lesson, it is a pending edit of that one."""

    lesson: Lesson
    origin: str = "app"
    """Where it came from: `app`, `teach`, `import`, `hook`, `mcp`, a rule file and so on."""
    written: bool = False
    """Whether a writer has finished its examples. Drafts without form the writing queue."""
    writer: str = ""
    situations: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    attempts: int = 0
    report: GateReport | None = None
    base_revision: int = 0
    """The revision of the live lesson that this edits; 0 for a new lesson."""
    updated: float = field(default=0.0, compare=False)
    occasion: tuple[str, ...] = ()
    """The prompts, calls and replies that the correction answers, in the lines that `guards.cases` reads."""
    typed: str = ""
    """The correction that a writer has answered with this, from which any mending starts again."""
    transcripts: tuple[str, ...] = ()
    """The paths of those that its guards are replayed on, beside the activity log."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "occasion", tuple(map(hidden, self.occasion)))

    @property
    def id(self) -> str:
        return self.lesson.id


@dataclass(frozen=True)
class Entry:
    """A lesson as lists and the selector see it: no examples."""

    id: str
    rule: str
    when: str
    status: Status
    workspace: str = GLOBAL
    always: bool = False
    weak: bool = False
    revision: int = 0
    tag: str = ""
    """Random and stable: names the lesson in a conversation without giving its text away."""
    created: float = 0.0
    guards: tuple[Guard, ...] = ()
    head: HeadState = "fitted"
    """`pending` until its head has been through the gates, and `refused` if that failed them."""
    unenforced: str = ""
    overrides: tuple[str, ...] = ()
    excused: tuple[GuardExample, ...] = ()
    on_topics: bool = False
    """It fires on whole topics of the bank."""

    def __post_init__(self) -> None:
        _keep_visible(self, "rule", "when")

    @property
    def has_head(self) -> bool:
        return self.head == "fitted" and not self.always

    def surely_applies(self, score: float) -> bool:
        """Whether its checks of the reply may be enforced. A topic takes in more than most rules mean."""
        return self.always or (self.has_head and score > (SURE_ON_TOPICS if self.on_topics else SURE))

    @property
    def told_always(self) -> bool:
        """Every prompt gets it: it is always on, or it lacks the head that it needs and stops no call."""
        return self.always or (self.head in ("pending", "refused") and not stops_calls(self.guards))

    @property
    def only_acts(self) -> bool:
        """No prompt selects it. It comes up through its guards."""
        return not (self.has_head or self.told_always)


def live_in(entries: Iterable[Entry], home: str) -> list[Entry]:
    """A workspace's live lessons, and the global ones that none of them overrides."""
    live = [entry for entry in entries if entry.status == "live" and entry.workspace in (GLOBAL, home)]
    overridden = {tag for entry in live if entry.workspace for tag in entry.overrides}
    return [entry for entry in live if entry.workspace or entry.tag not in overridden]


@dataclass(frozen=True)
class Revision:
    number: int
    time: float
    cause: str
    lesson: Lesson


@dataclass(frozen=True)
class AuditEvent:
    """`subject` is a lesson's or fact's id; it and `detail` are emptied when that is erased."""

    number: int
    time: float
    action: str
    cause: str
    subject: str
    detail: str


@dataclass(frozen=True)
class StoredFact:
    """A fact, or a turn of a transcript."""

    id: str
    text: str
    state: FactState
    workspace: str = ""
    subject: str = ""
    """Whom a fact is about, or who spoke a turn."""
    date: str = ""
    """When it was first said: an ISO day, month or year, or empty if the source gave none."""
    source: str = ""
    line: int = 0
    thread: int = 0
    """Shared by the turns of one conversation. 0 for what stands alone."""
    topic: str = ""
    """What kind of fact it is, in the words of the model that distilled it."""
    successor: int | None = None
    number: int = 0
    restated: str = ""
    """When it was last said again, if that was later."""

    def __post_init__(self) -> None:
        _keep_visible(self, "text")

    @property
    def with_date(self) -> str:
        """What a model is sent where time matters."""
        return f"{self.text} (as of {self.restated or self.date})" if self.date else self.text

    @property
    def with_topic(self) -> str:
        """What it is found by. Questions tend to name the kind of fact, and facts only its value."""
        return f"{self.text} ({self.topic})" if self.topic else self.text


def undated(sent: str) -> str:
    """The text of a fact that was sent to a model, with its date or without."""
    text, said, day = sent.rpartition(" (as of ")
    return text if said and day.removesuffix(")").replace("-", "").isdigit() else sent


@dataclass(frozen=True)
class ActivityRow:
    """A scored prompt, a call or a reply, or an act of a guard.

    The log keys `scores` and `selected` by tag; `Activity` hands them out by lesson id.
    """

    source: str
    workspace: str
    profile: str
    revision: int
    scores: Mapping[str, float]
    selected: Sequence[str]
    shadow: bool = False
    fault: str = ""
    prompt: str = ""
    context: str = ""
    id: int = 0
    time: float = 0.0
    event: str = ""
    """Empty for a prompt. Else what a guard did, or one of `STEP_EVENTS`. `prompt` is then the command, the
    path, the tool or the reply, as `kind` says, and `context` the offending line or the added text."""
    kind: str = ""
    conversation: str = ""
    """A salted hash that the rows of one conversation share."""


STEP_EVENTS = ("called", "failed", "replied")
"""The rows for what an assistant did, with no guard in its way."""


@dataclass(frozen=True)
class Firings:
    count: int = 0
    last: float | None = None
