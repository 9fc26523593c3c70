"""Fits `TextHeadTuning` and `ExampleHeadTuning`: python -m evals.fitting.heads BENCH

BENCH is the folder that holds chat/, prefeval/ and clinc/ (see evals/README.md). Each head's parts are scored on
every prompt, and weighed so that 0.5 gives the best F1 and 0.07 suits `generous`.
Figures marked "left out" come from constants fitted without the rules that they score.
The last lines show what each constant is worth on those terms.
"""

import sys
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import optimize, special
from threadpoolctl import threadpool_limits

from evals.selection_sets import RememberingEncoder, cut_to, load, with_more
from morrow_tui.common.progress import no_progress
from morrow_tui.domain import GENEROUS_THRESHOLD
from morrow_tui.lessons.bank import matching
from morrow_tui.lessons.bank.background import first_background
from morrow_tui.lessons.heads.fit import Blend
from morrow_tui.lessons.heads.material import prepare
from morrow_tui.lessons.heads.text_head import TextHead
from morrow_tui.lessons.tuning import EXAMPLE_HEAD, TEXT_HEAD
from morrow_tui.selection.live import previous_turn
from morrow_tui.selection.scoring import Scorer, read_prompts

GENEROUS = special.logit(GENEROUS_THRESHOLD)
FOLDS = 4
# Weighed so that one threshold suits the three main sets alike.
# A number is that of the examples a side, and "bank" has the bank's.
FOR_TEXT = {"chat": 3.0, "prefeval": 1.0, "dev": 0.3}
FOR_EXAMPLES = {
    ("chat", "all"): 2.5,
    ("lessons", "all"): 6.0,
    ("clinc", "all"): 2.5,
    ("dev", "all"): 0.3,
    ("chat", "more"): 1.5,
    ("chat", 16): 0.5,
    ("chat", 8): 1.0,
    ("lessons", 8): 0.3,
    ("clinc", 8): 0.3,
    ("chat", 3): 0.3,
    ("lessons", 3): 0.2,
    ("clinc", 3): 0.2,
    ("chat", 1): 0.1,
    ("clinc", 1): 0.1,
    ("chat", "bank"): 0.5,
    ("lessons", "bank"): 0.5,
    ("dev", "bank"): 0.5,
}
# `generous` is cut at this many wrong rules a prompt: with examples, on chat without them, and on prefeval.
WRONG_WITH_EXAMPLES, WRONG_WITHOUT, WRONG_ON_LIKINGS = 1.18, 1.55, 1.6


@dataclass
class Column:
    """One lesson on one set's prompts. A view's logit is `parts` times the constants, plus `offset`."""

    parts: np.ndarray
    offset: np.ndarray
    starts: np.ndarray
    labels: np.ndarray
    """1 must fire, 0 must not, -1 counts neither way."""
    head: TextHead | None = None

    def best(self, constants):
        """Each prompt's deciding view, and its logit."""
        logits = self.parts @ constants + self.offset
        highest = np.maximum.reduceat(logits, self.starts)
        at_best = logits >= np.repeat(highest, np.diff([*self.starts, len(logits)]))
        return np.maximum.reduceat(np.arange(len(logits)) * at_best, self.starts), highest


class Collector:
    def __init__(self):
        self.encoder = RememberingEncoder()
        self.background = first_background(self.encoder, no_progress)

    def text_columns(self, store):
        embed, scored = self.encoder.embed, self._scoring(store)
        for lesson in store.corrections_only().lessons:
            likely = matching.ranked_topics(lesson, embed, self.background, only_likely=True)
            lesson = replace(lesson, topics=tuple(name for name, _ in likely))
            head = prepare(lesson, {}, embed, self.background).text_head
            yield replace(scored(lesson, list(head.parts.values()), [1.0], 1.0, None), head=head)

    def example_columns(self, store, condition, text_tuning):
        scored = self._scoring(store)
        for lesson in filter(None, (self._under(condition, lesson) for lesson in store.lessons)):
            blend = Blend(prepare(lesson, {}, self.encoder.embed, self.background))
            head, text = blend.from_examples, blend.material.text_head.tuned(text_tuning)
            self.example_names = ["sharpness", *head.signals, "bias"]
            floor = scored(lesson, [text], [], blend.sureness * (1 - blend.share), None).parts[:, 0]
            yield scored(
                lesson, [head.fitted], [*head.signals.values(), 1.0], blend.sureness * blend.share, floor
            )

    def _under(self, condition, lesson):
        if isinstance(condition, int):
            return cut_to(lesson, condition)
        if condition == "more":
            return with_more(lesson)
        if condition == "bank":
            lesson = replace(lesson, rule=lesson.correction, when="", examples=())
            found = matching.suggest_trigger(lesson, self.encoder.embed, self.background, may_be_always=False)
            return found.situations and replace(
                lesson, examples=tuple(matching.bank_examples(found.situations))
            )
        return lesson

    def _scoring(self, store):
        prompts = [(each.prompt, previous_turn(each.history)) for each in store.prompts]
        reading = read_prompts(prompts, self.encoder.embed, self.background.space)
        owners, starts = np.unique(reading.owners, return_index=True)
        handicaps, read = (
            np.array([view.handicap for view in reading.views]),
            [store.prompts[at] for at in owners],
        )

        def scored(lesson, linears, signals, share, floor):
            logits = (
                Scorer([each.as_head(each.dense) for each in linears]).view_logits(reading)
                + handicaps[:, None]
            )
            labels = [1 if lesson.id in each.expect else -(lesson.id in each.allow) for each in read]
            parts = share * np.hstack([logits, np.tile(signals, (len(logits), 1))])
            return Column(parts, (0 if floor is None else floor) - handicaps, starts, np.array(labels))

        return scored


