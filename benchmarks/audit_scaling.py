"""What ten times the patients cost: a whole `wardround audit` on 60,000 rows and on 600,000.

    python benchmarks/audit_scaling.py

The model is one gradient-boosted pipeline, and the table a CSV of 20 measurements with gaps and
a text column. Time is CPU seconds and memory the peak of the largest process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_inputs(folder, sizes):
    import numpy as np
    import pandas as pd
    import skops.io
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    generator, rows = np.random.default_rng(0), max(sizes)
    values = generator.normal(size=(rows, 20)).round(4)
    outcome = values[:, :8].sum(1) + generator.logistic(size=rows) > 2
    values[generator.random(values.shape) < 0.05] = np.nan
    table = pd.DataFrame(values).add_prefix("lab_")
    table["unit"] = generator.choice(["medical", "surgical", "cardiac"], rows)
    encode = make_column_transformer((OneHotEncoder(), ["unit"]), remainder="passthrough")
    model = make_pipeline(encode, HistGradientBoostingClassifier(max_iter=50, max_depth=4))
    trained = int(0.8 * min(sizes))
    skops.io.dump(model.fit(table[:trained], outcome[:trained]), folder / "model.skops")
    for size in sizes:
        table.assign(died=outcome.astype(int))[:size].to_csv(folder / f"{size}.csv", index=False)


def audit(folder, size, flags):
    command = [sys.executable, "-m", "wardround", "audit", "--json", "--concurrency", "1", *flags]
    command += ["--model", folder / "model.skops", "--data", folder / f"{size}.csv"]
    environment = os.environ | {"WARDROUND_SESSIONS": str(folder / "sessions")}
    began = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=60_000, help="the smaller size")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    sizes = (args.rows, 10 * args.rows)
    if args.write:
        return write_inputs(args.write, sizes)
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own, because a child's peak memory starts from its parent's.
        writer = [sys.executable, __file__, "--rows", str(args.rows), "--write", scratch]
        subprocess.run(writer, check=True)
        print(f"{'':<24}{'wall s':>9}{'CPU s':>9}{'peak MB':>9}")
        for title, flags in (("SPS", ["--sps-only"]), ("whole audit", [])):
            small, large = (audit(Path(scratch), size, flags) for size in sizes)
            for size, figures in zip(sizes, (small, large), strict=True):
                print(f"{f'{title}, {size:,}':<24}" + "".join(f"{v:>9.1f}" for v in figures))
            ratios = (after / before for before, after in zip(small, large, strict=True))
            print(f"{'  ratio':<24}" + "".join(f"{ratio:>8.1f}x" for ratio in ratios), flush=True)
    return None


if __name__ == "__main__":
    main()
