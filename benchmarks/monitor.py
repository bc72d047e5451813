"""False alarms of a monitor in simulated years, and the rises that it catches.

python benchmarks/monitor.py [YEARS] [SEED] [PATTERN OF THE ROWS]

Beside each figure stands the plain alternative: a one-sided Fisher test of each period against the
baseline, with 5% shared over a year's periods.
"""

import re
import sys
from functools import partial

import numpy as np
from scipy.stats import hypergeom

from wardround.stats import rises

RATE, BASELINE = 0.02, 4


def steady(random, periods):
    return np.full(periods, RATE)


def varying(random, periods, spread):
    """Each period has a rate of its own: with a spread of 0.25, 95% lie from 1.2% to 3.2%."""
    return RATE * np.exp(spread * random.standard_normal(periods) - spread**2 / 2)


def two_kinds(random, periods):
    """Hard messages are flagged at 11%, and others at 1%. In most weeks, 3% to 21% are hard."""
    return 0.01 + 0.1 * random.beta(4, 36, periods)


def seasons(random, periods):
    """The rate is a fifth above its mean in winter, and a fifth below it in summer."""
    turn = np.arange(periods) / 52 + random.random()
    return RATE * (1 + 0.2 * np.sin(2 * np.pi * turn))


MIXES = {
    "no variation": steady,
    **{f"spread {x}": partial(varying, spread=x) for x in (0.15, 0.25, 0.35, 0.5, 0.7)},
    "two kinds of message": two_kinds,
}


def alarms(counts, sizes, risk):
    """For each period after the baseline: the monitor's alarms, and Fisher's."""
    periods = list(zip(counts.tolist(), sizes.tolist(), strict=True))
    length = rises.baseline_length(periods[:BASELINE], risk)
    found = [bool(rise.span) for rise in rises.rises(periods[:length], periods[length:], risk)]
    early = BASELINE - length  # An alarm among the first periods counts with the next period.
    found = [any(found[: early + 1]), *found[early + 1 :]]
    hits, size = counts[:BASELINE].sum(), sizes[:BASELINE].sum()
    later, sizes = counts[BASELINE:], sizes[BASELINE:]
    fisher = hypergeom.sf(later - 1, size + sizes, hits + later, sizes) <= 0.05 / risk.periods
    return np.array([found, fisher])


def false_alarms(mix, years, seed, *, size=1000, risk=rises.WEEKLY, year=1, uneven=False):
    """The share of years with any alarm. The baseline is the first year's first four periods."""
    random, periods, found = np.random.default_rng(seed), year * risk.periods, []
    for _ in range(years):
        sizes = random.integers(size // 5, 2 * size, periods) if uneven else np.full(periods, size)
        counts = random.binomial(sizes, mix(random, periods).clip(0, 1))
        found.append(alarms(counts, sizes, risk)[:, -risk.periods :].any(1))
    return np.mean(found, axis=0)


def caught(mix, years, seed, *, start=None, times=2, within=3, size=1000, risk=rises.WEEKLY):
    """The share of rises with an alarm in their first periods. `start` counts from 1, and is
    otherwise drawn from the year."""
    random, found = np.random.default_rng(seed), []
    for _ in range(years):
        before = start - 1 if start else random.integers(BASELINE, risk.periods - 2)
        rates, sizes = mix(random, before + within), np.full(before + within, size)
        rates[before:] *= times
        found.append(
            alarms(random.binomial(sizes, rates.clip(0, 1)), sizes, risk)[:, -within:].any(1)
        )
    return np.mean(found, axis=0)


def main(years=500, seed=2027, only=""):
    years, seed = int(years), int(seed)
    quiet = partial(false_alarms, years=years, seed=seed)
    rise = partial(caught, years=years, seed=seed)
    some, monthly = MIXES["spread 0.25"], {"size": 5000, "risk": rises.MONTHLY}
    daily, few = {"size": 150, "risk": rises.DAILY}, monthly | {"size": 400}
    rows = {
        **{f"False alarm, {name}": partial(quiet, mix) for name, mix in MIXES.items()},
        "False alarm, spread 0.25, 200 to 2,000 a week": partial(quiet, some, uneven=True),
        "False alarm, spread 0.25, 100 a week": partial(quiet, some, size=100),
        "False alarm, spread 0.25, 10,000 a week": partial(quiet, some, size=10_000),
        "False alarm, spread 0.25, second year": partial(quiet, some, year=2),
        "False alarm, seasons": partial(quiet, seasons),
        "False alarm, monthly, no variation": partial(quiet, steady, **monthly),
        "False alarm, monthly, spread 0.25": partial(quiet, some, **monthly),
        "False alarm, monthly, spread 0.25, 400 a month": partial(quiet, some, **few),
        "False alarm, daily, no variation": partial(quiet, steady, **daily),
        "False alarm, daily, spread 0.25": partial(quiet, some, **daily),
        "Doubling in any week, caught within 3": partial(rise, steady),
        **{f"  in week {n}": partial(rise, steady, start=n) for n in (5, 6, 9, 17, 27, 50)},
        "  caught within 1": partial(rise, steady, within=1),
        "  caught within 8": partial(rise, steady, within=8),
        "  spread 0.15": partial(rise, MIXES["spread 0.15"]),
        "  spread 0.25": partial(rise, some),
        "  spread 0.5": partial(rise, MIXES["spread 0.5"]),
        "  200 a week": partial(rise, steady, size=200),
        "Rise by half, caught within 8": partial(rise, steady, times=1.5, within=8),
        "Tripling, caught within 1": partial(rise, steady, times=3, within=1),
        "Tripling in week 5, caught within 2": partial(rise, steady, start=5, times=3, within=2),
        "Fivefold, 100 a week, caught within 2": partial(rise, steady, times=5, within=2, size=100),
        "Tripling, caught within 3, spread 0.25": partial(rise, some, times=3),
        "Fivefold in week 5, caught within 1": partial(rise, steady, start=5, times=5, within=1),
        "Doubling, monthly, caught within 1": partial(rise, steady, within=1, **monthly),
        "Fivefold in month 5, 400 a month, caught within 1": partial(
            rise, steady, start=5, times=5, within=1, **few
        ),
        "Doubling, daily, caught within 21": partial(rise, steady, within=21, **daily),
    }
    print(f"{years:,} years for each row, seed {seed}. From 2%, at 1,000 a week unless it says.")
    print(f"{'':50}{'Monitor':>8}{'Fisher':>8}")
    for name, measure in rows.items():
        if re.search(only, name):
            print(f"{name:50}" + "".join(f"{share:8.1%}" for share in measure()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
