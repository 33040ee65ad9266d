#!/usr/bin/env python3
"""Runs retrodict on problems with known answers. Arguments after -- go to `retrodict run`.

check.py                                      the required groups, less the unsolved cases
check.py hard 'paper-*'                       a group, and cases by name
check.py --seeds 50 --costs core -- --thrifty
"""

import argparse
import json
import shutil
import sys
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import geometric_mean, median

from calibration import Calibration
from catalogue import HERE, Case, all_cases, required_groups
from trial import Trial, run_trial

MOST_FAULTS_SHOWN = 5
MARKS = ("slow", "unsolved")  # keys of a case by which it can be chosen


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("wanted", nargs="*", metavar="NAME", help="a group, a pattern, 'slow' or 'unsolved'")
    add("--without", action="append", default=[], metavar="NAME", help="leave these out")
    add("--auto-evidence", action="store_true", help="only where auto gives a known evidence")
    add("--bin", default=str(HERE.parents[1] / "build" / "retrodict"), help="the program")
    add("--seeds", type=int, default=1, metavar="N", help="run each case with seeds 1 to N")
    add("--allow-flags", action="store_true", help="a flagged run need not be right")
    add("--costs", action="store_true", help="show median model runs and processor seconds")
    add("--json", type=Path, metavar="FILE", help="also write every trial there, by case")
    add("--list", action="store_true", help="only print the cases' names")
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_intermixed_args(words[:end])
    options.extra = words[end + 1 :]
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    if not options.list and not shutil.which(options.bin):
        parser.error(f"there is no program at {options.bin}")
    return options


def matches(case: Case, names: list[str]) -> bool:
    labels = [case.group, *(mark for mark in MARKS if getattr(case, mark))]
    return any(name in labels or fnmatchcase(case.name, name) for name in names)


def chosen_cases(options: argparse.Namespace) -> list[Case]:
    cases, wanted = all_cases(), options.wanted or required_groups()
    without = options.without + ([] if options.wanted else ["unsolved"])
    for name in wanted + without:
        if name not in MARKS and not any(matches(case, [name]) for case in cases):
            sys.exit(f"no group or case is named {name}")
    cases = [case for case in cases if matches(case, wanted) and not matches(case, without)]
    if options.auto_evidence:
        cases = [case for case in cases if case.evidence and "--method" not in case.args]
    if not cases:
        sys.exit("no case is left to run")
    return [case.allowing_a_flag() for case in cases] if options.allow_flags else cases


def median_costs(trials: list[Trial]) -> tuple[float, float]:
    return median(t.model_runs for t in trials), median(t.processor_seconds for t in trials)


def show(name: str, passed: bool, figures: str, details: list[str]) -> None:
    print(f"{'ok' if passed else 'FAIL':<5}{name:<34}{figures}".rstrip())
    for detail in details[:MOST_FAULTS_SHOWN]:
        print(f"       {detail}")
    sys.stdout.flush()


def report_case(name: str, trials: list[Trial], with_costs: bool) -> bool:
    faults = [f"seed {trial.seed}: {fault}" for trial in trials for fault in trial.faults]
    figures = "{:>11,.0f} model runs {:7.3f} s  ".format(*median_costs(trials)) * with_costs
    if len(trials) == 1:
        show(name, not faults, figures, faults)
        return not faults
    calibration = Calibration([trials])
    objections = calibration.objections()
    show(name, not objections, f"{figures}{calibration}", objections + faults)
    return not objections


def report_together(by_case: list[list[Trial]], options: argparse.Namespace) -> bool:
    calibration = Calibration(by_case)
    objections = calibration.objections() if options.seeds > 1 else []
    passed = not objections if options.seeds > 1 else not calibration.wrong
    show("all together", passed, str(calibration), objections)
    if options.costs:
        runs, seconds = zip(*map(median_costs, by_case), strict=True)
        typical = geometric_mean([count for count in runs if count] or [1])
        print(
            f"The medians add up to {sum(runs):,.0f} model runs and {sum(seconds):.2f} s. "
            f"Their geometric mean is {typical:,.0f} model runs."
        )
    return passed


def main() -> int:
    options = parse_options()
    cases = chosen_cases(options)
    if options.list:
        print("\n".join(case.name for case in cases))
        return 0
    trials: dict[str, list[Trial]] = {}
    failed = []
    for case in cases:
        seeds = range(1, options.seeds + 1)
        trials[case.name] = [run_trial(options.bin, case, seed, options.extra) for seed in seeds]
        if not report_case(case.name, trials[case.name], options.costs):
            failed.append(case.name)
    sound = report_together(list(trials.values()), options)
    if options.json:
        options.json.write_text(json.dumps(trials, default=asdict))
    print(f"{len(cases) - len(failed)} of {len(cases)} cases passed.")
    if failed:
        print("Failed:", *failed)
    return 0 if sound and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
