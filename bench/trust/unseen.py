#!/usr/bin/env python3
"""Runs random problems with known answers, and counts the results that are wrong and not flagged.

The development set is for working on a method. The report set has other seeds, and adds kinds that
are held out: run it to state a figure, never to choose a change. The quick set is the start of the
development set. With --black-box a compiled simulator hides each likelihood's mean. Other options,
such as --thrifty, go to `retrodict run`.
"""

import argparse
import fnmatch
import functools
import math
import os
import statistics
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from black_box import Unsuited, hide
from generator import cases, development, held_out
from runner import call
from verdict import MOST_ERRORS, Verdict, judge


@dataclass(frozen=True)
class ProblemSet:
    kinds: list[str]
    first_seed: int
    count: int


SETS = {
    "quick": ProblemSet(list(development.KINDS), 0, 50),
    "development": ProblemSet(list(development.KINDS), 0, 600),
    "report": ProblemSet(list(cases.KINDS), 3_000_000, 2000),
}


@dataclass(frozen=True)
class Run:
    kind: str
    redraws: int
    file: Path
    verdict: Verdict


def run(options: argparse.Namespace, arguments: list[str], kind: str, seed: int) -> Run | Unsuited:
    case = cases.load(kind, seed, options.cache)
    toml = case.toml
    if options.black_box:
        try:
            toml = hide(cases.draw(kind, seed, case.redraws), options.cache / "simulators")
        except Unsuited as reason:
            return reason
    file = options.keep / f"{kind}-{seed}{'-black-box' if options.black_box else ''}.toml"
    known = [f"# {n}: log evidence {a.log_evidence:.4f}\n" for n, a in case.answers.items()]
    # With one seed for all, the runs' errors would not be independent.
    own_seed = 1 + seed * len(cases.KINDS) + list(cases.KINDS).index(kind)
    file.write_text(f"{''.join(known)}{toml}\n[run]\nseed = {own_seed}\n")
    threads = [] if "--threads" in arguments else ["--threads", "1"]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            summary = call(options.bin, "run", file, ["--out", scratch, *threads, *arguments])
            verdict = judge(summary, case.answers)
        except RuntimeError as error:
            verdict = Verdict(False, [f"no result: {str(error).splitlines()[0]}"], [], [], 0.0, 0)
    return Run(kind, case.redraws, file, verdict)


def table_row(name: str, verdicts: list[Verdict]) -> str:
    seconds = [verdict.seconds for verdict in verdicts]
    rounds = [verdict.rounds for verdict in verdicts if verdict.rounds is not None]
    median_rounds = f"{statistics.median(rounds):,.0f}" if rounds else "-"
    return (
        f"{name:<26}{len(verdicts):>5}{sum(v.right for v in verdicts):>7}"
        f"{sum(v.flagged for v in verdicts):>9}{sum(v.wrong for v in verdicts):>7}"
        f"{statistics.median(seconds):>10.3f}{max(seconds):>9.2f}"
        f"{statistics.median(v.model_runs for v in verdicts):>12,.0f}"
        f"{median_rounds:>8}{statistics.mean(v.emulated for v in verdicts):>10.0%}"
    )


def print_totals(runs: list[Run]) -> None:
    verdicts = [run.verdict for run in runs]
    print(table_row("all", verdicts))
    print(f"  Right and unflagged: {statistics.mean(v.right for v in verdicts):.1%}")
    for label, chosen in (("unflagged", lambda v: not v.flagged), ("right", lambda v: v.right)):
        if scores := [score for v in verdicts if chosen(v) for score in v.scores]:
            print(
                f"  {len(scores)} evidences of {label} runs: "
                f"rms z {math.sqrt(statistics.mean(z * z for z in scores)):.2f}, "
                f"{statistics.mean(abs(z) < 2 for z in scores):.1%} within 2 se"
            )
    misleading = sum(v.flagged and v.evidence_out for v in verdicts)
    print(f"  Flagged, with a stated evidence over {MOST_ERRORS} se out: {misleading}")
    print(f"  Drawn again for want of an accurate answer: {sum(run.redraws > 0 for run in runs)}")


