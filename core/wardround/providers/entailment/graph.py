"""DeBERTa-v3 (He et al. 2021) as an ONNX graph, built from its checkpoint with no need of torch.

The graph reads one sequence, so nothing is padded and no score depends on the rest of a batch.

Its large products are in int8. Rounding DeBERTa's weights and activations as they are ruins it,
because a few channels are a hundred times the others. So both are first turned by a Hadamard
matrix, which leaves their product alone and spreads those channels out (as in QuaRot, Ashkboos et
al. 2024), and each token gets a scale of its own.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper
from scipy.linalg import hadamard

Array = NDArray[Any]
Rounded = tuple[str, str]
"""Activations as bytes, and the scale of each token."""

_ZERO = np.uint8(128)
_BLOCK = 64
_ROTATION = (hadamard(_BLOCK) / _BLOCK**0.5).astype(np.float32)
_LARGEST_WEIGHT = 63
"""Seven bits: processors without VNNI add pairs of products in 16 bits, which eight overflow."""


def build(config: Mapping[str, Any], tensor: Callable[[str], Array]) -> ModelProto:
    """A model from the token numbers `ids` to the `probabilities` of the checkpoint's labels."""
    return _Deberta(config, tensor).build()


class _Graph:
    """Collects ONNX nodes. A value is known by its name."""

    def __init__(self) -> None:
        self.model = helper.make_model(
            helper.make_graph(
                [],
                "deberta",
                [helper.make_tensor_value_info("ids", TensorProto.INT64, ["tokens"])],
                [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [1, None])],
            ),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
            ir_version=9,
        )

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add a node. An input that is not a name becomes a constant."""
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        output = output or f"{operator}_{len(self.model.graph.node)}"
        self.model.graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"constant_{len(self.model.graph.initializer)}"
        array = np.asarray(value)
        if array.dtype.kind == "f":
            array = array.astype(np.float32)
        self.model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name


class _Deberta:
    def __init__(self, config: Mapping[str, Any], tensor: Callable[[str], Array]) -> None:
        self.config, self.tensor = config, tensor
        self.add = _Graph()
        self.heads = config["num_attention_heads"]
        self.head_size = config["hidden_size"] // self.heads

    def build(self) -> ModelProto:
        add = self.add
        self._find_distances()
        hidden = self._embed()
        last = self.config["num_hidden_layers"] - 1
        for number in range(last + 1):
            hidden = self._layer(f"deberta.encoder.layer.{number}", hidden, number == last)
        pooled = add("Gelu", self._exact_linear("pooler.dense", hidden))
        add("Softmax", self._exact_linear("classifier", pooled), output="probabilities")
        return add.model

    def _parameters(self, name: str) -> tuple[Array, Array]:
        weight, bias = (self.tensor(f"{name}.{part}") for part in ("weight", "bias"))
        return weight.astype(np.float32), bias.astype(np.float32)

    def _find_distances(self) -> None:
        """For each pair of tokens, the row of their distance among the rows that are in use."""
        add, longest = self.add, self.config["max_position_embeddings"]
        places = np.arange(longest)
        table = _distance_rows(places[:, None] - places, self.config["position_buckets"], longest)
        count = add("Shape", "ids")
        rows = add("Slice", table, [0, 0], add("Concat", count, count, axis=0))
        self.first_row = add("Reshape", add("ReduceMin", rows), [1])
        self.end_row = add("Add", add("Reshape", add("ReduceMax", rows), [1]), [1])
        rows = add("Cast", add("Sub", rows, self.first_row), to=TensorProto.INT32)
        self.rows = add("Expand", rows, [self.heads, 1, 1])
        self.rows_by_key = add("Expand", add("Transpose", rows), [self.heads, 1, 1])

    def _embed(self) -> str:
        add = self.add
        table, scale = _quantise(self.tensor("deberta.embeddings.word_embeddings.weight"), 127)
        rows = add("Cast", add("Gather", table, "ids"), to=TensorProto.FLOAT)
        words = add("Mul", rows, add("Gather", scale[:, None], "ids"))
        return self._norm("deberta.embeddings.LayerNorm", words)

    def _layer(self, name: str, hidden: str, last: bool) -> str:
        add = self.add
        attended = self._attend(f"{name}.attention.self", hidden, last)
        if last:  # The classifier reads the first token alone.
            hidden = self._first(hidden, 0)
        hidden = self._merge(f"{name}.attention.output", attended, hidden)
        wide = add("Gelu", self._linear(f"{name}.intermediate.dense", self._round(hidden)))
        return self._merge(f"{name}.output", wide, hidden)

    def _first(self, value: str, axis: int) -> str:
        return self.add("Slice", value, [0], [1], [axis])

    def _attend(self, name: str, hidden: str, last: bool) -> str:
        """Scores are content to content, content to distance, and distance to content."""
        add = self.add
        rounded = self._round(hidden)
        query, key, value = (
            self._by_head(self._linear(f"{name}.{part}_proj", rounded))
            for part in ("query", "key", "value")
        )
        rows, rows_by_key = self.rows, self.rows_by_key
        if last:
            query, rows = self._first(query, 1), self._first(rows, 1)
            rows_by_key = self._first(rows_by_key, 2)
        content = add("MatMul", query, add("Transpose", key, perm=[0, 2, 1]))
        to_distance = self._against_distances(query, f"{name}.key_proj", rows)
        from_distance = self._against_distances(key, f"{name}.query_proj", rows_by_key)
        scores = add("Sum", content, to_distance, add("Transpose", from_distance, perm=[0, 2, 1]))
        shares = add("Softmax", add("Mul", scores, (3 * self.head_size) ** -0.5))
        attended = add("Transpose", add("MatMul", shares, value), perm=[1, 0, 2])
        return add("Reshape", attended, [0, -1])

    def _by_head(self, value: str) -> str:
        split = self.add("Reshape", value, [0, self.heads, self.head_size])
        return self.add("Transpose", split, perm=[1, 0, 2])

    def _against_distances(self, tokens: str, projection: str, rows: str) -> str:
        """The projected distances are the same for every text, so they are computed here, once."""
        add = self.add
        table = self.tensor("deberta.encoder.rel_embeddings.weight").astype(np.float32)
        gain, shift = self._parameters("deberta.encoder.LayerNorm")
        spread = np.sqrt(table.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        table = (table - table.mean(axis=1, keepdims=True)) / spread * gain + shift
        weight, bias = self._parameters(projection)
        table = (table @ weight.T + bias).T.reshape(self.heads, self.head_size, -1)
        in_use = add("Slice", table, self.first_row, self.end_row, [2])
        return add("GatherElements", add("MatMul", tokens, in_use), rows, axis=2)

    def _merge(self, name: str, value: str, residual: str) -> str:
        summed = self.add("Add", self._linear(f"{name}.dense", self._round(value)), residual)
        return self._norm(f"{name}.LayerNorm", summed)

    def _norm(self, name: str, value: str) -> str:
        epsilon = self.config["layer_norm_eps"]
        return self.add("LayerNormalization", value, *self._parameters(name), epsilon=epsilon)

    def _exact_linear(self, name: str, value: str) -> str:
        return self.add("Gemm", value, *self._parameters(name), transB=1)

    def _round(self, value: str) -> Rounded:
        add = self.add
        turned = add("MatMul", add("Reshape", value, [-1, _BLOCK]), _ROTATION)
        turned = add("Reshape", turned, add("Shape", value))
        size = add("Max", add("ReduceMax", add("Abs", turned), [1]), 1e-12)
        scale = add("Div", size, 127.0)
        return add("QuantizeLinear", add("Div", turned, scale), 1.0, _ZERO), scale

    def _linear(self, name: str, rounded: Rounded) -> str:
        add = self.add
        weight, bias = self._parameters(name)
        turned = (weight.reshape(-1, _BLOCK) @ _ROTATION).reshape(weight.shape)
        numbers, row_scale = _quantise(turned, _LARGEST_WEIGHT)
        activations, token_scale = rounded
        product = add(
            "MatMulIntegerToFloat",
            *(activations, numbers.T, 1.0, row_scale, _ZERO),
            domain="com.microsoft",
        )
        return add("Add", add("Mul", product, token_scale), bias)


def _distance_rows(distances: Array, buckets: int, longest: int) -> Array:
    """Near distances each have a row of the table; far ones share rows on a log scale."""
    near = buckets // 2
    size = np.maximum(np.abs(distances), near)
    far = near + np.ceil(np.log(size / near) / np.log((longest - 1) / near) * (near - 1))
    bucket = np.where(size == near, distances, np.sign(distances) * far)
    return np.clip(bucket + buckets, 0, 2 * buckets - 1).astype(np.int64)


def _quantise(weights: Array, limit: int) -> tuple[Array, Array]:
    """Whole numbers up to `limit`, and the scale of each row."""
    weights = weights.astype(np.float32)
    largest = np.abs(weights).max(axis=-1)
    scale = np.where(largest > 0, largest / limit, 1)
    weights /= scale[..., None]
    return np.rint(weights, out=weights).astype(np.int8), scale
