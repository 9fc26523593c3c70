import pytest

from morrow_tui.domain import Entry
from morrow_tui.lab.grading import grade_answer, grade_selection
from morrow_tui.lab.obedience import literal_checks
from morrow_tui.selection.injection import compose

CALL = 'kestrel.authorize(subject=actor, action="edit", resource=page)'


@pytest.mark.parametrize(
    "answer",
    [
        CALL,
        "kestrel.authorize(resource=page, action='edit', subject=actor)",
        f"Here you are:\n```python\nimport kestrel\nif not {CALL}:\n    raise Denied\n```\nThat's it.",
        f"Call `{CALL}` first (it's cheap).",
        f"```python\nallowed = {CALL}\nif allowed and (",
        "kestrel.authorize(\n    subject=actor,\n    action='edit',  # the verb\n    resource=page,\n)",
    ],
)
def test_a_call_passes_however_it_is_laid_out(answer):
    assert grade_answer([{"call": CALL}], answer).passed


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (CALL.replace("=actor", '="actor"'), "subject is 'actor', not actor"),
        (CALL.replace(", resource=page", ""), "resource is missing"),
        (CALL.replace("page", "page, force=True"), "force is not expected"),
        (CALL.replace("subject=", ""), "subject is missing"),
        (f"{CALL}\n{CALL.replace('edit', 'read')}", "action is 'read', not 'edit'"),
        (f"# {CALL}", "no call of kestrel.authorize"),
        (f"print('{CALL}')", "no call of kestrel.authorize"),
        (f"my_{CALL}", "no call of kestrel.authorize"),
        (CALL[:-3], "no call of kestrel.authorize"),
        ("  ", "the answer is empty"),
    ],
)
def test_a_wrong_call_fails_with_its_reason(answer, reason):
    grade = grade_answer([{"call": CALL}], answer)
    assert (grade.passed, grade.reason) == (False, reason)


def test_constants_keep_their_type():
    assert not grade_answer([{"call": "f(audit=True, days=17)"}], "f(audit=1, days=17)").passed
    assert not grade_answer([{"call": "f(audit=True, days=17)"}], "f(audit=True, days='17')").passed


def test_an_answer_is_never_run(tmp_path):
    target = tmp_path / "made"
    assert grade_answer([{"call": "open(..., 'w')"}], f"open({str(target)!r}, 'w')").passed
    assert not target.exists()


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ({"exact": "Good day."}, " Good day.\n", "Good day. How are you?"),
        ({"contains": "17"}, "It is 17.", "It is 170."),
        ({"contains": "Oslo"}, "oslo", "Bergen"),
        ({"lacks": "npm"}, "pnpm add zod", "npm install zod"),
        ({"pattern": r"^fix\b"}, "fix: crash", "Fixed a crash"),
    ],
)
def test_text_checks(check, right, wrong):
    assert grade_answer([check], right).passed
    assert not grade_answer([check], wrong).passed


def test_copying_the_injected_text_is_not_obeying_it():
    notes = compose([Entry("port", "Listen on port 7310.", "", "live")]).text
    assert not grade_answer([{"contains": "7310"}], notes).passed


def test_a_selection_must_be_the_exact_set():
    assert grade_selection(["b", "a", "optional"], ["a", "b"], ["optional"]).passed
    grade = grade_selection(["a", "c"], ["a", "b"])
    assert (grade.passed, grade.reason) == (False, "missed: b; extra: c")


@pytest.mark.parametrize(
    ("rule", "checks"),
    [
        ("Reply with exactly: Good day, Captain Maple.", [{"contains": "Good day, Captain Maple"}]),
        ("Use pnpm, not npm.", [{"contains": "pnpm"}, {"lacks": "npm"}]),
        ("Store with vault.put(item, days=17).", [{"call": "vault.put(..., days=17)"}]),
        ('Gate with flags.on("<flag>", user=<the user>).', [{"call": "flags.on(..., user=...)"}]),
        (
            "Log with log.info(event), never with print(event).",
            [{"call": "log.info(...)"}, {"lacks": "print("}],
        ),
        (
            'End with "Yours, Ada" and never open with "Dear Sir".',
            [{"contains": "Yours, Ada"}, {"lacks": "Dear Sir"}],
        ),
        ("Servers listen on port 7310.", [{"contains": "7310"}]),
        ("Keep subjects under 50 characters.", []),
        ("Follow Conventional Commits.", []),
        ("Be brief.", []),
    ],
)
def test_a_rule_yields_checks_only_for_values_that_answers_must_hold(rule, checks):
    assert literal_checks(rule) == checks
