"""The SPS on its own terms: what stronger attacks do within the budget of its single step."""

from collections.abc import Callable

import numpy as np

from wardround.audit import sps
from wardround.audit.attacks.constraints import Constraints
from wardround.audit.attacks.evasion import EvasionAttack
from wardround.audit.attacks.surrogate import shift
from wardround.audit.subject import Subject
from wardround.store.records.audit import EvasionPolicy, Protocol, SpsChecked

NOTABLE = 0.05
"""The share of patients, or the AUROC, that a difference must reach to be warned of."""


def check_sps(
    subject: Subject,
    protocol: Protocol,
    policy: EvasionPolicy,
    seed: int,
    check: Callable[[], None],
) -> SpsChecked:
    epsilon, model = subject.settings.epsilon, subject.model
    # This only has to show that a break exists, so the solver gets little time.
    brief = policy.model_copy(
        update={"seconds": min(policy.seconds, 0.5), "patients": min(policy.patients, 250)}
    )
    constraints = Constraints.raw(subject.numeric)
    attacker = EvasionAttack(subject, subject.test, constraints, epsilon, brief, seed, check)
    x, y = attacker.patients.x, attacker.patients.y
    direction = sps.fgsm_direction(subject, protocol, seed)
    stepped = shift(x, y, direction, epsilon)
    risks = [model.risk(rows) for rows in (x, stepped, shift(x, y, -direction, epsilon))]
    clean, step, reverse = ((risk > model.threshold) == y for risk in risks)
    standing = clean & step & reverse
    attacker.right = standing
    strong = int((standing & ~attacker.attack(epsilon).broken).sum())
    area, area_step, area_reverse = (sps.auroc(y, risk) for risk in risks)
    never_negative = ~(subject.train.x < 0).any(0) & ~(subject.test.x < 0).any(0)

    warnings = []
    rises = area is not None and area_step is not None and area_step - area >= NOTABLE / 5
    leaking = bool(rises or step.sum() - clean.sum() >= max(3, NOTABLE / 5 * len(y)))
    if leaking:
        warnings.append(
            f"The SPS's attack makes this model better, not worse ({clean.sum():,} of {len(y):,} "
            f"right before it, {step.sum():,} after): the model reads the label from the attack. "
            f"With the sign reversed, {reverse.sum():,} are right."
        )
    if (clean & step).sum() - strong >= max(3, NOTABLE * len(y)):
        warnings.append(
            f"Within the SPS's own budget of {epsilon:g}, stronger attacks leave {strong:,} of "
            f"{len(y):,} patients right, where its single step leaves {step.sum():,}."
        )
    return SpsChecked(
        epsilon=epsilon,
        rows=len(y),
        clean=int(clean.sum()),
        after_step=int(step.sum()),
        after_reversed_step=int(reverse.sum()),
        after_strong_attack=strong,
        auroc_clean=area,
        auroc_step=area_step,
        auroc_reversed_step=area_reverse,
        impossible_rows=int(np.any(stepped[:, never_negative] < 0, axis=1).sum()),
        label_leaking=leaking,
        warnings=tuple(warnings),
    )
