"""The `config` of an UM-Bridge server."""

import json
import os
from collections.abc import Mapping
from typing import Any

from ._core import InputError


def with_config_as_text(simulator: Mapping[str, Any]) -> Mapping[str, Any]:
    """A problem holds every number as a double, but a server may tell 1.0 from 1."""
    if not isinstance(simulator.get("config"), Mapping):
        return simulator
    try:
        return {**simulator, "config": json.dumps(simulator["config"], default=_plain)}
    except (TypeError, ValueError) as failure:
        raise InputError(f"simulator.config: {failure}") from None


def _plain(item: Any) -> Any:
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, os.PathLike):
        return os.fspath(item)
    if isinstance(item, range):
        return list(item)
    if hasattr(item, "tolist"):
        return item.tolist()
    raise TypeError(f"a {type(item).__name__} cannot be sent as JSON")
