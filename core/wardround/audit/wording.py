"""An audit's figures in words, for the terminal, the page and the report alike."""

from collections.abc import Sequence

from wardround.stats.estimate import Estimate, HasInterval
from wardround.store.records.audit import Check, ColumnRule, Proportion, Subgroup

MOST_NAMED = 3
ATTACKS = {"loss": "Loss threshold", "rmia": "Reference models"}
COMPONENTS = {"fgsm": "FGSM", "mi": "membership", "ece": "calibration", "ba": "boundary"}
_FACTS = {
    "stored_rows": "the model holds training rows",
    "split": "the test rows may have trained the model",
    "group_sizes": "a group is too small to judge",
}
"""The checks that have no figure."""


def outcome_words(label: str, value: str) -> str:
    """Words for a label's value, which may be only a digit."""
    return value if len(value) > 3 else f"{label} = {value}"


def group_name(group: Subgroup) -> str:
    return ", ".join(filter(None, (f"{group.column}: {group.group}", group.outcome)))


def budget_words(rules: Sequence[ColumnRule], budget: float) -> str:
    """The true size of a budget: in SDs, and in its own units for a column that has its own."""
    free = [rule for rule in rules if rule.type == "number" and not rule.frozen]
    own = [rule for rule in free if rule.own_budget]
    parts = [f"{_amount(r, budget)} of {r.name}{_in_sd(r, budget)}" for r in own[:MOST_NAMED]]
    if len(own) > MOST_NAMED:
        parts.append(f"the budgets of {len(own) - MOST_NAMED:,} more columns")
    if not own or len(own) < len(free):
        parts.append(f"{budget:g} SD of the others" if own else f"{budget:g} SD")
    return joined(parts, "and")


def allowance(rule: ColumnRule, budget: float) -> str:
    """What an attack may do to one column."""
    if rule.frozen:
        return f"Fixed: {rule.why}"
    if rule.type != "number":
        return "Any of its values"
    reach = f"±{_amount(rule, budget)}{_in_sd(rule, budget)}"
    return f"{reach}, less than one step" if budget * rule.scale < rule.step * 0.999999 else reach


def _amount(rule: ColumnRule, budget: float) -> str:
    return f"{float(f'{budget * rule.scale:.3g}'):g} {rule.unit}".strip()


def _in_sd(rule: ColumnRule, budget: float) -> str:
    return f" ({budget * rule.scale / rule.sd:.2g} SD)" if rule.sd else ""


def joined(parts: Sequence[str], word: str) -> str:
    return f" {word} ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def interval(found: HasInterval | None, style: str = ".3f") -> str:
    return (
        "undefined" if found is None or found.estimate is None else Estimate.of(found).brief(style)
    )


def share(found: Proportion | None) -> str:
    if found is None or not found.total:
        return "none"
    return f"{found.count:,} of {found.total:,}: {interval(found, '.0%')}"


def check_figure(check: Check) -> str:
    if check.estimate is None and check.least is None and check.most is None:
        return "yes" if check.status == "fail" else "no"
    counted = "" if check.total is None else f"{check.count:,} of {check.total:,}: "
    return counted + interval(check, ".1%" if check.percent else ".3f")


def check_limits(check: Check) -> str:
    least, most = (
        None if limit is None else f"{100 * limit:.3g}%" if check.percent else f"{limit:.3g}"
        for limit in (check.least, check.most)
    )
    if least and most:
        return f"{least} to {most}"
    return f"above {least}" if least else f"below {most}" if most else ""


def check_in_words(check: Check) -> str:
    if not (limits := check_limits(check)):
        return _FACTS.get(check.name, check.title)
    among = f" ({check.among})" if check.among else ""
    figure = Estimate.of(check).text(".1%" if check.percent else ".3f")
    return f"{check.title}{among} {figure}; must be {limits}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves AUROC as it is."""
    return text[:1].upper() + text[1:]
