import json
import stat
import sys

import pytest

from morrow_tui.common.errors import InputError, ModelError, StoreError
from morrow_tui.common.settings import Settings
from morrow_tui.lab.calibration import run_calibration
from morrow_tui.lab.charts import charts_of
from morrow_tui.lab.fixtures import Calibration, Trials, read_fixture
from morrow_tui.lab.questions import MODES
from morrow_tui.lab.record import LabRecord, content_hash
from morrow_tui.lab.regrading import regrade_by_checks, regrade_by_model
from morrow_tui.models.chat import Reply
from tests.lab.making import EVALS, GREETING, TASKS, gullible, report, run_small, write_fixture
from tests.support.fake_models import ScriptedModel


def passes(run, measure="answer"):
    return {row.mode: row.cells[measure].rate.passed for row in report(run).rows}


def test_each_mode_sends_its_own_rules_and_is_graded_twice(tmp_path):
    def counting(messages):
        return Reply(gullible(messages), prompt_tokens=len(messages[0]["content"]))

    run = run_small(tmp_path, ScriptedModel(counting), modes=MODES)
    sent = {(t.slot.mode, t.slot.task): t for t in LabRecord().trials(run.id)}
    assert run.finished and len(sent) == 12
    assert sent["ordinary", "hello"].messages == [{"role": "user", "content": "Greet me."}]
    assert sent["adaptive-precise", "hello"].details["selected"] == ["greeting"]
    assert sent["adaptive-precise", "sum"].messages == sent["ordinary", "sum"].messages
    for mode in ("inject-all", "adaptive-generous"):
        assert "acorn.archive" in sent[mode, "sum"].messages[0]["content"]
    for mode, cutoff in run.summary["cosine cutoffs"].items():
        about = sent[mode, "hello"].details
        assert about["selected"] == [lesson for lesson, score in about["scores"].items() if score > cutoff]
    assert passes(run).items() >= {"ordinary": 1, "inject-all": 1, "adaptive-precise": 2}.items()
    assert passes(run, "selection").items() >= {"inject-all": 0, "adaptive-precise": 2}.items()

    found = report(run)
    everything = next(row for row in found.rows if row.mode == "inject-all")
    assert everything.tokens.mean == len(sent["inject-all", "hello"].messages[0]["content"]) - len(
        "Greet me."
    )
    assert (everything.pairs.missed, everything.pairs.extra) == (0, 5)
    gains = {(gap.row.mode, gap.against.mode): gap.difference.value for gap in found.comparisons}
    assert gains["adaptive-precise", "inject-all"] == 0.5
    assert all(bar.trials and 0 <= bar.end <= 1 for chart in charts_of(found) for bar in chart.bars)


def test_repetitions_are_asked_with_their_own_seeds(tmp_path):
    models = [ScriptedModel("4", name=name) for name in ("openai:a", "openai:b")]
    run = run_small(tmp_path, *models, repetitions=3, temperature=0.3, max_tokens=9)
    assert run.answered == 24
    assert [call["seed"] for call in models[1].calls] == [1, 2, 3] * 4
    assert {(call["temperature"], call["max_tokens"]) for call in models[0].calls} == {(0.3, 9)}
    assert run.plan.models == {"openai:a": "openai:a@scripted", "openai:b": "openai:b@scripted"}


def test_an_error_is_no_wrong_answer_and_is_asked_again(tmp_path):
    run = run_small(tmp_path, ScriptedModel(ModelError("overloaded"), gullible))
    ordinary = report(run).rows[0]
    assert (run.errors, ordinary.cells["answer"].rate.trials, ordinary.cells["answer"].rate.value) == (
        1,
        1,
        1,
    )
    assert any("1 error" in warning and "overloaded" in warning for warning in report(run).warnings)

    mended = ScriptedModel(gullible)
    resumed = run_small(tmp_path, mended)
    assert (resumed.id, resumed.finished, resumed.errors, len(mended.calls)) == (run.id, True, 0, 1)


def test_a_mode_that_keeps_failing_is_given_up_and_the_rest_go_on(tmp_path):
    tasks = [TASKS[1] | {"id": str(number)} for number in range(6)]
    model = ScriptedModel(
        lambda messages: ModelError("too long") if GREETING in messages[0]["content"] else "4"
    )
    run = run_small(tmp_path, model, modes=["inject-all", "retrieval"], tasks=tasks)
    assert (run.errors, run.answered) == (3, 6)


@pytest.mark.parametrize("change", [{"fresh": True}, {"max_tokens": 7}, {"modes": ["ordinary"]}])
def test_only_the_same_plan_resumes(tmp_path, change):
    stopped = run_small(tmp_path, ScriptedModel(ModelError("down")))
    assert run_small(tmp_path, ScriptedModel("4"), **change).id != stopped.id