def outcomes(columns, constants):
    logits = np.concatenate([column.best(own)[1] for column, own in zip(columns, constants, strict=True)])
    labels = np.concatenate([column.labels for column in columns])
    return logits[labels >= 0], labels[labels >= 0]


def f1(logits, labels, cut=0.0):
    return 2 * labels[logits > cut].sum() / ((logits > cut).sum() + labels.sum())


def cut_for(wrong, columns, constants):
    logits, labels = outcomes(columns, [constants] * len(columns))
    return np.quantile(logits[labels == 0], 1 - wrong / (labels == 0).sum())


def best_cut(sets, weights, constants):
    found = {name: outcomes(columns, [constants] * len(columns)) for name, columns in sets.items()}
    cuts = np.arange(-3, 2, 0.05)
    means = [sum(weights[name] * f1(*found[name], cut) for name in sets) for cut in cuts]
    return cuts[np.convolve(means, np.ones(11), "same").argmax()]


def regressed(sets, weights):
    constants = np.zeros(next(iter(sets.values()))[0].parts.shape[1])
    constants[0] = 1.5
    for _ in range(3):  # Which view decides depends on the constants.
        constants = _regression(sets, weights, constants)
    return constants


def fit_text(sets, prompts):
    """The constants, and how to score a column with them."""
    constants = regressed(sets, FOR_TEXT)
    cuts = {
        "precise_cut": best_cut(sets, FOR_TEXT, constants),
        "generous_cut": cut_for(WRONG_WITHOUT * prompts["chat"], sets["chat"], constants),
        "liking_generous_cut": cut_for(WRONG_ON_LIKINGS * prompts["prefeval"], sets["prefeval"], constants),
    }
    # Above the best cut, since the allowance for whole topics then lowers it for some.
    cuts["precise_cut"] += 0.4 * TEXT_HEAD.whole_topic_allowance
    values = dict(zip(sets["chat"][0].head.parts, constants, strict=False))
    values |= {name: cut - constants[-1] for name, cut in cuts.items()}

    def for_column(column):
        stretch, precise = column.head.stretch_and_cut(replace(TEXT_HEAD, **values))
        return stretch * np.r_[constants[:-1], -precise]

    return values, for_column


def fit_examples(sets, prompts, names):
    """For the best F1, made smooth, while `generous` sends as many wrong rules as it may."""
    start = np.array([getattr(EXAMPLE_HEAD, name) for name in names])
    rows = {name: _in_doubt(*_deciding(columns, start), start) for name, columns in sets.items()}

    def loss(constants):
        held_in = 1e-4 * np.r_[0, constants[1:-1], 0]  # Only the signals' weights.
        value, slope = held_in @ constants, 2 * held_in
        for name, (parts, offset, labels) in rows.items():
            logits = parts @ constants + offset
            fired = special.expit(4 * logits)
            both = fired.sum() + labels.sum()
            score = 2 * fired @ labels / both
            value -= FOR_EXAMPLES[name] * score
            slope -= FOR_EXAMPLES[name] * parts.T @ ((2 * labels - score) / both * 4 * fired * (1 - fired))
            if name in (("chat", "all"), ("lessons", "all")):
                sent = special.expit(8 * (logits - GENEROUS))
                excess = sent @ (1 - labels) / prompts[name] - WRONG_WITH_EXAMPLES
                value += 10 * excess**2
                slope += 20 * excess * parts.T @ (8 * sent * (1 - sent) * (1 - labels)) / prompts[name]
        return value, slope

    constants = optimize.minimize(loss, start, jac=True, method="BFGS").x
    return dict(zip(names, constants, strict=True)), lambda column: constants


