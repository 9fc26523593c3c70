"""F1 against the number of answers about one's own prompts: python -m evals.benchmarks.selection.questions BENCH

Half of bench/chat's prompts are the user's past, and its labels answer the questions (a prompt that counts neither
way is skipped, and uses up its turn). F1 is taken on the other half. Then the halves change places.
"""

import json
import sys

from evals.benchmarks.selection.stores import CAUSE, choices, empty_store, encoder, teach
from evals.selection_sets import load
from morrow_tui.lab.selection.metrics import measure

ROUNDS = (10, 10, 20)


def curve(store, with_examples, rounds=ROUNDS):
    judged, chosen = [], [[] for _ in range(len(rounds) + 1)]
    for half in (0, 1):
        past, others = store.prompts[half::2], store.prompts[1 - half :: 2]
        judged += others
        with empty_store() as core:
            ids, chat = (
                teach(core, store.lessons, with_examples=with_examples),
                core.store.path.with_name("chat.json"),
            )
            chat.write_text(json.dumps([{"role": "user", "content": each.prompt} for each in past]))
            labels, skipped = (
                {each.prompt.strip(): each for each in past},
                {lesson_id: set() for lesson_id in ids},
            )
            for at, number in enumerate((0, *rounds)):
                for lesson_id, name in ids.items() if number else ():
                    if core.snapshot().entries[lesson_id].has_head:
                        _answer(core, lesson_id, name, chat, labels, number, skipped[lesson_id])
                chosen[at] += choices(core, others, ids)
    return [round(measure(judged, each).f1, 3) for each in chosen]


def _answer(core, lesson_id, name, chat, labels, number, skipped):
    asked = core.questions.least_sure(lesson_id, [chat], number=number + len(skipped))
    asked = [question for question in asked if question.prompt not in skipped][:number]
    skipped |= {q.prompt for q in asked if q.prompt not in labels or name in labels[q.prompt].allow}
    answers = [(q, name in labels[q.prompt].expect) for q in asked if q.prompt not in skipped]
    core.questions.answer(lesson_id, answers, cause=CAUSE)


if __name__ == "__main__":
    (chat_store,) = load(sys.argv[1], "chat", "all")
    for title, examples in (("a model's examples", True), ("no model", False)):
        print(
            f"{title}, after 0, 10, 20 and 40 questions a lesson:", *curve(chat_store, examples), flush=True
        )
    encoder().save()
