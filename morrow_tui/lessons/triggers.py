"""What a draft takes from the bank as its trigger: small situations or whole topics, widened or narrowed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from morrow_tui.common.errors import InputError
from morrow_tui.domain import FROM_BANK, Draft, Lesson
from morrow_tui.lessons.bank import matching
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.lessons.bank.topics import FIELD_NAMES, topics
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.lessons.examples import with_written
from morrow_tui.runtime import Runtime

_NAMED = 4
_MOST_OF_A_FIELD = 0.6


@dataclass(frozen=True)
class TriggerChoice:
    id: str
    label: str
    chosen: bool


class Triggers:
    """`morrow.triggers`."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalog = Catalog(runtime)
        self._drafts = Drafts(runtime)

    def topics_for(self, text: str) -> list[tuple[str, float]]:
        """The topics of request that a sentence bears on, each with its chance. The likeliest first."""
        lesson = Lesson("", text, text)
        return matching.ranked_topics(
            lesson, self._runtime.embed, background_of(self._runtime), only_likely=True
        )

    def choices(self, lesson: Lesson) -> list[TriggerChoice]:
        """Every topic and situation: the chosen ones first, then the best fitting of each kind in turn."""
        background, chosen = background_of(self._runtime), chosen_ids(lesson)
        ranked = [
            (rank, TriggerChoice(name, f"anything about {topics()[name].about}", name in chosen))
            for rank, (name, _) in enumerate(matching.ranked_topics(lesson, self._runtime.embed, background))
        ]
        for rank, match in enumerate(matching.rank_situations(lesson, self._runtime.embed, background)):
            found = match.situation
            ranked.append((rank, TriggerChoice(found.id, found.when, found.id in chosen)))
        return [choice for _, choice in sorted(ranked, key=lambda pair: (not pair[1].chosen, pair[0]))]

    def choose(self, draft_id: str, ids: Sequence[str]) -> Draft:
        """Swap the draft's topics and situations for these. Examples from elsewhere stay."""
        chosen = self.with_trigger(self._catalog.get_draft(draft_id).lesson, ids)
        taken = [example for example in chosen.examples if example.source.startswith(FROM_BANK)]

        def change(draft: Draft) -> Draft:
            own = tuple(
                e
                for e in draft.lesson.examples
                if not e.source.startswith(FROM_BANK) and e in chosen.examples
            )
            lesson = with_written(
                replace(draft.lesson, topics=chosen.topics, examples=own, always=False), taken
            )
            held = tuple(name for name in ids if name not in topics())
            return replace(draft, lesson=lesson, situations=held, notes=(), written=True, report=None)

        return self._drafts.update_draft(draft_id, change)

    def widen(self, draft_id: str) -> Draft:
        lesson = self._catalog.get_draft(draft_id).lesson
        if lesson.always:
            raise InputError("It is always on, so it cannot be wider.")
        for step in self._steps(lesson)[1:]:
            if not set(step) <= set(lesson.topics):
                return self.choose(draft_id, list(dict.fromkeys([*lesson.topics, *step])))
        raise InputError("It has every topic already. Make it always-on instead.")

    def narrow(self, draft_id: str) -> Draft:
        lesson = self._catalog.get_draft(draft_id).lesson
        small, *wider = self._steps(lesson)
        if lesson.always:
            return self.choose(draft_id, wider[1])
        if not lesson.topics:
            raise InputError("It has no topic to drop. Add prompts on which it should not fire.")
        kept = ([name for name in lesson.topics if name in step] for step in reversed(wider))
        return self.choose(draft_id, next((k for k in kept if 0 < len(k) < len(lesson.topics)), small))

    def with_trigger(self, lesson: Lesson, ids: Sequence[str]) -> Lesson:
        from morrow_tui.lessons.heads.samples import with_topics

        held, wanted = chosen_ids(lesson), [name for name in ids if name not in topics()]
        dropped = {f"{FROM_BANK}{name}" for name in held if name not in wanted}
        lesson = replace(lesson, examples=tuple(e for e in lesson.examples if e.source not in dropped))
        lesson = with_written(lesson, matching.bank_examples([name for name in wanted if name not in held]))
        return with_topics(
            lesson, tuple(n for n in ids if n in topics()), self._runtime.embed, background_of(self._runtime)
        )

    def with_sure_trigger(self, lesson: Lesson) -> Lesson | None:
        """For a lesson that was approved without one. None if the bank has none, or it seems meant for every reply."""
        background, unlimited = background_of(self._runtime), not (lesson.when or lesson.guards)
        found = matching.suggest_trigger(lesson, self._runtime.embed, background, may_be_always=unlimited)
        if found.topics or found.situations:
            return self.with_trigger(lesson, [*found.topics, *found.situations])
        return lesson if lesson.texts(positive=True) and not found.always else None

    def _steps(self, lesson: Lesson) -> list[list[str]]:
        """From narrow to wide: situations, the main topic, the likely ones, their field, and the next two."""
        background = background_of(self._runtime)
        ranked = matching.ranked_topics(lesson, self._runtime.embed, background)
        main = ranked[0][0]
        likely = [
            main,
            *(
                n
                for n, _ in matching.ranked_topics(lesson, self._runtime.embed, background, only_likely=True)
            ),
        ]
        in_field = [name for name, _ in ranked if topics()[name].field == topics()[main].field in FIELD_NAMES]
        close = [
            name for at, (name, _) in enumerate(ranked) if at <= max(len(likely), len(lesson.topics)) + 1
        ]
        small = matching.fitting_situations(matching.rank_situations(lesson, self._runtime.embed, background))
        return [
            small,
            *(list(dict.fromkeys(s)) for s in ([main], likely, likely + in_field, likely + in_field + close)),
        ]


def describe_trigger(lesson: Lesson) -> str:
    """Such as "anything about food". Empty if the lesson takes no trigger from the bank."""
    if lesson.topics:
        return describe_topics(lesson.topics)
    chosen = chosen_ids(lesson)
    return "; ".join(situation.when for situation in situations() if situation.id in chosen)


def describe_topics(topic_ids: Sequence[str]) -> str:
    known = [topics()[name] for name in topic_ids if name in topics()]
    chosen, sizes = (Counter(topic.field for topic in group) for group in (known, topics().values()))
    whole = {field for field in FIELD_NAMES if chosen[field] > max(1, _MOST_OF_A_FIELD * sizes[field])}
    names = list(dict.fromkeys(FIELD_NAMES[t.field] if t.field in whole else t.about for t in known))
    more = [f"and {len(names) - _NAMED} more"] if len(names) > _NAMED else []
    return f"anything about {'; '.join(names[:_NAMED] + more)}" if names else ""


def chosen_ids(lesson: Lesson) -> list[str]:
    known = {situation.id for situation in situations()}
    sources = (example.source.removeprefix(FROM_BANK) for example in lesson.examples)
    return [*lesson.topics, *dict.fromkeys(name for name in sources if name in known)]
