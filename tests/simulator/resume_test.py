"""Runs that are killed, interrupted, starved of disk or repeated, through the command."""

import random
import resource
import signal
import sqlite3
import subprocess
import time
import unittest
from contextlib import closing

from scratch import BUILD, QUICK, ScratchProblem, wait_until

METHODS = """mle map laplace grid importance smc flow metropolis pcn mala nuts
    uki eki es-mda aldi gmki vi gmvi svgd"""


class Resume(ScratchProblem):
    def kill_after(self, run, runs):
        wait_until(lambda: self.runs() >= runs or run.poll() is not None)
        run.kill()
        run.wait()

    def stored(self, results, query):
        with closing(sqlite3.connect(self.folder / results / "store.sqlite")) as store:
            return store.execute(query).fetchone()[0]

    def test_twenty_kills_lose_only_the_runs_in_flight(self):
        whole = self.solve("whole", "--threads", "1")
        needed = whole["evaluations"]["model"]
        self.log.write_text("")
        self.environment["SLEEP"] = "0.2 0.6"
        chance = random.Random(1)
        for _ in range(4):  # while it starts and makes the store
            run = self.start("killed", "--threads", "3")
            time.sleep(chance.uniform(0, 0.02))
            self.kill_after(run, 0)
        for moment in sorted(chance.sample(range(needed), 16)):
            self.kill_after(self.start("killed", "--threads", "3"), moment)
        self.assert_same_numbers(self.solve("killed", "--threads", "3"), whole)
        crashes = whole["evaluations"]["failed"]  # each is confirmed in a fresh process
        self.assertLessEqual(self.runs(), needed + crashes + 20 * 3)
        self.assertEqual(self.stored("killed", "PRAGMA integrity_check"), "ok")
        self.assert_no_model_is_left()

    def test_every_method_carries_on_to_the_same_numbers(self):
        for method in METHODS.split():
            with self.subTest(method):
                options = ("--method", method, "--max-evaluations", "1500", *QUICK)
                whole = self.solve(method, *options, "--threads", "1")
                self.log.write_text("")
                killed = f"{method}-killed"
                self.kill_after(self.start(killed, *options), whole["evaluations"]["model"] // 2)
                resumed = self.solve(killed, *options, "--threads", "2")
                self.assert_same_numbers(resumed, whole)
                self.assertLess(resumed["evaluations"]["model"], whole["evaluations"]["model"])

    def test_no_signal_leaves_a_model_running(self):
        self.environment["SLEEP"] = "300000 300000"
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            self.log.write_text("")
            run = self.start("results", "--threads", "2")
            wait_until(lambda: self.runs() == 2)
            run.send_signal(ending)
            self.assertNotEqual(run.wait(timeout=10), 0)
            self.assert_no_model_is_left()

    def test_kill_ends_a_solver_in_another_process_group(self):
        self.environment["SLEEP"] = "300000 300000"
        self.describe(f'command = ["sh", "-c", "timeout 300 {BUILD}/tests/parabola; exit"]')
        self.kill_after(self.start("results", "--threads", "2"), 2)
        self.assert_no_model_is_left()

    def test_simulate_refuses_answers_that_are_out_of_step(self):
        (self.folder / "ahead.sh").write_text(
            """cat | { read -r _ || exit; echo '{"g": [9, 9]}'
            sleep 0.2; echo '{"g": [8, 8]}'; }"""
        )
        self.describe('command = ["sh", "ahead.sh"]\npersistent = true')
        command = [BUILD / "retrodict", "simulate", "problem.toml"]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, 1)
        self.assertIn("more than one line", run.stderr)

    def test_full_disk_stops_the_run_and_keeps_what_was_stored(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

        errors = self.refusal("full", *QUICK, preexec_fn=limit_files)
        self.assertIn("make room on the disk", errors)
        self.assert_no_model_is_left()
        kept = self.stored("full", "SELECT count(*) FROM runs")
        self.assertGreater(kept, 20)
        resumed, whole = self.solve("full", *QUICK), self.solve("whole", *QUICK)
        self.assert_same_numbers(resumed, whole)
        self.assertEqual(resumed["evaluations"]["model"], whole["evaluations"]["model"] - kept)

    def test_two_runs_share_a_folder(self):
        self.environment["SLEEP"] = "0.2 0.6"
        runs = {seed: self.start("shared", "--seed", seed, *QUICK) for seed in ("1", "2")}
        # While one run replaces the results, the folder has no summary.
        wait_until(lambda: all(run.poll() is not None for run in runs.values()))
        for run in runs.values():
            self.finish(run, "shared")
        self.assertEqual(self.stored("shared", "PRAGMA integrity_check"), "ok")
        for seed in runs:
            again = self.solve("shared", "--seed", seed, *QUICK)
            self.assertEqual(again["evaluations"]["model"], 0)


if __name__ == "__main__":
    unittest.main()