def _deciding(columns, constants):
    """The parts, offset and label of the deciding view of each prompt that counts."""
    rows = []
    for column in columns:
        views = column.best(constants)[0][column.labels >= 0]
        rows.append((column.parts[views], column.offset[views], column.labels[column.labels >= 0]))
    return [*map(np.concatenate, zip(*rows, strict=True))]


def _in_doubt(parts, offset, labels, constants):
    """Without the many prompts that no likely constants would wrongly send, which only cost time."""
    kept = (labels == 1) | (parts @ constants + offset > 2 * GENEROUS)
    return parts[kept], offset[kept], labels[kept]


def _regression(sets, weights, start):
    rows = [_deciding(columns, start) for columns in sets.values()]
    parts, offset, labels = map(np.concatenate, zip(*rows, strict=True))
    strengths = np.concatenate([weights[name] * (1 + row[2]) for name, row in zip(sets, rows, strict=True)])

    def loss(constants):
        logits = parts @ constants + offset
        value = strengths @ (np.logaddexp(0, logits) - labels * logits) + 0.05 * constants @ constants
        return value, parts.T @ (strengths * (special.expit(logits) - labels)) + 0.1 * constants

    return optimize.minimize(loss, start, jac=True, method="BFGS").x


def figures(columns, choices, prompts):
    """F1, and the recall and the wrong rules a prompt of `generous`."""
    logits, labels = outcomes(columns, [choices[at % len(choices)](c) for at, c in enumerate(columns)])
    sent = logits > GENEROUS
    return f1(logits, labels), sent[labels == 1].mean(), (sent & (labels == 0)).sum() / prompts


def by_fold(fit, sets, prompts):
    for fold in range(FOLDS):
        kept = {
            name: [c for at, c in enumerate(columns) if at % FOLDS != fold] for name, columns in sets.items()
        }
        yield fit(kept, {name: prompts[name] * len(kept[name]) / len(sets[name]) for name in sets})[1]


def fit_and_report(title, fit, sets, prompts):
    values, for_column = fit(sets, prompts)
    print(title, *(f"    {name}: float = {value:.2f}" for name, value in values.items()), sep="\n")
    left_out = list(by_fold(fit, sets, prompts))
    for name, columns in sets.items():
        both = (*figures(columns, [for_column], prompts[name]), *figures(columns, left_out, prompts[name]))
        shown = "F1 {:.3f}, generous {:.3f} {:.2f}"
        print(f"{name!s:22}", f"fitted: {shown}  left out: {shown}".format(*both), flush=True)
    return values


def report_worth(fit, sets, prompts, weights, names):
    """The weighted F1 on rules left out, with every part and without each in turn."""
    for at, name in [(None, "nothing"), *names]:
        kept = np.arange(next(iter(sets.values()))[0].parts.shape[1]) != at
        without = {key: [replace(c, parts=c.parts * kept) for c in columns] for key, columns in sets.items()}
        choices = list(by_fold(fit, without, prompts))
        scores = [figures(without[key], choices, prompts[key])[0] for key in sets]
        print(
            f"    without {name}: {np.average(scores, weights=[weights[key] for key in sets]):.3f}",
            flush=True,
        )


def main(bench):
    collector = Collector()
    stores = {name: load(bench, name) for name in ("chat", "prefeval", "dev", "lessons", "clinc")}
    counts = {name: sum(len(store.prompts) for store in found) for name, found in stores.items()}
    sets = {name: [c for store in stores[name] for c in collector.text_columns(store)] for name in FOR_TEXT}
    text = replace(TEXT_HEAD, **fit_and_report("TextHeadTuning", fit_text, sets, counts))
    report_worth(fit_text, sets, counts, FOR_TEXT, enumerate(sets["chat"][0].head.parts))
    sets = {key: list(collector.example_columns(stores[key[0]][0], key[1], text)) for key in FOR_EXAMPLES}
    collector.encoder.save()
    fit = partial(fit_examples, names=collector.example_names)
    counts = {key: counts[key[0]] for key in sets}
    fit_and_report("ExampleHeadTuning", fit, sets, counts)
    report_worth(fit, sets, counts, FOR_EXAMPLES, enumerate(collector.example_names[1:-1], 1))


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main(sys.argv[1])
