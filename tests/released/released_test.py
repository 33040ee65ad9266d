"""What users stored with release 0.1.0 opens whole: released_test.py PROGRAM"""

import json
import math
import os
import shutil
import sqlite3
import struct
import sys
import tempfile
import unittest
from contextlib import closing
from pathlib import Path
from statistics import NormalDist
from unittest import mock

from fields import HERE, fields_of, fields_written, run

PROGRAM = sys.argv.pop(1)
PRIOR = 'prior = { a = "normal(0, 1)", b = "normal(0, 1)" }'
RUNS = "SELECT task, request, reply, failure, stderr, timed_out_after FROM runs"
ARRAYS = "SELECT topic, height, width, numbers FROM arrays"


def rows(store, query):
    with closing(sqlite3.connect(store)) as database:
        return database.execute(query).fetchall()


def first_line(file):
    return file.read_text().partition("\n")[0]


def exact_log_evidence(mean, sd):
    """With b integrated out, and a ~ normal(mean, sd) by the midpoint rule where the model runs."""
    step = 0.002
    total = sum(
        NormalDist(mean, sd).pdf(a)
        * NormalDist(a, 0.5).pdf(0.5)
        * NormalDist(-a * a / 4, math.hypot(1, 0.5)).pdf(0.2)
        for a in (-2 + step * (i + 0.5) for i in range(4000))
    )
    return math.log(total * step)


class Scratch(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.results = self.folder / "results"


class ResultsFolder(Scratch):
    def test_a_run_replaces_its_files_and_keeps_their_fields(self):
        shutil.copytree(HERE / "results", self.results)
        (self.results / "notes.txt").write_text("mine")
        old = json.loads((self.results / "summary.json").read_text())
        self.assertEqual(old["format"], 1)

        new = run(PROGRAM, HERE / "curve.toml", self.results, "--set", "y=[1, 2, 3]")

        self.assertTrue(new["reliable"], new["warnings"])
        self.assertEqual(set(fields_of(old)) - set(fields_of(new)), set())
        self.assertEqual((self.results / "notes.txt").read_text(), "mine")
        for file in (HERE / "results").iterdir():
            self.assertTrue(file.read_bytes() != (self.results / file.name).read_bytes(), file.name)
        for name in "draws.csv", "predictions.csv":
            self.assertEqual(first_line(self.results / name), first_line(HERE / "results" / name))

    def test_each_method_still_writes_every_field(self):
        promised = {}
        for methods, fields in json.loads((HERE / "summary-fields.json").read_text()).items():
            for method in methods.split():
                promised.setdefault(method, set()).update(fields)
        for method, fields in promised.items():
            with self.subTest(method):
                self.assertEqual(fields - fields_written(PROGRAM, method, self.results), set())


class Store(Scratch):
    def setUp(self):
        super().setUp()
        self.results.mkdir()
        self.store = shutil.copy(HERE / "store.sqlite", self.results)
        shutil.copy(HERE / "model.py", self.folder)
        self.requests = self.folder / "requests"
        self.requests.touch()
        self.enterContext(mock.patch.dict(os.environ, REQUESTS=str(self.requests)))
        self.old_runs, self.old_arrays = rows(self.store, RUNS), rows(self.store, ARRAYS)

    def solve(self, prior):
        """The summary of a run that loses nothing stored, and repeats no stored run."""
        problem = self.folder / "problem.toml"
        problem.write_text((HERE / "simulator.toml").read_text().replace(PRIOR, prior))
        summary = run(PROGRAM, problem, self.results)
        self.assertNotIn("simulator-changed", [warning["code"] for warning in summary["warnings"]])
        self.assertNotIn("store-damaged", [warning["code"] for warning in summary["warnings"]])
        self.assertEqual(rows(self.store, "PRAGMA user_version"), [(3,)])
        self.assertEqual(rows(self.store, "PRAGMA integrity_check"), [("ok",)])
        runs = rows(self.store, RUNS)
        self.assertLessEqual(set(self.old_runs), set(runs))
        self.assertLessEqual(set(self.old_arrays), set(rows(self.store, ARRAYS)))
        asked = [json.loads(line) for line in self.requests.read_text().splitlines()]
        self.assertEqual(len(runs), len(self.old_runs) + len(asked))
        stored = {request for _, request, *_ in self.old_runs}
        self.assertFalse(stored & {struct.pack("<2d", point["a"], point["b"]) for point in asked})
        return summary

    def runs_for(self, mean, sd):
        """The new model runs that it takes to get this prior's evidence right."""
        summary = self.solve(PRIOR.replace("normal(0, 1)", f"normal({mean}, {sd})", 1))
        self.assertTrue(summary["reliable"], summary["warnings"])
        found = summary["candidates"]["prior"]
        error = found["log_evidence"] - exact_log_evidence(mean, sd)
        self.assertLess(abs(error), 4.5 * found["log_evidence_se"])
        return summary["evaluations"]["model"]

    def test_the_fixture_is_in_the_first_format(self):
        self.assertEqual(rows(self.store, "PRAGMA user_version"), [(1,)])
        self.assertEqual({topic[:13] for topic, *_ in self.old_arrays}, {"auto-draws 1 "})

    def test_every_answer_and_failure_is_reused(self):
        """A candidate with no free parameter asks for one point, whatever the method draws."""
        points = [struct.unpack("<2d", request) for _, request, *_ in self.old_runs]
        prior = "\n".join(
            f"candidates.p{i} = {{ a = {a!r}, b = {b!r} }}" for i, (a, b) in enumerate(points)
        )
        for _ in "as released", "after any migration":
            summary = self.solve(prior)
            self.assertEqual(summary["evaluations"]["model"], 0)
            self.assertEqual(summary["evaluations"]["reused"], len(points))
            for (a, b), found in zip(points, summary["candidates"].values(), strict=True):
                if a < -2:
                    self.assertIsNone(found["log_evidence"])
                    continue
                likelihood = NormalDist(a, 0.5).pdf(0.5) * NormalDist(b - a * a / 4, 0.5).pdf(0.2)
                self.assertAlmostEqual(found["log_evidence"], math.log(likelihood))
            (failure,) = summary["failures"]
            self.assertIn("out of range", failure["cause"])
            self.assertEqual(failure["count"], sum(a < -2 for a, _ in points))
            self.assertIn("example", failure)
            self.assertLessEqual({"code", "message", "flags"}, summary["warnings"][0].keys())

    def test_the_same_prior_costs_few_runs(self):
        self.assertLess(self.runs_for(0, 1), len(self.old_runs) / 4)

    def test_a_new_prior_costs_few_runs(self):
        self.assertLess(self.runs_for(0.1, 0.9), len(self.old_runs) / 4)

    def test_a_distant_prior_adds_to_the_store(self):
        self.assertGreater(self.runs_for(4, 0.2), 0)


if __name__ == "__main__":
    unittest.main()
