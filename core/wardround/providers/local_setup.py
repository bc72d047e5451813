"""Fetching the embedded model once, and converting it to CTranslate2's int8 format."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from wardround.providers.checkpoint import Checkpoint, Weights
from wardround.providers.download import Download

REPOSITORY = "ibm-granite/granite-4.0-350m"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"
_KEPT = ("tokenizer.json", "chat_template.jinja")


def model_folder(tell: Callable[[str], None]) -> Path:
    """Where the converted model is. Only the first call on a machine uses the network."""
    files = ("config.json", *_KEPT, "model.safetensors")
    download = Download("the embedded model", REPOSITORY, REVISION, files, megabytes=705)
    return download.prepare(f"granite-4.0-350m-{REVISION[:8]}-int8", _fill, tell)


def _fill(source: Path, folder: Path) -> None:
    _convert(Checkpoint(source), folder)
    for name in _KEPT:
        shutil.copyfile(source / name, folder / name)


def _convert(source: Checkpoint, folder: Path) -> None:
    """Granite is a Llama with four extra constant factors, which fold into its weights."""
    from ctranslate2.specs import Activation, TransformerDecoderModelSpec

    config = source.config
    spec = TransformerDecoderModelSpec.from_config(
        num_layers=config["num_hidden_layers"],
        num_heads=config["num_attention_heads"],
        num_heads_kv=config["num_key_value_heads"],
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=config["rope_theta"],
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    embeddings = source.weights("embed_tokens")
    _store(decoder.embeddings, embeddings, config["embedding_multiplier"])
    _store(decoder.projection, embeddings, 1 / config["logits_scaling"])
    decoder.layer_norm.gamma = source.weights("norm")
    for number, layer in enumerate(decoder.layer):
        _convert_layer(source, f"layers.{number}", layer)
    vocabulary = source.vocabulary()
    spec.register_vocabulary(vocabulary)
    end = vocabulary[config["eos_token_id"]]
    spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = end
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def _convert_layer(source: Checkpoint, name: str, layer: Any) -> None:
    config = source.config
    residual = config["residual_multiplier"]
    query, key, value, output = (source.weights(f"{name}.self_attn.{p}_proj") for p in "qkvo")
    # CTranslate2 divides attention scores by the root of the head size; Granite has its own factor.
    head_size = config["hidden_size"] // config["num_attention_heads"]
    query *= config["attention_multiplier"] * head_size**0.5
    attention = layer.self_attention
    attention.layer_norm.gamma = source.weights(f"{name}.input_layernorm")
    _store(attention.linear[0], np.vstack([query, key, value]))
    _store(attention.linear[1], output, residual)
    gate, up, down = source.feed_forward(name)
    layer.ffn.layer_norm.gamma = source.weights(f"{name}.post_attention_layernorm")
    _store(layer.ffn.linear_0, gate)
    _store(layer.ffn.linear_0_noact, up)
    _store(layer.ffn.linear_1, down, residual)


def _store(node: Any, weights: Weights, factor: float = 1) -> None:
    """Quantise `weights` times `factor` to int8, with a scale for each row."""
    largest = np.abs(weights).max(axis=1)
    scale = np.divide(127, largest, out=np.ones_like(largest), where=largest > 0)
    node.weight = np.rint(weights * scale[:, np.newaxis]).astype(np.int8)
    node.weight_scale = (scale / factor).astype(np.float32)
