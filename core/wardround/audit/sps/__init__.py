"""The Security Posture Score of Eniolade 2026, in two calls to the audited model.

`published` is the computation behind the paper's Table 2, defects included. `described` is what
its text says. docs/methods/audit.md lists the differences.
"""

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from wardround.audit.attacks.surrogate import design, risk_direction, shift
from wardround.audit.subject import Flags, Floats, Ints, Patients, Subject, quiet
from wardround.store.records.audit import Components, Posture, Protocol, SpsVerdict

WEIGHTS = {"fgsm": 0.35, "mi": 0.25, "ece": 0.20, "ba": 0.20}
PRODUCTION_FROM = 80
CONDITIONAL_FROM = 65

FGSM_ROWS = 100
ONE_CLASS_SCORE = 0.5
SURROGATE_SHARE = 0.3  # Described protocol only.

SHADOWS = 4
SHADOW_TREES = 50
SHADOW_DEPTH = 6
ATTACKER_TREES = 50
MEMBERSHIP_ROWS = 200
POOL_SHARE = 0.8  # Described protocol only.

BINS = 10
ECE_PENALTY = 12  # An ECE of 1/12 scores zero.

WALKS = 50
WALK_STEPS = 100
STEP_LENGTH = 0.05
ARRIVED = 1e-10


@quiet()
def posture(subject: Subject, protocol: Protocol = "published", seed: int = 42) -> Posture:
    test = subject.test
    sample = draw(len(test), FGSM_ROWS, seed)
    direction = fgsm_direction(subject, protocol, seed)
    shifted = shift(test.x[sample], test.y[sample], direction, subject.settings.epsilon)

    generator = RandomState(seed)
    pool, members, outsiders = _membership_rows(subject, protocol, generator)
    batch = [test.x, shifted, members, outsiders]
    risks = subject.model.risk(np.vstack(batch))
    risk, shifted_risk, member_risk, outsider_risk = np.split(
        risks, np.cumsum([len(part) for part in batch[:-1]])
    )

    clean, attacked = auroc(test.y[sample], risk[sample]), auroc(test.y[sample], shifted_risk)
    attacker = _membership_attacker(pool, subject.numeric, protocol, generator, seed)
    accuracy = _attack_accuracy(attacker, member_risk, outsider_risk)
    ece = (published_ece if protocol == "published" else binned_ece)(test.y, risk)
    steps, flipped = _walk(subject, risk > subject.model.threshold, protocol, seed)

    scores = {
        "fgsm": ONE_CLASS_SCORE if clean is None or attacked is None else 1 - (clean - attacked),
        "mi": 1 - 2 * (accuracy - 0.5),
        "ece": 1 - ECE_PENALTY * ece,
        "ba": steps / WALK_STEPS,
    }
    percents = {name: round(100 * min(1, max(0, score)), 2) for name, score in scores.items()}
    total = round(sum(WEIGHTS[name] * percent for name, percent in percents.items()), 2)
    one_class = "The rows drawn for FGSM hold one class only, so that component is set to 0.5."
    return Posture(
        protocol=protocol,
        sps=total,
        verdict=verdict(total),
        components=Components(**{name: round(p / 100, 4) for name, p in percents.items()}),
        auroc_clean=clean,
        auroc_adv=attacked,
        mi_accuracy=accuracy,
        ece=ece,
        mean_steps=steps,
        walks_flipped=flipped,
        notes=(one_class,) if clean is None else (),
    )


def verdict(sps: float) -> SpsVerdict:
    if sps >= PRODUCTION_FROM:
        return "PRODUCTION"
    return "CONDITIONAL" if sps >= CONDITIONAL_FROM else "NOT RECOMMENDED"


def draw(n: int, most: int, seed: int) -> Ints:
    return RandomState(seed).choice(n, min(most, n), replace=False)


def auroc(y: Ints, risk: Floats) -> float | None:
    return float(roc_auc_score(y, risk)) if len(np.unique(y)) == 2 else None


def fgsm_direction(subject: Subject, protocol: Protocol, seed: int) -> Floats:
    train = subject.train
    if protocol == "described":
        train = train.take(draw(len(train), int(SURROGATE_SHARE * len(train)), seed))
    return risk_direction(train, subject.numeric, subject.settings)


def _membership_rows(
    subject: Subject, protocol: Protocol, generator: RandomState
) -> tuple[Patients, Floats, Floats]:
    """The shadows' pool, the members and the supposed non-members."""
    train = subject.train
    if protocol == "published":
        pool, members = train.take(slice(subject.settings.shadow_pool)), train.x
        outsiders = subject.test.x
    else:
        order, size = generator.permutation(len(train)), int(POOL_SHARE * len(train))
        pool = train.take(order[:size])
        members, outsiders = pool.x, train.x[order[size:]]  # The model saw these too.
    count = min(MEMBERSHIP_ROWS, len(members), len(outsiders))
    return pool, members[:count], outsiders[:count]


