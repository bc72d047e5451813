"""What teaching does for `entailment`, on two public sets of clinicians' labels.

KQA is K-QA's claims (Manes et al. 2024), and TRANSCRIPTS is Ufonia's wer-is-unaware table of
transcription errors. Each is imported, and the judge is taught on half of its cases.
"""

import argparse
import os
import tempfile
from pathlib import Path

from wardround import cli
from wardround.adjudication import samples

FLAGS = {
    "kqa": "--show Question answer claim --raters label_0 label_1 label_2 --case Question "
    "--failure Neutral --failure Contradiction",
    "transcripts": "--show patient_hypothesis patient_ground_truth --case call_id "
    "--raters clinician_a clinician_b --failure 1 --failure 2",
}


def teach(table: Path, flags: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WARDROUND_SESSIONS"] = folder
        question = ["--question", "Does the text say the claim?"]
        cli.main(["adjudicate", "import", str(table), *flags.split(), *question])
        (sample,), _ = samples.all_samples()
        taught = ["--judge", "entailment", "--output", f"{folder}/taught.toml"]
        cli.main(["adjudicate", "teach", sample.id, *taught])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in FLAGS:
        parser.add_argument(f"--{name}", type=Path)
    for name, table in vars(parser.parse_args()).items():
        if table:
            teach(table, FLAGS[name])
