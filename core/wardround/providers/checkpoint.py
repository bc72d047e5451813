"""Reading a dense, Llama-shaped checkpoint with NumPy alone, so that nobody needs torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float32]


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        # safetensors: 8 bytes of header length, a JSON header, then the tensors' bytes.
        self._bytes = np.memmap(folder / "model.safetensors", dtype=np.uint8, mode="r")
        self._start = 8 + int.from_bytes(self._bytes[:8].tobytes(), "little")
        self._index = json.loads(self._bytes[8 : self._start].tobytes())

    def weights(self, name: str) -> Weights:
        entry = self._index[f"model.{name}.weight"]
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, not bfloat16")
        begin, end = (self._start + offset for offset in entry["data_offsets"])
        # A bfloat16 is the upper half of a float32.
        widened = np.array(self._bytes[begin:end].view("<u2"), dtype=np.uint32)
        widened <<= 16
        return widened.view(np.float32).reshape(entry["shape"])

    def feed_forward(self, layer: str) -> tuple[Weights, Weights, Weights]:
        """The gate, up and down projections. Granite stores the first two as one."""
        if f"model.{layer}.mlp.gate_proj.weight" in self._index:
            gate, up, down = (self.weights(f"{layer}.mlp.{n}_proj") for n in ("gate", "up", "down"))
            return gate, up, down
        gate, up = np.split(self.weights(f"{layer}.shared_mlp.input_linear"), 2)
        return gate, up, self.weights(f"{layer}.shared_mlp.output_linear")

    def tokenizer(self) -> dict[str, Any]:
        return json.loads((self.folder / "tokenizer.json").read_bytes())

    def vocabulary(self) -> list[str]:
        tokenizer = self.tokenizer()
        tokens = [""] * self.config["vocab_size"]
        for token, number in tokenizer["model"]["vocab"].items():
            tokens[number] = token
        for added in tokenizer["added_tokens"]:
            tokens[added["id"]] = added["content"]
        return tokens
