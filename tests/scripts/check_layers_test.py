"""Runs scripts/check-layers on small trees, and holds it to what it must allow and refuse."""

import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check-layers"


def check(files):
    with tempfile.TemporaryDirectory() as root:
        Path(root, "src").mkdir()
        for name, text in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text)
        done = subprocess.run([SCRIPT, root], capture_output=True, text=True, check=False)
    return done.returncode, done.stderr


def check_include(user, used):
    return check({f"{user}/a.cc": f'\n#include "{used}/b.h"\n', f"src/{used}/b.h": ""})


class CheckLayers(unittest.TestCase):
    def test_allows_the_layers_below_however_far(self):
        for user in ("reductions", "auto", "selection", "checks", "synthetic", "report/plot_data"):
            for used in (user, "problem", "core"):
                with self.subTest(user=user, used=used):
                    self.assertEqual(check_include(f"src/{user}", used), (0, ""))

    def test_refuses_the_rest_and_names_the_line(self):
        pairs = [
            (f"src/{user}", used)
            for user in ("methods", "modes", "importance", "report")
            for used in ("problem", "data", "auto")
        ]
        pairs += [("src/core", "contract"), ("src/problem", "methods"), ("cli", "core")]
        pairs += [("src/report", "report/plot_data")]
        for user, used in pairs:
            with self.subTest(user=user, used=used):
                message = f"{user}/a.cc:2: {user} may not include from src/{used}\n"
                self.assertEqual(check_include(user, used), (1, message))

    def test_refuses_every_spelling_from_a_subfolder(self):
        for spelling in ("<problem/b.h>", '"../../problem/b.h"', '"methods/../problem/b.h"'):
            with self.subTest(spelling):
                files = {"src/methods/mcmc/a.h": f" # include {spelling}", "src/problem/b.h": ""}
                message = "src/methods/mcmc/a.h:1: src/methods may not include from src/problem\n"
                self.assertEqual(check(files), (1, message))

    def test_passes_over_comments_and_other_libraries(self):
        text = '// #include "problem/b.h"\n#include <fmt/core.h>\n'
        self.assertEqual(check({"src/core/a.cc": text, "src/problem/b.h": ""}), (0, ""))

    def test_refuses_a_folder_that_has_no_layer(self):
        status, message = check({"src/core_extras/a.cc": ""})
        self.assertEqual(status, 1)
        self.assertIn("src/core_extras/a.cc: is in no layer", message)


if __name__ == "__main__":
    unittest.main()
