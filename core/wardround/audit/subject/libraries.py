"""Importing the libraries that may be missing from a user's machine."""

from importlib import import_module
from typing import Any

from wardround.errors import BadInput


def load(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise BadInput(f"This model needs {module}: pip install {module}.") from None
    except (ImportError, OSError, ValueError) as error:  # XGBoost's own error is a ValueError.
        check_openmp(error)
        raise


def check_openmp(error: Exception) -> None:
    """XGBoost and LightGBM need a library that macOS does not come with."""
    if "libomp" in str(error):
        raise BadInput(
            "Boosted trees need the OpenMP library, which is not installed; on macOS, install it "
            "with: brew install libomp"
        ) from error
