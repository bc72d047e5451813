import numpy as np
import onnxruntime
import pytest

from support import tiny_deberta
from wardround.providers.entailment.graph import build

# From transformers 5.27.1 in float32; see support/tiny_deberta.py.
EXPECTED = [
    [0.5393, 0.3123, 0.1485],
    [0.0348, 0.8782, 0.0869],
    [0.6673, 0.279, 0.0536],
    [0.4155, 0.4113, 0.1732],
    [0.1379, 0.832, 0.0301],
    [0.2434, 0.5905, 0.1661],
]
ROUNDING = 0.03


def largest_error(tensors, **changes):
    model = build(tiny_deberta.CONFIG | changes, tensors.__getitem__)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    found = [
        session.run(None, {"ids": ids.astype(np.int64)})[0][0] for ids in tiny_deberta.SEQUENCES
    ]
    return np.abs(np.array(found) - EXPECTED).max()


def test_the_graph_gives_the_probabilities_of_transformers_at_every_length():
    assert largest_error(tiny_deberta.tensors()) < ROUNDING


@pytest.mark.parametrize("rows", [slice(None), slice(0, 8), slice(25, 32)])
def test_that_comparison_would_notice_near_or_far_distances_in_the_wrong_order(rows):
    tensors = tiny_deberta.tensors()
    table = tensors["deberta.encoder.rel_embeddings.weight"]
    table[rows] = table[rows][::-1].copy()
    assert largest_error(tensors) > ROUNDING
