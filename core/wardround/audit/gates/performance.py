"""The two gates that need only the model's risks on the test patients: useful and calibrated."""

import numpy as np
from scipy.special import logit

from wardround.audit.gates import statistics
from wardround.audit.sps import bin_of
from wardround.audit.subject import Floats, Ints
from wardround.store.records.audit import Calibrated, Estimate, GateStatus, RiskBin, Useful


def settling(status: GateStatus, needed: int | None) -> tuple[str, ...]:
    if status != "inconclusive" or needed is None:
        return ()
    return (f"About {needed:,} test patients would settle it.",)


def useful(y: Ints, risk: Floats, cut: float, threshold: float) -> Useful:
    cases, controls = risk[y == 1], risk[y == 0]
    area = statistics.auc(cases, controls)
    status = statistics.status(area, threshold, higher_is_better=True)
    caught = statistics.proportion(int((cases > cut).sum()), len(cases))
    cleared = statistics.proportion(int((controls <= cut).sum()), len(controls))
    needed = statistics.patients_needed(area, threshold, len(y))
    notes = []
    if area.estimate is None:
        meaning = "The test patients all have the same outcome, so nothing can be told apart."
    else:
        lead = {
            "pass": "It tells patients apart",
            "fail": "It tells patients apart too poorly to act on",
            "inconclusive": "It may or may not tell patients apart well enough",
        }[status]
        meaning = (
            f"{lead}: at its threshold it catches {caught.count:,} of {caught.total:,} who have "
            f"the outcome, and clears {cleared.count:,} of {cleared.total:,} who do not."
        )
        if area.high is not None and area.high < 0.5:
            notes.append(
                "It ranks patients the wrong way round; check --positive and --positive-class."
            )
        elif status == "pass" and not (caught.count and cleared.count):
            notes.append("It gives every patient the same answer; try another --threshold.")
    return Useful(
        **area.model_dump(),
        status=status,
        threshold=threshold,
        patients=len(y),
        patients_needed=needed if status == "inconclusive" else None,
        meaning=meaning,
        notes=(*notes, *settling(status, needed)),
        sensitivity=caught,
        specificity=cleared,
    )


def calibrated(y: Ints, risk: Floats, threshold: float, seed: int) -> Calibrated:
    error, chance = statistics.ece(y, risk, seed)
    assert error.estimate is not None
    status = statistics.status(error, threshold)
    # The part that is due to chance shrinks as patients are added.
    settled = error.model_copy(update={"estimate": max(0, error.estimate**2 - chance**2) ** 0.5})
    needed = statistics.patients_needed(settled, threshold, len(y))
    lead = {
        "pass": "Its risks can be quoted to patients",
        "fail": "Its risks would mislead patients",
        "inconclusive": "Its risks may or may not be fit to quote to patients",
    }[status]
    bins = bin_of(risk)
    log_odds = logit(risk.clip(1e-9, 1 - 1e-9))
    return Calibrated(
        **error.model_dump(),
        status=status,
        threshold=threshold,
        patients=len(y),
        patients_needed=needed if status == "inconclusive" else None,
        meaning=f"{lead}: they are {100 * error.estimate:.1f} points from what happened, on "
        f"average, where chance alone would give {100 * chance:.1f}.",
        notes=settling(status, needed),
        chance_ece=chance,
        brier=statistics.mean((y - risk) ** 2),
        slope=_last_coefficient(y, np.column_stack([np.ones(len(y)), log_odds]), None),
        intercept=_last_coefficient(y, np.ones((len(y), 1)), log_odds),
        bins=tuple(
            RiskBin(
                predicted=round(float(risk[bins == b].mean()), 6),
                observed=statistics.proportion(y[bins == b].sum(), (bins == b).sum()),
            )
            for b in np.unique(bins)
        ),
    )


def _last_coefficient(y: Ints, x: Floats, offset: Floats | None) -> Estimate:
    """Of Cox's (1958) recalibration. Undefined when the risks are constant or separate the
    outcomes perfectly."""
    from statsmodels.discrete.discrete_model import Logit

    if len(np.unique(y)) < 2 or np.linalg.matrix_rank(x) < x.shape[1]:
        return Estimate()
    model = Logit(y, x, offset=offset, check_rank=False)
    try:
        start = model.fit(method="bfgs", maxiter=200, disp=False, skip_hessian=True).params
        fitted = model.fit(start, disp=False)
    except np.linalg.LinAlgError:
        return Estimate()
    found = (fitted.params[-1], *fitted.conf_int()[-1])
    if not (fitted.mle_retvals["converged"] and np.isfinite(found).all()):
        return Estimate()
    return statistics.estimate(*(round(float(value), 4) for value in found))
