"""One run of one case, judged against its answers."""

import json
import math
import re
import resource
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from catalogue import FLAGGED, HERE, RELIABLE, Case

MOST_STANDARD_ERRORS = 4.5  # a sound estimate is further out about 7 times in a million
ROUNDING = 1e-4  # joins each standard error, so that an exact answer may report an error of 0
TOLERANCE_SLACK = 1.05


@dataclass
class Trial:
    seed: int
    faults: list[str] = field(default_factory=list)
    z_scores: list[float] = field(default_factory=list)  # errors over their standard errors
    flagged: bool = False
    model_runs: int = 0
    processor_seconds: float = 0

    def score(self, what: str, estimate: float, truth: float, error: float) -> None:
        self.z_scores.append((estimate - truth) / error)
        if abs(self.z_scores[-1]) > MOST_STANDARD_ERRORS:
            self.faults.append(f"{what} is {estimate:.7g} ± {error:.2g}, not {truth:.7g}")


class UnreadableSummary(Exception):
    pass


def member(summary: Any, path: str) -> Any:
    try:
        for key in path.split("/"):
            summary = summary[key]
    except (KeyError, TypeError):
        raise UnreadableSummary(f"the summary has no {path}") from None
    return summary


def number(summary: Any, path: str) -> float:
    value = member(summary, path)
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise UnreadableSummary(f"{path} is {json.dumps(value)}, not a number")
    return value


def judge_numbers(case: Case, summary: Any, trial: Trial) -> None:
    unfinished = trial.flagged and case.honest_if_flagged
    for name, (truth, truth_error) in case.evidence.items():
        path = f"candidates/{name}/log_evidence"
        if unfinished and member(summary, path) is None:
            continue
        error = number(summary, f"{path}_se")
        trial.score(path, number(summary, path), truth, math.hypot(error, truth_error, ROUNDING))
        if error > TOLERANCE_SLACK * case.tolerance and not unfinished:
            trial.faults.append(f"{path}_se is {error:.3g}, above the tolerance")
    for path, (truth, error_path) in case.within_own_error.items():
        error = math.hypot(number(summary, error_path), ROUNDING * truth)
        trial.score(path, number(summary, path), truth, error)
    near = [(path, (truth - by, truth + by)) for path, (truth, by) in case.near.items()]
    for path, (low, high) in [*near, *case.between.items()]:
        if not low <= (value := number(summary, path)) <= high:
            trial.faults.append(f"{path} is {value:.9g}, outside {low:.9g} to {high:.9g}")
    for path, wanted in case.equal.items():
        if (value := member(summary, path)) != wanted:
            trial.faults.append(f"{path} is {value!r}, not {wanted!r}")


def judge_words(case: Case, stderr: str, warnings: list[str], trial: Trial) -> None:
    # A file's path must not supply the word that a message lacks.
    stderr = stderr.replace(str(HERE), "").replace(case.problem.stem, "")
    for patterns, text in (case.stderr, stderr), (case.says, " ".join([stderr, *warnings])):
        for pattern in patterns:
            if not re.search(pattern, text, re.IGNORECASE):
                trial.faults.append(f"nothing matches /{pattern}/ in {text.strip()[-200:]!r}")


def judge(case: Case, status: int, stdout: str, stderr: str, trial: Trial) -> None:
    trial.flagged = status == FLAGGED
    summary = json.loads(stdout) if status in (RELIABLE, FLAGGED) else None
    if summary is not None:
        trial.model_runs = member(summary, "evaluations/model")
    if status not in case.exit:
        trial.faults.append(f"exit status {status}, not {case.exit}: {stderr.strip()[-200:]!r}")
    elif summary is None:
        judge_words(case, stderr, [], trial)
    else:
        judge_words(case, stderr, [w["message"] for w in member(summary, "warnings")], trial)
        if member(summary, "reliable") == trial.flagged:
            trial.faults.append("`reliable` disagrees with the exit status")
        if not (trial.flagged and case.right_or_flagged):
            judge_numbers(case, summary, trial)


def beside_its_library(case: Case, scratch: Path) -> Path:
    """A copy of the problem, next to the model.so that it names."""
    source, *flags = case.compile
    folder = scratch / "tests" / "reference" / "problems"  # so that relative paths still hold
    folder.mkdir(parents=True)
    (folder.parent / "data").symlink_to(HERE / "data")
    (scratch / "examples").symlink_to(HERE.parents[1] / "examples")
    command = ["cc", "-O2", "-shared", "-fPIC", *flags, str(HERE / "simulators" / source), "-lm"]
    subprocess.run([*command, "-o", str(folder / "model.so")], check=True)
    return Path(shutil.copy(case.problem, folder))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_trial(program: str, case: Case, seed: int, extra: list[str]) -> Trial:
    trial = Trial(seed)
    with tempfile.TemporaryDirectory() as scratch:
        problem = beside_its_library(case, Path(scratch)) if case.compile else case.problem
        command = [program, "run", str(problem), "--json", "--out", f"{scratch}/results"]
        before = children_seconds()
        try:
            done = subprocess.run(
                [*command, "--seed", str(seed), *case.args, *extra],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=case.seconds,
                check=False,
            )
            judge(case, done.returncode, done.stdout, done.stderr, trial)
        except subprocess.TimeoutExpired:
            trial.faults.append(f"no answer in {case.seconds} s")
        except json.JSONDecodeError as fault:
            trial.faults.append(f"the output is not JSON: {fault}")
        except UnreadableSummary as fault:
            trial.faults.append(str(fault))
        trial.processor_seconds = children_seconds() - before
    return trial