def test_a_baseline_that_is_already_high_is_warned_of(tmp_path):
    def warned(model):
        return any("no memory at all" in warning for warning in report(run_small(tmp_path, model)).warnings)

    assert warned(ScriptedModel(GREETING))
    assert not warned(ScriptedModel(gullible))


def test_corrected_checks_add_a_grade_beside_the_first(tmp_path):
    run = run_small(tmp_path, ScriptedModel(gullible))
    corrected = [TASKS[0] | {"checks": [{"contains": "4"}]}, TASKS[1] | {"prompt": "Another question"}]
    result = regrade_by_checks(
        LabRecord(), run, read_fixture(write_fixture(tmp_path, tasks=corrected), Trials)
    )
    assert result.ungraded == 2
    assert passes(run) == {"ordinary": 1, "inject-all": 1}
    assert passes(run, "regraded by checks") == {"ordinary": 1, "inject-all": 0}
    assert report(run).agreements[0].share == 0
    regrade_by_checks(LabRecord(), run)
    assert str(report(run).agreements[0]) == "4/4 100%, kappa 1.00"


def test_a_model_grades_each_different_answer_once_and_resumes(tmp_path):
    run = run_small(tmp_path, ScriptedModel(gullible), repetitions=2)
    lenient = {"reason": "fine", "passed": True}
    with pytest.raises(ModelError):
        regrade_by_model(LabRecord(), run, ScriptedModel(lenient, ModelError("down")))
    grader = ScriptedModel(lenient, lenient, "no idea")
    assert regrade_by_model(LabRecord(), LabRecord().run(), grader).ungraded == 2
    assert len(grader.calls) == 3  # So many different cases were left.
    assert not any("inject-all" in json.dumps(call["messages"]) for call in grader.calls)
    assert str(report(run).agreements[0]) == "4/6 67%, kappa 0.00"


def test_the_calibration_study_tries_its_cutoffs_on_fresh_prompts():
    fixture = read_fixture(EVALS / "calibration-v1.json", Calibration)
    run = run_calibration(LabRecord(), fixture, Settings())
    assert (len(fixture.body.calibration), run.answered, len(report(run).rows)) == (12, 24 * 6, 6)
    for scorer in ("cosine", "head"):
        edge, middle = (run.summary[f"{scorer}, {tie}"] for tie in ("permissive", "mid-margin"))
        assert all(edge[lesson] <= middle[lesson] for lesson in edge) and edge != middle
    for about in (trial.details for trial in LabRecord().trials(run.id)):
        assert set(about["selected"]) == {
            key for key, score in about["scores"].items() if score > about["cutoffs"][key]
        }


@pytest.mark.parametrize(("name", "lessons", "tasks"), [("round2", 3, 12), ("trials-48", 48, 50)])
def test_the_shipped_fixtures_have_their_shape_and_share_no_prompt_with_training(name, lessons, tasks):
    fixture = read_fixture(EVALS / f"{name}.json", Trials)
    assert (len(fixture.lessons), len(fixture.body.tasks)) == (lessons, tasks)
    trained = {example.text.lower() for lesson in fixture.lessons for example in lesson.examples}
    assert not trained & {task.prompt.lower() for task in fixture.body.tasks}


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"checks": [{"call": "not a call"}]}, "`tasks`, item 2, `checks`, item 1: must be one Python call"),
        ({"checks": [{"pattern": "("}]}, "not a regular expression"),
        ({"checks": [{"equals": "4"}]}, "one of call, exact, contains, lacks, pattern"),
        ({"checks": []}, "`checks`"),
        ({"expect": ["nowhere"]}, "the pack has no such lesson"),
        ({"id": "hello"}, "used more than once"),
        ({"promt": "x"}, "`promt` is unknown"),
    ],
)
def test_a_bad_fixture_is_refused_with_the_place(tmp_path, task, message):
    with pytest.raises(InputError, match=r"small\.json") as refusal:
        read_fixture(write_fixture(tmp_path, tasks=[TASKS[0], TASKS[1] | task]), Trials)
    assert message in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_hash_is_of_the_content_not_the_bytes(tmp_path, encoding):
    path = write_fixture(tmp_path)
    before = content_hash(read_fixture(path, Trials).content())
    path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    assert content_hash(read_fixture(path, Trials).content()) == before


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_the_record_is_private_and_reading_it_creates_nothing(tmp_path, home):
    assert LabRecord().runs() == [] and not home.exists()
    run_small(tmp_path, ScriptedModel("4"))
    assert [(path.name, stat.S_IMODE(path.stat().st_mode)) for path in home.iterdir()] == [("lab.db", 0o600)]


def test_another_database_is_not_taken_for_the_record(taught):
    with pytest.raises(StoreError, match="not the lab's record"):
        LabRecord(taught.store.path).runs()
