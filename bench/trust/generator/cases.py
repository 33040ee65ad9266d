"""A problem file and its answers for each kind and seed, kept on disk once they are known."""

import ast
import functools
import hashlib
import json
import os
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from . import development, held_out
from .answers import Answer, Marginal, solve
from .dice import Dice
from .lattice import Unresolved
from .problem import Problem

KINDS = development.KINDS | held_out.KINDS
MOST_DRAWS = 20


@dataclass(frozen=True)
class Case:
    kind: str
    seed: int
    redraws: int
    toml: str
    answers: dict[str, Answer]  # by candidate


def draw(kind: str, seed: int, redraws: int = 0) -> Problem:
    rng = np.random.default_rng([zlib.crc32(kind.encode()), seed, redraws])
    problem = KINDS[kind](Dice(rng))
    problem.observe(rng)
    return problem


def make(kind: str, seed: int) -> Case:
    """A problem is drawn again only if the quadrature cannot vouch for its own answer."""
    for redraws in range(MOST_DRAWS):
        problem = draw(kind, seed, redraws)
        try:
            answers = {n: solve(problem, c) for n, c in problem.named_candidates().items()}
        except Unresolved:
            continue
        return Case(kind, seed, redraws, problem.toml(), answers)
    raise Unresolved(f"{kind}, seed {seed}: no answer in {MOST_DRAWS} draws")


@functools.cache
def fingerprint(is_held_out: bool) -> str:
    """Of the code that makes one group of kinds, without its comments and layout."""
    folder = Path(__file__).parent
    files = sorted(folder.glob("*.py"))
    if not is_held_out:
        files.remove(folder / "held_out.py")
        files += sorted(folder.glob("development/*.py"))
    code = "".join(ast.unparse(ast.parse(file.read_text())) for file in files)
    return hashlib.sha256(code.encode()).hexdigest()[:12]


def load(kind: str, seed: int, cache: Path) -> Case:
    file = cache / fingerprint(kind in held_out.KINDS) / f"{kind}-{seed}.json"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(asdict(make(kind, seed))))
        partial.replace(file)
    stored = json.loads(file.read_text())
    for name, answer in stored["answers"].items():
        posterior = {key: Marginal(**fields) for key, fields in answer["posterior"].items()}
        stored["answers"][name] = Answer(**answer | {"posterior": posterior})
    return Case(**stored)
