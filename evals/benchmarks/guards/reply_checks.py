"""How many of a fixture's trials a model obeys with reply checks, and without.

    python -m evals.benchmarks.guards.reply_checks evals/trials-48.json --model ollama:smollm2:1.7b

The checks are derived from the corrections with no model. The graders see only the answers. Both figures share each
first answer, which is asked for as in the lab's `adaptive-precise` mode; one that fails a check is retried once.
"""

import argparse
from collections import Counter

from morrow_tui.common.progress import no_progress
from morrow_tui.common.settings import load_settings
from morrow_tui.guards.literal import read_rule
from morrow_tui.lab.bench import bench_of
from morrow_tui.lab.fixtures import Trials, read_fixture
from morrow_tui.lab.grading import grade_answer
from morrow_tui.lessons.drafts import with_reading
from morrow_tui.models.providers import open_chat_model
from morrow_tui.selection.injection import compose, placed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fixture")
    parser.add_argument("--model", required=True)
    parser.add_argument("--checked-only", action="store_true", help="skip the tasks that no check can change")
    options = parser.parse_args()
    settings, fixture = load_settings(), read_fixture(options.fixture, Trials)
    model = open_chat_model(options.model, settings)
    lessons = [with_reading(lesson, read_rule(lesson.rule)) for lesson in fixture.lessons]
    checking = {lesson.id for lesson in lessons if any(guard.kind == "reply" for guard in lesson.guards)}
    tally = Counter[str]()
    with bench_of(lessons, settings, no_progress) as bench:
        bench.teach()
        # Tasks whose lessons have a check come first, so that a run that is cut short has the ones that matter.
        for task in sorted(fixture.body.tasks, key=lambda task: not checking & set(task.expect)):
            selected = bench.select(task.prompt).selected
            if options.checked_only and not checking & set(selected):
                continue
            rules = compose([bench.entries[lesson_id] for lesson_id in selected]).text
            messages = [{"role": "user", "content": placed(task.prompt, rules)}]
            limit = task.max_tokens or fixture.body.max_tokens
            first = final = model.complete(messages, max_tokens=limit, temperature=0, seed=1).text
            if reason := bench.core.guards.judge_reply(first, fired=selected).reason:
                messages += [{"role": "assistant", "content": first}, {"role": "user", "content": reason}]
                final = model.complete(messages, max_tokens=limit, temperature=0, seed=1).text
            results = {
                "tasks": True,
                "with a check": bool(checking & set(selected)),
                "retried": bool(reason),
                "obeyed without checks": grade_answer(task.checks, first).passed,
                "obeyed with checks": grade_answer(task.checks, final).passed,
            }
            tally.update({name: int(holds) for name, holds in results.items()})
            print(f"{task.id}: {', '.join(name for name in [*results][1:] if results[name])}", flush=True)
    print(f"{len(checking)} of {len(lessons)} lessons have a reply check.", dict(tally))


if __name__ == "__main__":
    main()
