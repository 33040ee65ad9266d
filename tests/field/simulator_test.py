"""A field behind a simulator, through the command: examples/darcy on 16 × 16 cells."""

import shutil
import sqlite3
import sys
import unittest
from contextlib import closing
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(SOURCE / "tests/simulator"))
from scratch import BUILD, ScratchProblem, wait_until  # noqa: E402

MEGABYTE = 1 << 20


class Darcy(ScratchProblem):
    def use(self, library, lengths="[0.4, 1.5]"):
        shutil.copy(SOURCE / "examples/darcy/heads.csv", self.folder)
        text = (SOURCE / "examples/darcy/darcy.toml").read_text()
        text = text.replace("31.5, 32) / 32", "15.5, 16) / 16")
        text = text.replace("[0.4, 1.5]", lengths)
        text = text.replace("./libdarcy.so", f"{BUILD}/tests/{library}")
        (self.folder / "problem.toml").write_text(text)

    def stored_bytes(self, results):
        store = self.folder / results / "store.sqlite"
        return store.stat().st_size if store.exists() else 0

    def test_differences_find_the_laplace_evidences_of_the_adjoint(self):
        found = []
        for library, budget in ("libdarcy.so", 1000), ("libdarcy_black_box.so", 3000):
            self.use(library)
            summary = self.solve(f"{library}.results", f"--max-evaluations={budget}")
            self.assertFalse(summary["reliable"])
            self.assertLessEqual(summary["evaluations"]["model"], budget)
            found.append(
                [one["approximate_log_evidence"] for one in summary["candidates"].values()]
            )
        for adjoint, differenced in zip(*found, strict=True):
            self.assertAlmostEqual(adjoint, differenced, delta=0.1)

    def test_a_mode_along_too_few_directions_is_flagged(self):
        (self.folder / "problem.toml").write_text(f"""
            data.y = {[0.5] * 49}
            likelihood.y = "normal(head, 0.02)"
            model.part = "u[1:256]"
            prior.u = "multi_normal(0, matern12(linspace(0, 1, 1024), 1, 0.002))"
            [simulator]
            library = "{BUILD}/tests/libdarcy_black_box.so"
            inputs = ["part"]
            outputs.head = 49""")
        summary = self.solve("few", "--method=map", "--max-evaluations=600")
        self.assertIn("field-unverified", [warning["code"] for warning in summary["warnings"]])

    def test_a_store_that_saves_room_still_resumes_to_the_same_numbers(self):
        self.use("libdarcy.so", "[0.3]")
        options = ("--tolerance=0.03",)
        whole = self.solve("whole", *options, "--threads=1")
        self.assertTrue(whole["reliable"], whole["warnings"])
        runs = whole["evaluations"]["model"]
        self.assertGreater(runs * 3 * 256 * 8, 50 * MEGABYTE)  # two requests and a gradient each
        self.assertLess(self.stored_bytes("whole"), 34 * MEGABYTE + 700 * runs)

        run = self.start("killed", *options)
        wait_until(
            lambda: self.stored_bytes("killed") > 33 * MEGABYTE or run.poll() is not None, 300
        )
        run.kill()
        run.wait()
        with closing(sqlite3.connect(self.folder / "killed/store.sqlite")) as store:
            (digests,) = store.execute(
                "SELECT count(*) FROM runs WHERE length(request) = 32"
            ).fetchone()
        self.assertGreater(digests, 0)
        resumed = self.solve("killed", *options, "--threads=2")
        self.assert_same_numbers(resumed, whole)
        self.assertGreater(resumed["evaluations"]["reused"], digests)


if __name__ == "__main__":
    unittest.main()
