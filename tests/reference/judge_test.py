"""The runner notices each kind of wrong answer, and the cases are in order."""

import json
import random
import unittest
from dataclasses import replace
from pathlib import Path

from calibration import Calibration
from catalogue import HERE, Case, all_cases
from trial import Trial, UnreadableSummary, judge

PLAIN = Case("plain", "core", Path("nesting.toml"), [])


def faults(status=0, reliable=True, **keys):
    summary = {
        "reliable": reliable,
        "warnings": [{"message": "the weights are heavy"}],
        "evaluations": {"model": 10},
        "candidates": {
            "a": {"log_evidence": -2, "log_evidence_se": 0.01},
            "b": {"log_evidence": None, "log_evidence_se": None},
        },
        "mean": 1,
        "mcse": 0.1,
        "sd": None,
    }
    trial = Trial(1)
    judge(replace(PLAIN, **keys), status, json.dumps(summary), "nesting.toml: too deep", trial)
    return len(trial.faults)


class Judge(unittest.TestCase):
    def test_each_key_tells_right_from_wrong(self):
        for key, right, wrong in [
            ("exit", [0], [2]),
            ("evidence", {"a": (-2.04, 0)}, {"a": (-2.05, 0)}),
            ("within_own_error", {"mean": (1.4, "mcse")}, {"mean": (1.5, "mcse")}),
            ("near", {"mean": (1.2, 0.3)}, {"mean": (1.2, 0.1)}),
            ("between", {"mean": (0, 1)}, {"mean": (2, 3)}),
            ("equal", {"mean": 1}, {"mean": 2}),
            ("says", ["HEAVY"], ["light"]),
            ("stderr", ["deep"], ["nest"]),
        ]:
            with self.subTest(key):
                self.assertEqual(faults(**{key: right}), 0)
                self.assertEqual(faults(**{key: wrong}), 1)

    def test_an_error_bar_must_meet_the_tolerance(self):
        self.assertEqual(faults(evidence={"a": (-2, 0)}, tolerance=0.005), 1)

    def test_only_a_flag_excuses_a_wrong_number(self):
        keys = {"exit": [0, 3], "right_or_flagged": True, "evidence": {"a": (5, 0)}}
        self.assertEqual(faults(3, reliable=False, **keys), 0)
        self.assertEqual(faults(3, reliable=True, **keys), 1)
        self.assertEqual(faults(0, **keys), 1)

    def test_an_unfinished_evidence_may_be_rough_or_absent_but_not_wrong(self):
        keys = {"exit": [0, 3], "honest_if_flagged": True, "tolerance": 0.005}
        self.assertEqual(faults(3, False, evidence={"a": (-2, 0), "b": (5, 0)}, **keys), 0)
        self.assertEqual(faults(3, False, evidence={"a": (5, 0)}, **keys), 1)
        self.assertEqual(faults(evidence={"a": (-2, 0)}, **keys), 1)
        self.assertRaises(UnreadableSummary, faults, evidence={"b": (5, 0)}, **keys)

    def test_a_missing_number_is_no_answer(self):
        for path in "sd", "median", "mean/deeper":
            self.assertRaises(UnreadableSummary, faults, near={path: (0, 1)})


class ManySeeds(unittest.TestCase):
    def objections(self, spread, wrong):
        draw = random.Random(1).gauss
        trials = [Trial(i, ["off"] * (i < wrong), [draw(0, spread)]) for i in range(200)]
        return len(Calibration([trials]).objections())

    def test_chance_is_allowed_and_no_more(self):
        self.assertEqual(self.objections(spread=1, wrong=8), 0)
        self.assertEqual(self.objections(spread=1, wrong=9), 1)
        self.assertEqual(self.objections(spread=1.5, wrong=0), 1)


class Catalogue(unittest.TestCase):
    def test_names_differ_and_every_problem_has_a_case(self):
        cases = all_cases()
        self.assertEqual(len({case.name for case in cases}), len(cases))
        self.assertEqual({case.problem for case in cases}, set(HERE.glob("problems/**/*.toml")))


if __name__ == "__main__":
    unittest.main()
