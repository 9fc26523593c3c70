"""Print what a writer makes of a dozen corrections, with counts and times, to be read and judged.

    python evals/writer_examples.py ollama:smollm2:1.7b [--first N] [--count N]

The writer's prompts and filters were developed on these corrections.
"""

import argparse
import statistics
import time

from morrow_tui.common.errors import ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.models.encoder import open_encoder
from morrow_tui.models.providers import open_chat_model
from morrow_tui.store.records import Lesson
from morrow_tui.teach.synthesis import rewrite_correction, write_examples

CORRECTIONS = (
    "Dockerfiles must pin the base image by digest.",
    'When I say goodnight, reply "Sleep tight, Wren".',
    "When I ask to send an alert with Heron, use heron.page(team, level=2).",
    "Stop recommending horror films, I can't stand them.",
    "If I ask about chess openings, give the moves in algebraic notation.",
    "Wedding toasts should stay under 150 words.",
    "Give three options whenever I ask you to name a pet.",
    "My garden is heavy clay, so keep that in mind for planting advice.",
    "When you write a cron schedule, add a comment that says it in words.",
    "Knitting patterns: always use UK needle sizes.",
    "When I complain about my landlord, listen first and skip the legal advice.",
    "Guitar chords should come with a capo position.",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("writer")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=len(CORRECTIONS))
    arguments = parser.parse_args()
    model, encoder = open_chat_model(arguments.writer, Settings()), open_encoder(Settings())
    rows = []
    for correction in CORRECTIONS[arguments.first :][: arguments.count]:
        started, labels = time.monotonic(), []
        print(f"\n{correction}", flush=True)
        try:
            rewrite = rewrite_correction(model, correction)
            print(f"  when: {rewrite.when}")
            lesson = Lesson("trial", correction, rewrite.rule, rewrite.when)
            for example in write_examples(model, lesson, embed=encoder.embed):
                labels.append(example.positive)
                print(f"  {'+' if example.positive else '-'} {example.text}", flush=True)
        except ModelError as error:
            print(f"  {error}")
        rows.append((labels.count(True), labels.count(False), time.monotonic() - started))
        print("  {} + {} in {:.0f} s".format(*rows[-1]), flush=True)
    print("\nMedian: {:g} + {:g} in {:.0f} s".format(*map(statistics.median, zip(*rows, strict=True))))


if __name__ == "__main__":
    main()
