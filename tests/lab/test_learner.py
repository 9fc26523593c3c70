"""The real learner, on SmolLM2's tokenizer and layout shrunk to two layers of random weights."""

import json

import pytest

from morrow_tui.common.progress import no_progress
from morrow_tui.lab.notebook.training import Course
from tests.support.commands import run

peft = pytest.importorskip("peft", reason="The train extra is not installed.")
torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
PROMPTS = [
    [{"role": "user", "content": text}] for text in ("Hello.", "A rather longer prompt than that one.")
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    source, folder = "HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path_factory.mktemp("model")
    small = {"hidden_size": 36, "head_dim": 4, "intermediate_size": 36, "num_hidden_layers": 2}
    config = transformers.AutoConfig.from_pretrained(source, cache_dir=folder, initializer_range=0.5, **small)
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(source, cache_dir=folder).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def open_learner(model, tmp_path, monkeypatch):
    """In float32, so that two ways of working out a number can be compared."""
    from morrow_tui.lab.notebook import learner

    monkeypatch.setattr(learner, "_fastest_dtype", lambda device: torch.float32)
    return lambda: learner.LoraLearner(Course(model, ("puzzle",), 1, tmp_path), no_progress)


def test_a_padded_batch_writes_what_transformers_writes_for_each_prompt(open_learner):
    learner = open_learner()
    for prompt, reply in zip(PROMPTS, learner.write(PROMPTS, 40), strict=True):
        asked = torch.tensor([learner._encoded(prompt)])
        alone = learner._model.generate(asked, max_new_tokens=40, do_sample=False)[0, asked.shape[1] :]
        assert len(reply) > 40 and learner._decoded(alone.tolist()).startswith(reply)


def test_samples_that_share_rows_are_each_what_the_model_would_write_alone(open_learner, monkeypatch):
    from morrow_tui.lab.notebook import learner as module

    # Each draw is one of the two likeliest tokens, so that replies part early and late.
    monkeypatch.setattr(
        module, "_drawn", lambda logits, each, _: logits.topk(2).indices[:, torch.randint(2, [each])].tolist()
    )
    learner = open_learner()
    prompts = [*map(learner._encoded, PROMPTS)]
    for prompt, group in zip(prompts, learner._sampled(prompts, 30, 4, 1), strict=True):
        assert len(set(group)) > 1
        for reply in group:
            logits = learner._model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1]
            assert all(token in two for token, two in zip(reply, logits.topk(2).indices, strict=True))


def test_a_resumed_learner_goes_on_as_if_never_stopped(open_learner):
    steady = open_learner()
    steady.imitate([(PROMPTS[0], "Good day.")], 0.01)
    steady.save("stage", 1)
    resumed = open_learner()
    assert resumed.restore("stage") == 1
    for learner in (steady, resumed):
        learner.imitate([(PROMPTS[1], learner.sample(PROMPTS, 20, seed=2)[1][0])], 0.01)
    assert all(map(torch.equal, steady._used, resumed._used))
    assert not any(map(torch.equal, steady._used, open_learner()._used))


def test_the_command_trains_resumes_and_leaves_an_adapter(model, tmp_path):
    out = tmp_path / "out"
    command = ["eval", "train", "puzzle", "--model", model, "--out", str(out), "--episodes", "2", "--json"]
    run(*command, "--supervised-steps", "2", "--steps", "1")
    result = json.loads(run(*command, "--steps", "2").stdout)
    assert (result["id"], len(result["summary"]["reward"])) == (1, 2)
    assert all(value.any() for key, value in peft.load_peft_weights(str(out)).items() if "lora_B" in key)
    (out / "checkpoints/reinforced.safetensors").write_text("cut short")
    assert "is damaged" in run(*command, "--steps", "3", status=1).stderr
