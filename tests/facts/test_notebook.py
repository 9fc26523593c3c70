from morrow_tui.common.settings import save_settings
from tests.facts.helpers import distilled, small_model


def test_the_notebook_follows_each_chat_and_holds_only_the_users_current_facts(core, tmp_path):
    distilled(core, tmp_path, "User: I live in Oslo. My manager is Dana.", small_model())
    assert core.memory.notebook() == "I live in Oslo.\nMy manager is Dana."
    later = "User: I moved to Lima. The platform team's manager is Omar. My neighbour's dog is Bruno."
    distilled(core, tmp_path, later, small_model())
    assert core.memory.notebook() == "My manager is Dana.\nI moved to Lima."


def test_a_full_notebook_drops_whole_facts_and_keeps_what_was_said_most(core, tmp_path):
    said = [
        "I row for Vesta.",
        "My locker is number 82.",
        "My boat is called Tern.",
        "I am tired.",
        "I row for Vesta.",
    ]
    distilled(core, tmp_path, "\n".join(f"User: {text}" for text in said), small_model())
    for budget in range(1, 90):
        text = core.memory.notebook(budget=budget)
        assert len(text) <= budget and set(text.splitlines()) <= set(said)
    save_settings({"notebook_budget": 40})
    assert core.memory.notebook() == "I row for Vesta.\nMy boat is called Tern."
