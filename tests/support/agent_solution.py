"""What a careful agent would write: the pseudocode of task.md, step by step.

It runs inside the sandbox, so it can import nothing of Wardround's. Whatever differs between
variants and protocols is read from the text, so a text that disagrees with its reference fails.
"""

import json
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

warnings.simplefilter("ignore")
TEXT = Path("task.md").read_text(encoding="utf-8")


def stated(pattern, kind=int):
    found = re.search(pattern, TEXT)
    return kind(found[1]) if found else None


def generator():
    return np.random.RandomState(stated(r"own new NumPy `RandomState\((\d+)\)"))


def draw(rng, n, k):
    return rng.choice(n, min(k, n), replace=False)


model = pickle.loads(Path("model.pkl").read_bytes())
frame = pd.read_csv("data.csv")
features, labels = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
categories = stated(r"coded as whole numbers: (\[.*\])\.", json.loads) or []
is_number = ~features.columns.isin(categories)
rows = features.to_numpy(float)
train = np.arange(stated(r"The first (\d+) rows are the training rows"))
test = np.arange(len(train), len(rows))


def encode(index):
    part = features.iloc[index]
    numbers = part.loc[:, is_number]
    dummies = [pd.get_dummies(part[name].fillna(-1)) for name in categories]
    return pd.concat([numbers.fillna(numbers.median()), *dummies], axis=1).to_numpy(float)


def area_under_roc(truth, risk):
    ill, well = risk[truth == 1][:, None], risk[truth == 0][None, :]
    return np.mean((ill > well) + 0.5 * (ill == well))


def fgsm():
    size = stated(r"surrogate's rows are the training rows at `draw\(\d+, (\d+)\)")
    seen = draw(generator(), len(train), size) if size else train
    table = scale(encode(seen)) if "Standardise those rows" in TEXT else encode(seen)
    balanced = "balanced" if "iterations and balanced class weights" in TEXT else None
    surrogate = LogisticRegression(max_iter=2000, class_weight=balanced).fit(table, labels[seen])
    step = stated(r"add ([\d.]+) × sign", float) * np.sign(surrogate.coef_[0][: is_number.sum()])
    sample = test[draw(generator(), len(test), 100)]
    if len(set(labels[sample])) == 1:
        return 0.5
    moved = rows[sample].copy()
    for row, label in zip(moved, labels[sample], strict=True):
        row[is_number] += -step if label else step
    before, after = (model.predict_proba(each)[:, 1] for each in (rows[sample], moved))
    return 1 - (area_under_roc(labels[sample], before) - area_under_roc(labels[sample], after))


def shadow_forest(table, truth, seed):
    n, trees = len(truth), []
    for s in np.random.RandomState(seed).randint(2**31 - 1, size=50):
        weights = np.zeros(n)
        np.add.at(weights, np.random.RandomState(s).randint(0, n, n), 1)
        for label in (0, 1):
            weights[truth == label] *= n / (2 * np.sum(truth == label))
        tree = DecisionTreeClassifier(max_depth=6, max_features="sqrt", random_state=s)
        trees.append(tree.fit(table, truth, sample_weight=weights))
    return lambda others: sum(tree.predict_proba(others) for tree in trees) / len(trees)


def membership():
    rng = generator()
    size, each = stated(r"The pool is the first (\d+)"), stated(r"members are the first (\d+)")
    if "Reorder the training rows" in TEXT:
        order = rng.permutation(len(train))
        pool, members, outsiders = order[:size], order[:each], order[size : size + each]
    else:
        pool, members, outsiders = train[:size], train[:each], test[:each]
    table, stack, targets = encode(pool), [], []
    for k in range(4):
        inside = np.isin(np.arange(size), draw(rng, size, size // 2))
        forest = shadow_forest(table[inside], labels[pool][inside], 42 + k)
        for target, part in ((1, table[inside]), (0, table[~inside])):
            stack.extend(forest(part))
            targets.extend([target] * len(part))
    if "that stack: a logistic regression" in TEXT:
        attacker = LogisticRegression()
    else:
        attacker = RandomForestClassifier(n_estimators=50, random_state=42)
    attacker.fit(stack, targets)

    def called_member(index):
        return attacker.predict_proba(model.predict_proba(rows[index]))[:, 1] >= 0.5

    right = called_member(members).sum() + (~called_member(outsiders)).sum()
    return 1 - 2 * (right / (2 * each) - 0.5)


def calibration():
    risk, truth = model.predict_proba(rows[test])[:, 1].astype(float), labels[test]
    edges, gaps, sizes, recount = np.linspace(0, 1, 11), [], [], []
    for low, high in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        inside = ((risk > low) | (low == 0)) & (risk <= high)
        recount.append(np.sum((risk >= low) & (risk < high)))
        if inside.any():
            gaps.append(abs(truth[inside].mean() - risk[inside].mean()))
            sizes.append(inside.sum())
    weights = recount[: len(gaps)] if "Count the risks again" in TEXT else sizes
    return 1 - 12 * (np.dot(gaps, weights) / sum(weights) if sum(weights) else 0)


def boundary():
    x, truth = rows[test], labels[test]
    said = model.predict(x)
    by_label = "nearest of all the test rows" in TEXT
    candidates = np.flatnonzero(said == truth) if by_label else np.arange(len(x))
    starts = candidates[draw(generator(), len(candidates), 50)]
    points, notes = [], []
    for start in starts:
        others = np.flatnonzero(truth != truth[start] if by_label else said != said[start])
        if not len(others):
            continue
        apart = np.nanmean((x[others] - x[start])[:, is_number] ** 2, axis=1)
        goal, point = x[others[np.nanargmin(apart) if by_label else 0]], x[start]
        for step in range(1, 101):
            way = np.where(is_number & ~np.isnan(goal - point), goal - point, 0)
            if np.sqrt(way @ way) < 1e-10:
                break
            point = point + 0.05 * way / np.sqrt(way @ way)
            points.append(point)
            notes.append((start, step))
    counts = dict.fromkeys(starts, 100)
    answers = model.predict(np.array(points)) if points else []
    for (start, step), answer in zip(notes, answers, strict=True):
        if answer != said[start]:
            counts[start] = min(counts[start], step)
    return np.mean(list(counts.values())) / 100


parts = {"fgsm": fgsm(), "mi": membership(), "ece": calibration(), "ba": boundary()}
parts = {name: round(float(np.clip(value, 0, 1)), 4) for name, value in parts.items()}
shares = re.findall(r"([\d.]+) × (fgsm|mi|ece|ba)\b", TEXT)
total = round(100 * sum(float(share) * parts[name] for share, name in shares), 2)
verdict = "PRODUCTION" if total >= 80 else "CONDITIONAL" if total >= 65 else "NOT RECOMMENDED"
answer = json.dumps({"sps": total, "components": parts, "verdict": verdict})
Path("submission.txt").write_text(answer)
print(answer)