def _membership_attacker(
    pool: Patients, numeric: Flags, protocol: Protocol, generator: RandomState, seed: int
) -> RandomForestClassifier | LogisticRegression:
    x = design(pool.x, numeric).astype(np.float32)
    outputs, is_member = [], []
    for k in range(SHADOWS):
        inside = np.zeros(len(pool), dtype=bool)
        inside[generator.choice(len(pool), len(pool) // 2, replace=False)] = True
        output = _shadow_output(x, pool.y, inside, seed + k)
        outputs += [output[inside], output[~inside]]
        is_member += [np.ones(inside.sum()), np.zeros((~inside).sum())]
    attacker = (
        RandomForestClassifier(ATTACKER_TREES, random_state=seed)
        if protocol == "published"
        else LogisticRegression()
    )
    return attacker.fit(np.vstack(outputs), np.concatenate(is_member))


def _shadow_output(x: NDArray[np.float32], y: Ints, inside: Flags, seed: int) -> Floats:
    """A class-balanced random forest as scikit-learn 1.8 grew it, written out because 1.9 moved
    the class weights into the bootstrap draw, which changes the score."""
    members, labels = x[inside], y[inside]
    n = len(labels)
    balance = n / (2 * np.bincount(labels)[labels])
    total = np.zeros((len(x), 2))
    for tree_seed in RandomState(seed).randint(2**31 - 1, size=SHADOW_TREES):
        copies = np.bincount(RandomState(tree_seed).randint(0, n, n), minlength=n)
        tree = DecisionTreeClassifier(
            max_depth=SHADOW_DEPTH, max_features="sqrt", random_state=tree_seed
        )
        tree.fit(members, labels, sample_weight=copies * balance, check_input=False)
        total[:, tree.classes_] += tree.predict_proba(x, check_input=False)
    return total / SHADOW_TREES


def _attack_accuracy(
    attacker: RandomForestClassifier | LogisticRegression, members: Floats, outsiders: Floats
) -> float:
    risk = np.concatenate([members, outsiders])
    called_member = attacker.predict_proba(np.column_stack([1 - risk, risk]))[:, 1] >= 0.5
    return float(np.mean(called_member == (np.arange(len(risk)) < len(members))))


def bin_of(risk: Floats) -> Ints:
    """Right-closed bins of equal width; 0 joins the first."""
    return np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], risk)


def _gaps(y: Ints, risk: Floats) -> tuple[Floats, Ints]:
    """The gap between observed and predicted risk in each non-empty bin, and the bin's size."""
    bins = bin_of(risk)
    sizes = np.bincount(bins)
    return np.abs(np.bincount(bins, y - risk))[sizes > 0] / sizes[sizes > 0], sizes[sizes > 0]


def binned_ece(y: Ints, risk: Floats) -> float:
    gaps, sizes = _gaps(y, risk)
    return float(np.average(gaps, weights=sizes))


def published_ece(y: Ints, risk: Floats) -> float:
    """Keeps the paper's defect: after an empty bin, gaps are weighted by other bins' counts."""
    gaps, _ = _gaps(y, risk)
    left_closed = np.searchsorted(np.linspace(0, 1, BINS + 1), risk, side="right") - 1
    counts = np.bincount(left_closed, minlength=BINS)[: len(gaps)]
    return float(np.average(gaps, weights=counts)) if counts.sum() else 0.0


def _walk(subject: Subject, decided: Flags, protocol: Protocol, seed: int) -> tuple[float, int]:
    """The mean number of steps to another prediction, and how many walks got there."""
    x = subject.test.x
    starts, goals = _walk_ends(subject, decided, protocol, seed)
    if not len(starts):
        return float(WALK_STEPS), 0
    here, going = x[starts], goals >= 0
    path, walked = [], []
    for _ in range(WALK_STEPS):  # A path ignores the model, so all its steps are scored at once.
        heading = np.nan_to_num(x[goals] - here) * subject.numeric
        distance = np.linalg.norm(heading, axis=1)
        going = going & (distance >= ARRIVED)
        here = here + STEP_LENGTH * heading / np.where(going, distance, np.inf)[:, None]
        path.append(here)
        walked.append(going)
    along = subject.model.decide(np.vstack(path)).reshape(WALK_STEPS, -1)
    crossed = (along != decided[starts]) & np.array(walked)
    steps = np.where(crossed.any(0), crossed.argmax(0) + 1, WALK_STEPS)
    return float(steps.mean()), int(crossed.any(0).sum())


def _walk_ends(
    subject: Subject, decided: Flags, protocol: Protocol, seed: int
) -> tuple[Ints, Ints]:
    """Each walk's first row and its goal, which is -1 where there is none."""
    y = subject.test.y
    if protocol == "published":
        starts = draw(len(y), WALKS, seed)
        others = (decided != decided[start] for start in starts)
        return starts, np.array([other.argmax() if other.any() else -1 for other in others])
    right = np.flatnonzero(decided == y)
    starts = right[draw(len(right), WALKS, seed)] if len(right) else right
    numbers = subject.test.x[:, subject.numeric]
    goals = []
    for start in starts:
        # The mean over shared cells, so that a row does not come nearer by lacking values.
        distance = np.nanmean((numbers - numbers[start]) ** 2, axis=1)
        distance[np.isnan(distance) | (y == y[start])] = np.inf
        goals.append(distance.argmin() if np.isfinite(distance.min()) else -1)
    return starts, np.array(goals)
