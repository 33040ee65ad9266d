"""The JSON Schema accepts every example, and refuses the usual slips."""

import json
import tomllib
import unittest
from pathlib import Path

from jsonschema import Draft7Validator

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = json.loads((ROOT / "docs/problem.schema.json").read_text())


def faults(text):
    return [error.message for error in Draft7Validator(SCHEMA).iter_errors(tomllib.loads(text))]


class Schema(unittest.TestCase):
    def test_is_well_formed_and_accepts_the_examples(self):
        Draft7Validator.check_schema(SCHEMA)
        examples = sorted(ROOT.glob("examples/*/*.toml"))
        self.assertTrue(examples)
        for example in examples:
            self.assertEqual(faults(example.read_text()), [], example)

    def test_refuses_slips(self):
        for text in (
            "[priors]",
            "run.method = 'nust'",
            "run.tolerence = 0.1",
            "candidates.a.belief = -1",
            "prior.a = { dist = 'normal(0, 1)', length = 3 }",
            "prior.a = { tune = [1] }",
            "data.flie = 'a.csv'",
        ):
            self.assertTrue(faults(text), text)


if __name__ == "__main__":
    unittest.main()
