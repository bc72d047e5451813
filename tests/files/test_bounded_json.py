import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wardround.untrusted import bounded_json

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text('[]{}"\\aé', max_size=90),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('[{"\\'), inner),
    max_leaves=15,
)


def depth(value):
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


@pytest.mark.slow
@settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(values)
def test_any_value_is_read_at_64_deep_and_refused_at_65(value):
    while depth(value) < 64:
        value = [value]
    assert bounded_json.loads(json.dumps(value)) == value
    with pytest.raises(ValueError, match="limit of 64 levels"):
        bounded_json.loads(json.dumps({"a": value}))


def test_the_size_limit_counts_bytes():
    assert len(bounded_json.loads('"' + "a" * (2**20 - 2) + '"')) == 2**20 - 2
    with pytest.raises(ValueError, match="limit of 1 MiB"):
        bounded_json.loads('"' + "é" * 2**19 + '"')


@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity", "1e999", "9" * 400])
def test_every_number_is_finite(number):
    with pytest.raises(ValueError, match="not a finite number"):
        bounded_json.loads(f"[{number}]")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_bytes_are_decoded(encoding):
    assert bounded_json.loads('{"a": "é"}'.encode(encoding)) == {"a": "é"}


@pytest.mark.parametrize("broken", ["", "{", '{"a": 1} more', b"\xff\xfe\xfd", "[" * 65 + '"\\'])
def test_whatever_is_broken_is_a_value_error(broken):
    with pytest.raises(ValueError):
        bounded_json.loads(broken)
