"""docs/warnings.md lists every warning's code, and no other."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CODE = r"[a-z]+(?:-[a-z]+)*"


def codes_in_source():
    """The rows of the table of wordings, and the remarks that are worded where they arise."""
    codes = set(
        re.findall(rf'^    {{"({CODE})", ', (ROOT / "src/report/wordings.cc").read_text(), re.M)
    )
    raised = rf'(?:\b(?:flag|note)\(|Warning{{|(?:push_back|remark)\(\s*{{)\s*"({CODE}-[a-z]+)"'
    for file in ROOT.glob("src/**/*.cc"):
        codes |= set(re.findall(raised, file.read_text()))
    return codes


class Warnings(unittest.TestCase):
    def test_each_code_has_one_row_with_a_meaning_and_a_remedy(self):
        page = (ROOT / "docs/warnings.md").read_text()
        rows = re.findall(rf"^\| `({CODE})` \| [^|]+ \| [^|]+ \| [^|]+ \|$", page, re.M)
        self.assertCountEqual(rows, codes_in_source())


if __name__ == "__main__":
    unittest.main()
