"""Printing what the gates found."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from morrow_tui.cli.shared import say
from morrow_tui.common.errors import InputError
from morrow_tui.common.text import one_line
from morrow_tui.lessons.approval import Outcome

_CASES_SHOWN = 8


def outcome_json(outcome: Outcome) -> dict[str, Any]:
    report = outcome.report
    cases = report.misplaced or report.held_out_errors
    return {
        "id": outcome.id,
        "status": outcome.status,
        "passed": outcome.passed,
        "weak": outcome.passed and report.weak,
        "reasons": report.reasons,
        "summary": report.summary,
        "gates": [asdict(line) for line in report.lines],
        "flips": [{"prompt": flip.prompt, "fires": flip.fires} for flip in outcome.regression.flips],
        "cases": [{"text": case.text, "positive": case.positive, "score": case.score} for case in cases],
    }


def say_outcome(outcome: Outcome, *, with_cases: bool = True) -> None:
    report = outcome.report
    marks = ", forced" if report.forced else ", weak" if report.weak else ""
    verdict = (
        f"{outcome.status}, revision {outcome.revision}{marks}"
        if outcome.passed
        else "refused, kept as a draft"
    )
    expected = [report.summary] if outcome.passed and report.summary else []
    say(
        " ".join(
            [f"{outcome.draft_id or outcome.id}: {verdict}.", *dict.fromkeys([*report.reasons, *expected])]
        )
    )
    if report.reasons and (with_cases or not outcome.passed):
        for case in (report.misplaced or report.held_out_errors)[:_CASES_SHOWN]:
            say(
                f"    {case.score:.2f}  should {'fire' if case.positive else 'not fire'}: {one_line(case.text, 90)}"
            )
    for flip in outcome.regression.flips[:_CASES_SHOWN]:
        say(
            f"    {flip.after:.2f}  {'now' if flip.fires else 'no longer'} fires on: {one_line(flip.prompt, 90)}"
        )


def fail_if_refused(outcomes: Sequence[Outcome]) -> None:
    refused = [outcome for outcome in outcomes if not outcome.passed]
    if refused:
        names = ", ".join(outcome.draft_id for outcome in refused[:5]) + (", …" if len(refused) > 5 else "")
        waivable = any(outcome.report.separated for outcome in refused)
        raise InputError(
            f"The gates refused {names}. Mend the draft in the app"
            + (", or let it go live all the same with `morrow approve ID --force`." if waivable else ".")
        )
