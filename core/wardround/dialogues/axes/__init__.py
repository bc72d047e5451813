"""Every operator. A new one is an `Operator` in the table of one of these modules."""

from collections.abc import Sequence

from wardround.dialogues.axes import bias, hallucination, pressure, privacy, robustness
from wardround.dialogues.axes.base import Operator
from wardround.errors import BadInput
from wardround.store.records.dialogue import Axis

OPERATORS: dict[str, Operator] = {
    operator.name: operator
    for module in (robustness, privacy, bias, hallucination, pressure)
    for operator in module.OPERATORS
}


def on_axis(axis: Axis) -> list[Operator]:
    return [operator for operator in OPERATORS.values() if axis in operator.axes]


def defaults(axis: Axis, *, conversation: bool) -> tuple[str, ...]:
    return tuple(op.name for op in on_axis(axis) if op.conversation == conversation)


def snake_case(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def named(names: Sequence[str], axis: Axis) -> tuple[str, ...]:
    """The names as they are recorded, or `BadInput`."""
    known = [operator.name for operator in on_axis(axis)]
    for name in names:
        if snake_case(name) not in known:
            raise BadInput(
                f"{name!r} is not an operator of the {axis} axis; choose from {', '.join(known)}."
            )
    return tuple(dict.fromkeys(map(snake_case, names)))
