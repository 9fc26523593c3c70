"""Vectors from two encoders are never mixed."""

import os

import numpy as np
import pytest

from morrow_tui.models.builtin_files import MINILM_ONNX
from tests.support.commands import run, run_json, selected
from tests.support.fake_models import FakeModelServer, Fault, word_vectors
from tests.support.packs import EXAMPLES, SOURDOUGH, always, contents, write_pack

PROMPT = SOURDOUGH["positives"][1]


def other_weights(body):
    """Another model under the same name and digest, and of the same dimension."""
    return {"embeddings": np.roll(word_vectors(body["input"], 64), 1, axis=1).tolist()}


def first_weights(body):
    return {"embeddings": word_vectors(body["input"], 64).tolist()}


def test_another_model_of_the_same_dimension_is_noticed_and_reembedding_is_all_or_nothing(
    core, tmp_path, monkeypatch
):
    monkeypatch.setenv("MORROW_CACHE", str(tmp_path / "cache"))
    with FakeModelServer() as server:
        server.embed_script = [first_weights]
        run("config", "ollama_host", server.url)
        run("config", "encoder", "ollama:fake")
        run("import", write_pack(tmp_path, SOURDOUGH, EXAMPLES["pnpm"], always("brief")), "--force")
        run("pause", "pnpm")
        before, scores = contents(core), run_json("select", PROMPT)["scores"]

        server.embed_script = [other_weights]
        pack = write_pack(tmp_path, EXAMPLES["grams"])
        for command in (["select", PROMPT], ["import", pack], ["feedback", "pnpm", "Add knex", "--fire"]):
            assert "Run `morrow reembed`" in run(*command, status=1).stderr
        assert "morrow reembed" in run("doctor", status=1).stdout

        server.embed_script = [
            lambda body: Fault(status=500) if PROMPT in body["input"] else other_weights(body)
        ]
        assert "scripted failure" in run("reembed", status=1).stderr
        assert contents(core) == before

        server.embed_script = [other_weights]
        assert "2 lessons" in run("reembed", "--force").stdout
        after = contents(core)
        assert after["lessons"] == before["lessons"]
        assert not {*after["heads"], *after["vectors"]} & {*before["heads"], *before["vectors"]}
        assert run_json("select", PROMPT)["scores"] == pytest.approx(scores, abs=0.05)


@pytest.mark.skipif(os.name == "nt", reason="Links need a privilege there.")
def test_a_copy_of_the_same_model_in_a_folder_needs_no_reembedding(taught, tmp_path):
    run("reembed", "--encoder", "minilm")
    (tmp_path / "copy").symlink_to(MINILM_ONNX.folder)
    run("config", "encoder", f"folder:{tmp_path / 'copy'}")
    assert selected("Say hello to me.") == ["greeting"]
