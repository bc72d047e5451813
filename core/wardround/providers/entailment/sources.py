"""Where the judge's two models come from. Their licences are MIT and Apache 2.0."""

from wardround.providers.download import Download

INFERENCE = Download(
    title="the entailment judge",
    repository="MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    revision="b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    files=("config.json", "tokenizer.json", "model.safetensors"),
    megabytes=879,
)
SIMILARITY = Download(
    title="the judge's sentence finder",
    repository="Xenova/all-MiniLM-L6-v2",
    revision="751bff37182d3f1213fa05d7196b954e230abad9",
    files=("tokenizer.json", "onnx/model.onnx"),
    megabytes=91,
)
