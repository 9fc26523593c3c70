"""Encoders from folders: safetensors and ONNX, each used as it declares."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.settings import Settings
from morrow_tui.models.builtin_files import MINILM
from morrow_tui.models.encoders.specs import open_encoder

TEXTS = ["A recipe for leek soup", "Why does the build fail on Tuesdays? " * 3]


@pytest.fixture
def folder(tmp_path):
    open_encoder(Settings())
    (path := tmp_path / "encoder").mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (path / name).symlink_to(MINILM.folder / name)
    return path


def opened(folder, **options):
    return open_encoder(Settings(encoder=f"folder:{folder}"), **options)


def declare_cls(folder):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(
        '{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}'
    )


def test_safetensors_give_the_vectors_of_the_publishers_own_export(folder):
    exported = open_encoder(Settings(encoder="minilm")).embed(TEXTS)
    assert opened(folder).embed(TEXTS) == pytest.approx(exported, abs=1e-4)


def test_a_declared_prefix_is_used(folder):
    plain = opened(folder)
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "query: "}}))
    prefixed = opened(folder)
    assert prefixed.identity != plain.identity
    assert prefixed.embed(TEXTS[:1]) == pytest.approx(plain.embed([f"query: {TEXTS[0]}"]))


def test_an_onnx_model_gets_its_position_ids_and_its_pooling_but_an_older_store_keeps_the_mean(folder):
    """The model gives each token the vector (1, its position)."""
    nodes = [
        helper.make_node("Unsqueeze", ["attention_mask", "last"], ["ones"]),
        helper.make_node("Unsqueeze", ["position_ids", "last"], ["positions"]),
        helper.make_node("Concat", ["ones", "positions"], ["both"], axis=2),
        helper.make_node("Cast", ["both"], ["states"], to=TensorProto.FLOAT),
    ]
    inputs = [
        helper.make_tensor_value_info(n, TensorProto.INT64, [1, "n"])
        for n in ("attention_mask", "position_ids")
    ]
    output = helper.make_tensor_value_info("states", TensorProto.FLOAT, None)
    graph = helper.make_graph(
        nodes, "tiny", inputs, [output], [helper.make_tensor("last", TensorProto.INT64, [1], [2])]
    )
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
    ).SerializeToString()
    (folder / "model.onnx").write_bytes(model)
    declare_cls(folder)
    assert opened(folder).embed(["soup"]).tolist() == [[1, 0]]
    assert opened(folder, stored_identity=f"onnx:{len(model)}").embed(["soup"])[0] == pytest.approx(
        [0.5**0.5] * 2
    )


def test_a_model_of_another_family_is_named(folder):
    (folder / "config.json").unlink()
    (folder / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(EncoderError, match="model_type is 't5'"):
        opened(folder)


def test_a_vector_does_not_depend_on_its_batch():
    encoder = open_encoder(Settings())
    assert np.array_equal(encoder.embed(TEXTS)[0], encoder.embed(TEXTS[:1])[0])
