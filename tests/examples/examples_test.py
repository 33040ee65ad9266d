"""Runs every example, and holds those with a known answer to it."""

import json
import math
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from statistics import NormalDist, fmean

SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ["RETRODICT_BUILD"]) / "retrodict"

# The values from which synthetic data were made.
TRUTHS = {
    "detection-limits": {"half_life": 9, "initial": 8},
    "doses": {"half_life[1]": 6, "half_life[2]": 10, "volume": 20},
    "dosing-table": {"ka": 1.2, "CL": 3, "V": 30},
    "time-series": {"mu": 0},
    "epidemic": {"R0": 2.4, "cut": 0.45},
    "forcing": {"catchment": 6, "residence": 4},
    "modflow": {"k_sand": 12, "k_clay": 0.004, "k_gravel": 40, "recharge": 180},
    "persistent-command": {"length": 0.8, "damping": 0.3},
    "petab": {"k_on": 0.4, "k_in": 0.25, "k_back": 0.06},
    "population": {"clearance": 6, "volume": 30, "R[1,2]": 0.6, "power": 0.75, "Q": 3},
    "template-files": {"transfer": 25, "base": 90},
    "two-experiments": {"k300": 0.08, "activation": 55},
    "poisson": {"log_theta[14]": math.log(0.2)},
}
# The candidate that each example must select; "prior" is the name of a lone one.
CHOICES = {
    "darcy": "prior(length=0.4)",
    "deblurring": "moderate",
    "detection-limits": "prior",
    "doses": "prior",
    "dosing-table": "prior",
    "epidemic": "closure",
    "forcing": "prior",
    "hierarchical": "different",
    "image-deblurring": "curvature",
    "kriging": "prior(length=150, sd=0.8)",
    "modflow": "regional",
    "normal-or-cauchy": "cauchy",
    "persistent-command": "heavy",
    "petab": "recycled",
    "poisson": None,  # an optimiser selects none
    "population": "two_compartments",
    "prediction": "quick",
    "puromycin": "informed",
    "rival-models": "relative_error",
    "rosenbrock": "prior",
    "smooth-field": "random",
    "template-files": "draught",
    "theophylline": "varied",
    "time-series": "garch",
    "tomography": "layered",
    "two-experiments": "prior",
    "two-modes": "prior",
}
# Its whole posterior takes minutes: bench/simulators/poisson.py measures that.
OPTIONS = {"poisson": ["--method", "map", "--max-evaluations", "3000"]}
OPTIONS["darcy"] = []  # its own targets are looser
# Examples that are run only where this program is on the PATH.
NEEDS = {"modflow": "mf6"}
QUICK = ["--tolerance", "0.03", "--ess", "500"]


class Examples(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for folder in ("examples", "include"):
            shutil.copytree(
                SOURCE / folder, root / folder, ignore=shutil.ignore_patterns("*.results")
            )
        cls.examples = root / "examples"
        for makefile in cls.examples.glob("*/Makefile"):
            subprocess.run(["make", "-s", "-C", makefile.parent], check=True)

    def output_of(self, *command):
        environment = os.environ | {"RETRODICT": str(PROGRAM)}
        run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, 0, run.stderr)
        return run.stdout

    def test_each_problem_gives_a_reliable_and_right_answer(self):
        for problem in sorted(self.examples.glob("*/*.toml")):
            name = problem.parent.name
            with self.subTest(f"{name}/{problem.name}"):
                if name in NEEDS and not shutil.which(NEEDS[name]):
                    self.skipTest(f"{NEEDS[name]} is not installed")
                options = OPTIONS.get(name, QUICK)
                summary = json.loads(self.output_of(PROGRAM, "run", problem, "--json", *options))
                self.assertEqual(summary["selected"], CHOICES[name])
                found = summary["posterior"] or summary["candidates"]["prior"]["optimum"]
                for parameter, truth in TRUTHS.get(name, {}).items():
                    estimate, spread = list(found[parameter].values())[:2]
                    self.assertLess(abs(estimate - truth), 4 * spread, parameter)

    def test_each_has_a_choice_and_no_entry_is_stale(self):
        names = {problem.parent.name for problem in self.examples.glob("*/*.toml")}
        self.assertEqual(set(CHOICES), names)
        self.assertLessEqual({*TRUTHS, *OPTIONS, *NEEDS}, names)

    def test_each_is_listed(self):
        index = (self.examples / "README.md").read_text()
        for problem in self.examples.glob("*/*.toml"):
            self.assertIn(f"]({problem.parent.name})", index)

    def test_tables_hold_the_exact_evidences_and_beliefs(self):
        text = self.output_of(self.examples / "normal-or-cauchy/tables.py")
        rows = [[float(cell) for cell in row.split()] for row in re.findall("\ncauchy(.*)", text)]
        exact = [
            [0.208709, 0.0175151, 0.00937768, 0.00324873],
            [0.685558, 0.813897, 0.965090, 0.999995],
            [0.285945, 0.445453, 0.835465, 0.999975],
        ]
        for row, exact_row in zip(rows, exact, strict=True):
            for value, exact_value in zip(row, exact_row, strict=True):
                self.assertAlmostEqual(value / exact_value, 1, delta=0.008)  # rounding and 4.5 se

    def test_sweep_ends_near_a_gaussian(self):
        # At the end, theta2 lies bend × z² of its own standard deviations from where the Laplace
        # fit has it, for a standard normal z.
        scores = [NormalDist().inv_cdf((i + 0.5) / 1000) for i in range(1000)]
        tables = self.output_of(self.examples / "rosenbrock/sweep.py").strip().split("\n\n")
        for table, bend in zip(tables, (0.001 / 0.1, math.sqrt(0.001) / 0.1), strict=True):
            exact = fmean(math.erf(bend * z * z / math.sqrt(8)) for z in scores)
            distances = [float(row.split()[-1]) for row in table.splitlines()[1:]]
            self.assertGreater(distances[0], 0.5)
            self.assertAlmostEqual(distances[-1], exact, delta=0.02)


if __name__ == "__main__":
    unittest.main()
