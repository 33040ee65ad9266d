"""What the end-to-end tests share: a scratch problem around the model of models/parabola.c."""

import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

BUILD = Path(os.environ["RETRODICT_BUILD"])
COMMAND = f'command = ["{BUILD}/tests/parabola"]\npersistent = true'
PRIOR = '[prior]\na = "normal(0, 1)"\nb = "normal(0, 1)"\nsigma = 0.5\n'
QUICK = ("--tolerance", "0.03", "--ess", "300")


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.001)


def is_running(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


class ScratchProblem(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.log = self.folder / "log"
        self.log.touch()
        self.environment = os.environ | {"LOG": str(self.log)}
        self.describe()

    def describe(self, simulator=COMMAND, prior=PRIOR):
        (self.folder / "problem.toml").write_text(
            f'[data]\ny = [0.5, 0.2]\n[likelihood]\ny = "normal(g, sigma)"\n{prior}\n'
            f'[simulator]\ninputs = ["a", "b"]\noutputs = {{ g = 2 }}\n{simulator}\n'
        )

    def start(self, results, *options, launcher=(), **popen):
        command = [*launcher, BUILD / "retrodict", "run", "problem.toml", "--out", results]
        run = subprocess.Popen(
            [*command, *options],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            **popen,
        )
        self.enterContext(run)
        self.addCleanup(run.kill)
        return run

    def finish(self, run, results):
        """The summary, with the draws beside it."""
        errors = run.communicate()[1]
        self.assertIn(run.returncode, (0, 3), errors)
        summary = json.loads((self.folder / results / "summary.json").read_text())
        return summary | {"draws": (self.folder / results / "draws.csv").read_text()}

    def solve(self, results, *options, **how):
        return self.finish(self.start(results, *options, **how), results)

    def refusal(self, results, *options, **how):
        run = self.start(results, *options, **how)
        errors = run.communicate()[1]
        self.assertIn(run.returncode, (1, 2), errors)
        return errors

    def runs(self):
        return self.log.read_text().count("start")

    def assert_same_numbers(self, one, other):
        for key in ("candidates", "posterior", "reliable", "draws"):
            self.assertTrue(one[key] == other[key], f"{key} differs")

    def assert_no_model_is_left(self):
        pids = {line.split()[0] for line in self.log.read_text().splitlines()}
        wait_until(lambda: not any(map(is_running, pids)), seconds=5)