def print_group(title: str, runs: list[Run]) -> None:
    print(
        f"{title:<26} runs  right  flagged  wrong  median s  worst s  model runs  rounds  emulated"
    )
    for kind in dict.fromkeys(run.kind for run in runs):
        print(table_row(kind, [run.verdict for run in runs if run.kind == kind]))
    print_totals(runs)
    for run in sorted(runs, key=lambda run: (run.verdict.flagged, run.kind)):
        verdict = run.verdict
        if not verdict.right:
            faults = "; ".join(verdict.faults[:3]) + ("; ..." if verdict.faults[3:] else "")
            label = "flagged" if verdict.flagged else "WRONG"
            print(f"{label} {run.file} [{', '.join(verdict.codes)}] {faults}".rstrip())
    print()


def parse() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--bin", default="build/retrodict")
    parser.add_argument("--set", choices=SETS, default="development")
    parser.add_argument("--count", type=int, help="of problems; by default 50, 600 or 2,000")
    parser.add_argument("--first-seed", type=int, help="of the problems, in place of the set's")
    parser.add_argument("--only", action="append", help="a pattern of kinds; repeatable")
    parser.add_argument("--black-box", action="store_true", help="hide the means in simulators")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="each has one thread")
    parser.add_argument("--cache", type=Path, default="build/trust/answers", help="for the answers")
    parser.add_argument("--keep", type=Path, default="build/trust/problems", help="for the files")
    parser.add_argument("--answers-only", action="store_true", help="fill the cache; run nothing")
    parser.add_argument("--most-wrong", type=int, default=0, help="with more, the status is 1")
    parser.add_argument("--least-right", type=float, default=0, help="a share; likewise with less")
    return parser.parse_known_args()


def main() -> int:
    options, arguments = parse()
    chosen = SETS[options.set]
    # --only filters a set, unless --count asks for more of those kinds.
    kinds = [k for k in chosen.kinds if any(fnmatch.fnmatch(k, p) for p in options.only or ["*"])]
    if not kinds:
        sys.exit(f"No kind matches. The {options.set} set has: {', '.join(chosen.kinds)}")
    count = options.count or math.ceil(chosen.count * len(kinds) / len(chosen.kinds))
    names = [kinds[i % len(kinds)] for i in range(count)]
    seeds = [(options.first_seed or chosen.first_seed) + i // len(kinds) for i in range(count)]
    with ProcessPoolExecutor(options.jobs) as pool:
        if options.answers_only:
            made = list(pool.map(functools.partial(cases.load, cache=options.cache), names, seeds))
            print(f"{len(made)} answers, {sum(case.redraws > 0 for case in made)} drawn again")
            return 0
        options.keep.mkdir(parents=True, exist_ok=True)
        outcomes = list(pool.map(functools.partial(run, options, arguments), names, seeds))
    runs = [outcome for outcome in outcomes if isinstance(outcome, Run)]
    for reason, times in Counter(str(o) for o in outcomes if isinstance(o, Unsuited)).items():
        print(f"Left out {times} of {count}: {reason}")
    if not runs:
        sys.exit("No problem is left to run.")
    seen = [run for run in runs if run.kind in development.KINDS]
    unseen = [run for run in runs if run.kind in held_out.KINDS]
    for title, group in (("Development kinds", seen), ("Held-out kinds", unseen)):
        if group:
            print_group(title, group)
    if seen and unseen:
        print("Both together")
        print_totals(runs)
    wrong, right = sum(r.verdict.wrong for r in runs), sum(r.verdict.right for r in runs)
    return 1 if wrong > options.most_wrong or right / len(runs) < options.least_right else 0


if __name__ == "__main__":
    sys.exit(main())
