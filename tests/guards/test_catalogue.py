import pytest

from morrow_tui.guards.cases import GuardTrial, example_text
from morrow_tui.guards.catalogue import catalogue, named_by

ENTRIES = catalogue()


@pytest.mark.parametrize("name", ENTRIES)
def test_a_ready_guard_bears_out_its_cases(name):
    ready = ENTRIES[name]
    trial = GuardTrial.of(ready.guards)
    assert [example_text(case) for case in ready.cases if not trial.is_right(case)] == []
    assert trial.faults == []
    assert min(len(ready.stop), len(ready.allow)) >= 1
    assert all(guard.label for guard in ready.guards)


@pytest.mark.parametrize("name", ENTRIES)
def test_each_of_its_names_leads_to_it(name):
    ready = ENTRIES[name]
    found = {wording: named_by(wording, ban=True) for wording in ready.bans}
    found |= {wording: named_by(wording, ban=False) for wording in ready.demands}
    assert found
    assert {wording: key for wording, key in found.items() if key != name} == {}
