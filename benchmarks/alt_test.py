"""The alternative-annotator test against the example that its authors publish.

Give it the `data` folder of a checkout of github.com/nitaytech/AltTest. The expected figures are
the output of their `alt_test_example.ipynb`, for the five sets that it scores by accuracy.
"""

import argparse
import json
from pathlib import Path

from wardround.adjudication.agreement.alt_test import alt_test

MODELS = ("gemini_flash", "gemini_pro", "gpt-4o", "llama-31", "gpt-4o-mini", "mistral-v03")
# The margin, then each model's winning rate and advantage probability.
PUBLISHED = {
    "wax": (0.1, "0.38/0.69 0.50/0.74 0.50/0.73 0.00/0.57 0.00/0.59 0.00/0.50"),
    "lgbteen": (0.2, "0.25/0.71 0.00/0.67 0.75/0.77 0.00/0.72 0.75/0.76 0.25/0.75"),
    "mtbench": (0.2, "0.00/0.72 0.00/0.76 0.00/0.77 0.00/0.69 0.00/0.74 0.00/0.68"),
    "framing": (0.15, "1.00/0.83 1.00/0.91 1.00/0.92 0.50/0.80 1.00/0.87 0.25/0.80"),
    "cebab_aspects": (0.1, "0.70/0.91 0.90/0.94 0.90/0.93 0.60/0.89 0.50/0.90 0.10/0.81"),
}


def figures(folder, margin):
    raters, judges = (
        json.loads((folder / f"{who}_annotations.json").read_text()) for who in ("human", "llm")
    )
    for model in MODELS:
        verdicts = judges[model]
        labels = [{r: given[i] for r, given in raters.items() if i in given} for i in verdicts]
        found = alt_test(list(verdicts.values()), labels, margin=margin)
        yield f"{found.winning_rate:.2f}/{found.advantage:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for name, (margin, published) in PUBLISHED.items():
        ours = " ".join(figures(data / name, margin))
        print(f"{name:14} {ours}  {'as published' if ours == published else f'NOT {published}'}")


if __name__ == "__main__":
    main()
