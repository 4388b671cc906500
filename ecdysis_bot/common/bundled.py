"""Where the adapters are: inside the package in a wheel, beside it in a source checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
ADAPTERS = _PACKAGE / "adapters" if (_PACKAGE / "adapters").is_dir() else _PACKAGE.parent / "adapters"
