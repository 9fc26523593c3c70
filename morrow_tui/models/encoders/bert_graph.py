"""An ONNX graph for a BERT-family encoder's layers, built from its published weights.

The graph starts after the embedding tables, which stay on disk and are only looked up.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from morrow_tui.models.encoders.bert_files import DEBERTA_TOKENS, BertFiles

_FUSED = "com.microsoft"


def build_graph(model: BertFiles, *, eight_bit: bool) -> bytes:
    """It takes one text's `embedded` tokens, and gives the last layer's `states`, then those before it."""
    graph = _Graph(model, eight_bit)
    states = graph.node(
        "LayerNormalization", ["embedded", *graph.scale_and_shift("embeddings")], epsilon=graph.epsilon
    )
    for layer in range(model.layers):
        if layer == model.layers - 1:
            graph.nodes.append(helper.make_node("Identity", [states], ["inner"]))
        states = graph.layer(states, f"encoder.layer.{layer}")
    graph.nodes.append(helper.make_node("Identity", [states], ["states"]))
    shape: list[int | str] = [1, "tokens", model.width]
    body = helper.make_graph(
        graph.nodes,
        "bert",
        [
            helper.make_tensor_value_info("embedded", TensorProto.FLOAT, shape),
            *(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in graph.bias if name),
            *[helper.make_tensor_value_info("distances", TensorProto.INT64, None)] * model.is_deberta,
        ],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in ("states", "inner")],
        graph.constants,
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    return bytes(helper.make_model(body, opset_imports=versions, ir_version=8).SerializeToString())


class _Graph:
    def __init__(self, model: BertFiles, eight_bit: bool) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.epsilon = model.epsilon
        self.bias = ["", "", "attention_bias"] if model.has_relative_positions else []
        self._model, self._eight_bit = model, eight_bit

    def layer(self, states: str, name: str) -> str:
        parts = [self._dense(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        if self._model.is_deberta:
            mixed = self._attention_with_distances(parts, f"{name}.attention.self")
        else:
            mixed = self.node("MultiHeadAttention", [*parts, *self.bias], _FUSED, num_heads=self._model.heads)
        states = self._added(states, mixed, f"{name}.attention.output")
        widened = self.node(
            self._model.activation, [self._dense(states, f"{name}.intermediate.dense")], _FUSED
        )
        return self._added(states, widened, f"{name}.output")

    def node(self, kind: str, inputs: list[str], domain: str = "", **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], domain=domain, **attributes))
        return output

    def scale_and_shift(self, name: str) -> list[str]:
        return [self._constant(self._model.floats(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias")]

    def _attention_with_distances(self, parts: list[str], name: str) -> str:
        """DeBERTa also matches each query, and each key, against the distance between the two tokens."""
        model, heads = self._model, self._model.heads
        table = model.floats("encoder.rel_embeddings.weight")
        table = table[len(table) // 2 - DEBERTA_TOKENS :][: 2 * DEBERTA_TOKENS]
        table = (table - table.mean(1, keepdims=True)) / np.sqrt(table.var(1, keepdims=True) + self.epsilon)
        table = table * model.floats("encoder.LayerNorm.weight") + model.floats("encoder.LayerNorm.bias")
        scale = float((3 * model.width / heads) ** -0.5)

        def against(tokens: str, part: str) -> str:
            projected = table @ model.floats(f"{name}.{part}.weight").T + model.floats(f"{name}.{part}.bias")
            by_head = (scale * projected).astype(np.float32).reshape(len(table), heads, -1).transpose(1, 2, 0)
            split = self.node("Reshape", [tokens, self._constant(np.array([0, 0, heads, -1], np.int64))])
            return self.node(
                "MatMul", [self.node("Transpose", [split], perm=[0, 2, 1, 3]), self._constant(by_head)]
            )

        of_keys = self.node("Transpose", [against(parts[1], "query")], perm=[0, 1, 3, 2])
        terms = [
            self.node("GatherElements", [against(parts[0], "key"), "distances"], axis=3),
            self.node("GatherElements", [of_keys, "distances"], axis=2),
        ]
        inputs = [*parts, "", "", self.node("Add", terms)]
        return self.node("MultiHeadAttention", inputs, _FUSED, num_heads=heads, scale=scale)

    def _added(self, states: str, update: str, name: str) -> str:
        inputs = [self._dense(update, f"{name}.dense"), states, *self.scale_and_shift(name)]
        return self.node("SkipLayerNormalization", inputs, _FUSED, epsilon=self.epsilon)

    def _dense(self, states: str, name: str) -> str:
        matrix, bias = (
            self._model.floats(f"{name}.weight"),
            self._constant(self._model.floats(f"{name}.bias")),
        )
        if not self._eight_bit:
            return self.node("Add", [self.node("MatMul", [states, self._constant(matrix.T)]), bias])
        # Seven bits of the eight, since processors without VNNI overflow on the full range.
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-9) / 63
        whole = np.round(matrix / scales[:, None]).astype(np.int8).T
        inputs = [states, self._constant(whole), self._constant(scales), "", bias]
        return self.node("DynamicQuantizeMatMul", inputs, _FUSED)

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
