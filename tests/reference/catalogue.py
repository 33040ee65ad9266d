"""Reads the cases. README.md describes their keys."""

import shlex
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
RELIABLE, FLAGGED = 0, 3  # exit statuses


@dataclass(frozen=True)
class Case:
    name: str
    group: str
    problem: Path
    args: list[str]
    compile: list[str] = field(default_factory=list)
    seconds: float = 60
    slow: bool = False
    unsolved: bool = False
    exit: list[int] = field(default_factory=lambda: [RELIABLE])
    right_or_flagged: bool = False
    honest_if_flagged: bool = False
    stderr: list[str] = field(default_factory=list)
    says: list[str] = field(default_factory=list)
    tolerance: float = 0.01
    evidence: dict[str, tuple[float, float]] = field(default_factory=dict)
    within_own_error: dict[str, tuple[float, str]] = field(default_factory=dict)
    near: dict[str, tuple[float, float]] = field(default_factory=dict)
    between: dict[str, tuple[float, float]] = field(default_factory=dict)
    equal: dict[str, Any] = field(default_factory=dict)

    def allowing_a_flag(self) -> "Case":
        if RELIABLE not in self.exit:
            return self
        return replace(self, exit=sorted({*self.exit, FLAGGED}), right_or_flagged=True)


def cases_in(file: Path) -> Iterator[Case]:
    for name, keys in tomllib.loads(file.read_text()).items():
        also_thrifty = keys.pop("also_thrifty", False)
        case = Case(
            name=name,
            group=keys.pop("group", file.stem),
            problem=HERE / "problems" / f"{keys.pop('problem', name)}.toml",
            args=shlex.split(keys.pop("args", "")),
            **keys,
        )
        yield case
        if also_thrifty:
            thrifty = replace(case, name=f"{name}-thrifty", args=[*case.args, "--thrifty"])
            yield thrifty.allowing_a_flag()


def all_cases() -> list[Case]:
    return [case for file in sorted(HERE.glob("cases/*.toml")) for case in cases_in(file)]


def required_groups() -> list[str]:
    return (HERE / "required-groups").read_text().split()
