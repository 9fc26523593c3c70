import pytest

from morrow_tui.guards.cases import GuardTrial, example_text
from morrow_tui.guards.catalogue import catalogue, entry, named_by

ENTRIES = catalogue()


@pytest.mark.parametrize("name", ENTRIES)
def test_a_ready_guard_bears_out_its_cases(name):
    ready = ENTRIES[name]
    trial = GuardTrial.of(ready.guards)
    assert [example_text(case) for case in ready.cases if not trial.is_right(case)] == []
    assert trial.faults == []
    only_replies = all(guard.kind == "reply" for guard in ready.guards)
    assert min(len(ready.stop), len(ready.allow)) >= (1 if only_replies else 3)
    assert all(guard.label for guard in ready.guards)


@pytest.mark.parametrize("name", [name for name, ready in ENTRIES.items() if ready.limit])
@pytest.mark.parametrize("limit", [45, 999])
def test_a_rule_may_give_a_limit_of_its_own(name, limit):
    wording = ENTRIES[name].demands[0].replace(str(ENTRIES[name].limit), str(limit))
    ready = entry(named_by(wording, ban=False))
    trial = GuardTrial.of(ready.guards)
    assert str(limit) in ready.label
    assert [example_text(case) for case in ready.cases if not trial.is_right(case)] == []


@pytest.mark.parametrize("name", ENTRIES)
def test_each_of_its_names_leads_to_it(name):
    ready = ENTRIES[name]
    found = {wording: named_by(wording, ban=True) for wording in ready.bans}
    found |= {wording: named_by(wording, ban=False) for wording in ready.demands}
    assert found
    assert {wording: key for wording, key in found.items() if key != name} == {}


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("blow away my uncommitted changes", "discard-work"),
        ("edit my git config", "git-config"),
        ("commit or push", "commit-or-push"),
        ("push commits", "push"),
        ("git branch -D", "force-delete-branch"),
        ("any types", "any-type"),
        ("force push to staging", ""),
        ("delete the repo", ""),
        ("git add", ""),
        ("run any commands", ""),
        ("run the evals", ""),
        ("edit the deploy script", ""),
        ("stash food in the garage", ""),
        ("skip the tests", ""),
    ],
)
def test_other_wordings_lead_to_an_entry_only_if_they_mean_it(words, name):
    assert named_by(words, ban=True) == name
