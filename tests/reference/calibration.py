"""What many trials say together: how often they are wrong, and whether their error bars hold."""

import math
from dataclasses import dataclass
from statistics import fmean

from trial import Trial

WRONG_BY_CHANCE = 0.01  # the share of a sound program's runs that may miss some bound
SIGNIFICANCE = 0.001
# Honest error bars give an rms z of 1, with a standard deviation of 1 / sqrt(2 n) over n runs.
MOST_RMS_Z, RMS_Z_DEVIATIONS = 1.1, 3.5


def chance_of_at_least(wrong: int, runs: int) -> float:
    """The binomial tail, by logarithms since the runs may be many."""

    def log_mass(k: int) -> float:
        ways = math.log(math.comb(runs, k))
        return ways + k * math.log(WRONG_BY_CHANCE) + (runs - k) * math.log1p(-WRONG_BY_CHANCE)

    return 1 - sum(math.exp(log_mass(k)) for k in range(wrong))


@dataclass(frozen=True)
class Calibration:
    """Over one list of trials for each case. Cases count equally, however many scores they have."""

    by_case: list[list[Trial]]

    @property
    def trials(self) -> list[Trial]:
        return [trial for trials in self.by_case for trial in trials]

    @property
    def wrong(self) -> int:
        return sum(bool(trial.faults) for trial in self.trials)

    @property
    def z_scores(self) -> list[list[float]]:
        scores = ([z for trial in trials for z in trial.z_scores] for trials in self.by_case)
        return [of_case for of_case in scores if of_case]

    @property
    def rms_z(self) -> float:
        return math.sqrt(fmean(fmean(z * z for z in scores) for scores in self.z_scores))

    @property
    def within_two(self) -> float:
        return fmean(fmean(abs(z) < 2 for z in scores) for scores in self.z_scores)

    def objections(self) -> list[str]:
        found = []
        if chance_of_at_least(self.wrong, len(self.trials)) < SIGNIFICANCE:
            found.append("more runs are wrong than chance explains")
        if self.z_scores:
            independent = sum(bool(trial.z_scores) for trial in self.trials)
            if len(self.z_scores) > 1:
                independent = max(1, independent // 2)  # cases share seeds, and some a problem
            if self.rms_z > MOST_RMS_Z + RMS_Z_DEVIATIONS / math.sqrt(2 * independent):
                found.append("the error bars are too small")
        return found

    def __str__(self) -> str:
        flagged = sum(trial.flagged for trial in self.trials)
        text = f"{len(self.trials):,} runs, {self.wrong} wrong, {flagged} flagged"
        if self.z_scores:
            text += f", {self.within_two:.1%} within 2 se, rms z {self.rms_z:.2f}"
        return text
