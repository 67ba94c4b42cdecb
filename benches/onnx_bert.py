"""A BERT model's safetensors as an f32 ONNX graph, for models that the hub has no ONNX file of."""

from typing import Any

import numpy as np
from corpus import Json
from onnx import TensorProto, helper, numpy_helper

INPUTS = ("input_ids", "attention_mask", "position_ids")


def bert_graph(weights: dict[str, Any], config: Json) -> bytes:
    """The serialised model. Its output is the last hidden state."""
    width, heads = config["hidden_size"], config["num_attention_heads"]
    nodes: list[Any] = []
    constants: list[Any] = []

    def constant(value: Any) -> str:
        name = f"constant{len(constants)}"
        constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(kind: str, *inputs: str, **attributes: object) -> str:
        name = f"node{len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def linear(x: str, name: str) -> str:
        product = node("MatMul", x, constant(weights[f"{name}.weight"].T.copy()))
        return node("Add", product, constant(weights[f"{name}.bias"]))

    def add_and_norm(x: str, y: str, name: str) -> str:
        scale, bias = (constant(weights[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias"))
        return node("LayerNormalization", node("Add", x, y), scale, bias, epsilon=config["layer_norm_eps"])

    def by_head(x: str, name: str, order: list[int]) -> str:
        return node("Transpose", node("Reshape", linear(x, name), constant([0, 0, heads, width // heads])), perm=order)

    def attend(x: str, mask: str, name: str) -> str:
        scores = node("MatMul", by_head(x, f"{name}.query", [0, 2, 1, 3]), by_head(x, f"{name}.key", [0, 2, 3, 1]))
        scaled = node("Mul", scores, constant(np.float32((width // heads) ** -0.5)))
        mixed = node("MatMul", node("Softmax", node("Add", scaled, mask)), by_head(x, f"{name}.value", [0, 2, 1, 3]))
        return node("Reshape", node("Transpose", mixed, perm=[0, 2, 1, 3]), constant([0, 0, width]))

    words, places, kinds = (
        weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
    )
    tokens = node("Gather", constant(words), "input_ids")
    x = add_and_norm(tokens, node("Gather", constant(places + kinds[0]), "position_ids"), "embeddings")
    padding = node("Sub", node("Cast", "attention_mask", to=TensorProto.FLOAT), constant(np.float32(1)))
    mask = node("Unsqueeze", node("Mul", padding, constant(np.float32(1e9))), constant([1, 2]))
    for layer in (f"encoder.layer.{depth}" for depth in range(config["num_hidden_layers"])):
        mixed = linear(attend(x, mask, f"{layer}.attention.self"), f"{layer}.attention.output.dense")
        x = add_and_norm(mixed, x, f"{layer}.attention.output")
        hidden = linear(node("Gelu", linear(x, f"{layer}.intermediate.dense")), f"{layer}.output.dense")
        x = add_and_norm(hidden, x, f"{layer}.output")

    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"]) for name in INPUTS]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, ["batch", "tokens", width])
    graph = helper.make_graph(nodes, "bert", inputs, [output], constants)
    return bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9).SerializeToString()
    )
