"""A seeded DeBERTa-v3 of two layers. Run this file where transformers is installed to see the
probabilities that the tests expect."""

import numpy as np

CONFIG = {
    "vocab_size": 50,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
    "max_position_embeddings": 64,
    "position_buckets": 16,
    "layer_norm_eps": 1e-7,
}
SEQUENCES = [np.random.RandomState(n).randint(1, 50, n) for n in (1, 2, 7, 12, 30, 64)]


def tensors():
    random = np.random.RandomState(0)
    found = {
        "deberta.embeddings.word_embeddings.weight": random.normal(size=(50, 64)),
        "deberta.encoder.rel_embeddings.weight": random.normal(size=(32, 64)),
    }
    linear = {"pooler.dense": (64, 64), "classifier": (3, 64)}
    norms = ["deberta.embeddings", "deberta.encoder"]
    for layer in ("deberta.encoder.layer.0", "deberta.encoder.layer.1"):
        linear |= {f"{layer}.attention.self.{p}_proj": (64, 64) for p in ("query", "key", "value")}
        linear[f"{layer}.attention.output.dense"] = (64, 64)
        linear[f"{layer}.intermediate.dense"] = (128, 64)
        linear[f"{layer}.output.dense"] = (64, 128)
        norms += [f"{layer}.attention.output", f"{layer}.output"]
    for name, (rows, columns) in linear.items():
        found[f"{name}.weight"] = random.normal(0, 1.3 * columns**-0.5, (rows, columns))
        found[f"{name}.bias"] = random.normal(0, 0.2, rows)
    for name in norms:
        found[f"{name}.LayerNorm.weight"] = random.normal(1, 0.2, 64)
        found[f"{name}.LayerNorm.bias"] = random.normal(0, 0.2, 64)
    return {name: values.astype(np.float16) for name, values in found.items()}


if __name__ == "__main__":
    import torch
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    config = DebertaV2Config(
        **CONFIG,
        num_labels=3,
        pooler_hidden_size=64,
        relative_attention=True,
        share_att_key=True,
        position_biased_input=False,
        pos_att_type=["p2c", "c2p"],
        norm_rel_ebd="layer_norm",
    )
    model = DebertaV2ForSequenceClassification(config).eval()
    model.load_state_dict({name: torch.tensor(values) for name, values in tensors().items()})
    for ids in SEQUENCES:
        probabilities = model(torch.tensor(ids)[None]).logits.softmax(1)[0]
        print([round(share, 4) for share in probabilities.tolist()], end=",\n")
