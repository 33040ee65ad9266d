"""Runs retrodict and its peers in turn, each on one thread, and appends the results to a file."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import stan_peer
from course import (
    EVENTS,
    HERE,
    ROOT,
    WORK,
    Finish,
    black_box,
    file_of,
)

Record = dict[str, Any]
RETRODICT_FLAGS = {
    "retrodict": [],
    "retrodict-thrifty": ["--thrifty"],
    "retrodict-emulator": [],
    "retrodict-nuts": ["--method", "nuts"],
}
PROBLEM_FLAGS = {"catchment": ["--tolerance", "0.05"]}  # its kinks make 0.01 dear
ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")}


def measure(command: list[str], cap: float, log: Path) -> Record:
    """Runs a whole process, ending it and its children at the cap."""
    with log.open("w") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | ONE_THREAD, process_group=0
        )
        timer = threading.Timer(cap, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            timer.cancel()
    process.returncode = os.waitstatus_to_exitcode(status)
    return {
        "process_seconds": time.perf_counter() - started,
        "process_cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_megabytes": usage.ru_maxrss / 1024,
    }


def finish_of_retrodict(summary: Record, process: Record) -> Finish:
    """Its whole process counts, from reading the problem to writing the report."""
    candidates = summary["candidates"]
    finish = Finish(process["process_seconds"], process["process_cpu_seconds"])
    finish.evaluations = summary["evaluations"]["model"]
    finish.rounds = summary["evaluations"].get("rounds")
    finish.flagged = not summary["reliable"]
    for name, candidate in candidates.items():
        if candidate["log_evidence"] is not None:
            finish.evidence[name] = (candidate["log_evidence"], candidate["log_evidence_se"])
    if summary["method"] == "nuts":
        finish.ess = candidates["prior"]["ess"]
        finish.divergences = candidates["prior"]["diagnostics"]["divergences"]
    return finish


def run_once(name: str, problem: str, seed: int, options: argparse.Namespace) -> Record:
    record: Record = {"format": 1, "contestant": name, "problem": problem, "seed": seed}
    with tempfile.TemporaryDirectory() as scratch:
        answer, log = Path(scratch, "out", "summary.json"), Path(scratch, "log")
        if name in RETRODICT_FLAGS:
            hidden = name == "retrodict-emulator"
            file = black_box(problem, Path(scratch)) if hidden else file_of(problem)
            command = [str(options.bin), "run", str(file)]
            command += ["--out", str(answer.parent), "--seed", str(seed), "--threads", "1"]
            command += RETRODICT_FLAGS[name] + PROBLEM_FLAGS.get(problem, [])
        else:
            answer.parent.mkdir()
            command = [sys.executable, str(HERE / "peer.py"), name, problem, str(seed), str(answer)]
        record |= measure(command, options.cap, log)
        if not answer.exists():
            capped = record["process_seconds"] >= options.cap
            if not capped:
                print(log.read_text()[-2000:], file=sys.stderr)
            return record | {"outcome": "capped" if capped else "failed"}
        reported = json.loads(answer.read_text())
    if name in RETRODICT_FLAGS:
        reported = asdict(finish_of_retrodict(reported, record))
    return record | reported | {"outcome": "finished"}


def heats(options: argparse.Namespace) -> list[tuple[str, str]]:
    return [
        (name, problem)
        for problems, names in EVENTS
        for problem in problems
        for name in names
        if name in options.contestants
        and problem in options.problems
        and (stan_peer.PREFIX.exists() or not name.startswith("stan"))
    ]


def parse_options() -> argparse.Namespace:
    contestants = [name for _, names in EVENTS for name in names]
    problems = list(dict.fromkeys(problem for problems, _ in EVENTS for problem in problems))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contestants", nargs="+", choices=contestants, default=contestants)
    parser.add_argument("--problems", nargs="+", choices=problems, default=problems)
    parser.add_argument(
        "--seeds", nargs="*", type=int, default=[1, 2, 3], help="none: compile only"
    )
    parser.add_argument("--cap", type=float, default=600, help="seconds for one process")
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "retrodict")
    parser.add_argument("--results", type=Path, default=WORK / "results.jsonl")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    options.results.parent.mkdir(parents=True, exist_ok=True)
    for name, problem in heats(options):
        if name.startswith("stan"):
            stan_peer.compile_program(problem)
    for seed in options.seeds:
        for name, problem in heats(options):
            record = run_once(name, problem, seed, options)
            with options.results.open("a") as results:
                print(json.dumps(record), file=results)
            took = f"{record['outcome']} in {record['process_seconds']:.3f} s"
            print(f"{problem:<20}{name:<19}seed {seed}: {took}", flush=True)


if __name__ == "__main__":
    main()
