"""Compares a run's summary with a problem's known answers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from generator.answers import Answer, Marginal

MOST_ERRORS = 4.5  # standard errors: chance gives more once in 150,000
MEAN_SLACK = 0.1  # posterior sds
SD_SLACK = 0.2
LEAST_ERROR = 1e-4  # of a known log evidence: two rules can agree by luck


@dataclass(frozen=True)
class Verdict:
    flagged: bool
    faults: list[str]
    scores: list[float]  # each stated log evidence's error over its standard error
    codes: list[str]
    seconds: float
    model_runs: int
    rounds: int | None = None
    emulated: bool = False  # for any candidate

    @property
    def wrong(self) -> bool:
        return bool(self.faults) and not self.flagged

    @property
    def right(self) -> bool:
        return not self.faults and not self.flagged

    @property
    def evidence_out(self) -> bool:
        return any(abs(score) > MOST_ERRORS for score in self.scores)


def posterior_faults(found: dict[str, Any], true: Marginal) -> Iterator[str]:
    if any(found.get(key) is None for key in ("mean", "sd", "q05", "q50", "q95")):
        yield "is missing"
        return
    if true.mean is not None and true.sd is not None:
        # With heavy tails one far draw moves the mean, and its stated error as much.
        allowed = MEAN_SLACK * true.sd + 2 * (found.get("mcse") or 0)
        if abs(found["mean"] - true.mean) > allowed:
            yield f"mean {(found['mean'] - true.mean) / true.sd:+.2f} sd out"
        if true.quantiles is None and abs(found["sd"] / true.sd - 1) > SD_SLACK:
            yield f"sd {found['sd']:.3g} for {true.sd:.3g}"
    for key, (low, middle, high) in (true.quantiles or {}).items():
        if not low <= found[key] <= high:
            yield f"{key} {found[key]:.6g} for {middle:.6g}"


def judge(summary: dict[str, Any], answers: dict[str, Answer]) -> Verdict:
    faults, scores = [], []
    for name, answer in answers.items():
        found = summary["candidates"][name]
        if found["log_evidence"] is None:
            faults.append(f"{name}: no evidence")
        else:
            gap = found["log_evidence"] - answer.log_evidence
            error = math.hypot(found["log_evidence_se"] or 0, answer.error, LEAST_ERROR)
            scores.append(gap / error)
            if abs(gap) > MOST_ERRORS * error:
                faults.append(f"{name}: log evidence {gap:+.3f} out ({gap / error:+.1f} se)")
        for parameter, true in answer.posterior.items():
            marginal = (found["posterior"] or {}).get(parameter, {})
            faults += [f"{name}: {parameter} {text}" for text in posterior_faults(marginal, true)]
    codes = sorted({warning["code"] for warning in summary["warnings"]})
    runs, rounds = summary["evaluations"]["model"], summary["evaluations"].get("rounds")
    emulated = any("emulator" in (c.get("route") or "") for c in summary["candidates"].values())
    flagged = not summary["reliable"]
    return Verdict(flagged, faults, scores, codes, summary["seconds"], runs, rounds, emulated)
