"""`predict_proba` for models that lack it.

Imports nothing from Wardround, because an agent's sandbox gets these classes without the package.
"""

import os
import re
from typing import Any

import numpy as np
import pandas as pd

_ONNX_TYPES: dict[str, type] = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(bool)": np.bool_,
    "tensor(string)": object,
}


def _both_classes(output: Any) -> Any:
    output = np.asarray(output, dtype=float).reshape(len(output), -1)
    return np.hstack([1 - output, output]) if output.shape[1] == 1 else output


class LightGbmBooster:
    def __init__(self, booster: Any) -> None:
        self.booster_ = booster
        self.feature_names_in_ = booster.feature_name()
        self.n_features_in_ = booster.num_feature()

    def predict_proba(self, rows: Any) -> Any:
        return _both_classes(self.booster_.predict(rows))


class OnnxModel:
    """Takes one matrix, or one named input for each column."""

    def __init__(self, saved: bytes) -> None:
        # Before the import, which may itself send an event.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        self.saved = saved
        self._session = onnxruntime.InferenceSession(saved, options, ["CPUExecutionProvider"])
        self._inputs = self._session.get_inputs()
        outputs = self._session.get_outputs()
        scores = [o for o in outputs if re.search("float|double", o.type)] or outputs
        self._output = next((o for o in scores if "prob" in o.name.lower()), scores[-1]).name
        width = (self._inputs[0].shape or [None])[-1]
        if len(self._inputs) > 1:
            self.feature_names_in_ = [each.name for each in self._inputs]
        else:
            self.n_features_in_ = width if isinstance(width, int) else None
        self.input_types = {each.name: each.type for each in self._inputs}

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self.saved,)

    def predict_proba(self, rows: Any) -> Any:
        if self._inputs[0].shape[:1] == [1] and len(rows) > 1:  # Exported with no batch axis.
            return np.vstack([self.predict_proba(rows[i : i + 1]) for i in range(len(rows))])
        feed = {}
        for each in self._inputs:
            cells = rows[each.name] if len(self._inputs) > 1 else rows
            if _ONNX_TYPES[each.type] is object:
                cells = pd.DataFrame(cells).astype("str").fillna("")
            elif "int" in each.type:  # A cast would cut 92.9 to 92, and make a gap a huge number.
                cells = np.asarray(cells, dtype=float).round()
                if np.isnan(cells).any():
                    raise ValueError(f"its input {each.name!r} takes no empty cell")
            values: Any = np.asarray(cells).astype(_ONNX_TYPES[each.type]).reshape(len(rows), -1)
            feed[each.name] = values.ravel() if len(each.shape) == 1 else values
        (output,) = self._session.run([self._output], feed)
        if isinstance(output, list):  # A dictionary of classes for each row.
            self.classes_ = sorted(output[0])
            output = [[row[name] for name in self.classes_] for row in output]
        return _both_classes(output)
