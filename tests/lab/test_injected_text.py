import pytest
from hypothesis import given
from hypothesis import strategies as st

from morrow_tui.domain import Entry
from morrow_tui.selection.injection import CLOSING, OPENING, compose, placed, without_injections


@pytest.mark.parametrize(
    ("when", "line"),
    [
        ("The user asks for tea.", "- When the user asks for tea: Serve it hot."),
        ("Brewing tea", "- When brewing tea: Serve it hot."),
        ("when Ada visits", "- When Ada visits: Serve it hot."),
        ("", "- Serve it hot."),
    ],
)
def test_a_rule_opens_with_when_it_applies(when, line):
    assert compose([Entry("tea", "Serve it hot.", when, "live")]).text.splitlines()[1] == line


def test_nothing_selected_adds_nothing():
    assert placed("Hello", compose([]).text) == "Hello"


_WORDS = st.lists(st.sampled_from(["tea ", "x" * 90, "\n- ", OPENING, CLOSING]), max_size=6).map("".join)


@given(st.lists(_WORDS, max_size=8), st.lists(_WORDS, max_size=3), st.integers(0, 900))
def test_rules_go_in_whole_within_the_budget_and_come_out_again(texts, facts, budget):
    rules = [Entry(str(at), f"<{at}>{text}</{at}>", "asked", "live") for at, text in enumerate(texts)]
    injection = compose(rules, budget, facts=facts)
    assert len(injection.text) <= budget
    assert sorted(injection.included + injection.left_out) == [rule.id for rule in rules]
    for rule in rules:
        assert (
            (f"<{rule.id}>" in injection.text)
            == (f"</{rule.id}>" in injection.text)
            == (rule.id in injection.included)
        )
    assert without_injections(placed("My request", injection.text)) == "My request"
