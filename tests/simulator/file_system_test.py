"""The store on file systems other than a local disk, as models/file_system.c imitates them."""

import os
import resource
import shutil
import sqlite3
import unittest
from contextlib import closing

from scratch import BUILD, COMMAND, QUICK, ScratchProblem, wait_until


class FileSystems(ScratchProblem):
    def imitate(self, habits):
        self.environment["LD_PRELOAD"] = str(BUILD / "tests/libfile_system.so")
        self.environment["ASAN_OPTIONS"] = (
            os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        )
        self.environment["FILE_SYSTEM"] = habits

    def journal_mode(self, results):
        with closing(sqlite3.connect(self.folder / results / "store.sqlite")) as store:
            return store.execute("PRAGMA journal_mode").fetchone()[0]

    def test_store_works_without_shared_memory(self):
        local = self.solve("local", *QUICK)
        for habits in ("nfs", "no-mmap"):
            self.imitate(habits)
            self.assert_same_numbers(self.solve(habits, *QUICK), local)
            self.assertEqual(self.journal_mode(habits), "delete")

    def test_killed_run_moves_to_a_network_file_system_and_back(self):
        self.environment["SLEEP"] = "0.2 0.6"
        whole = self.solve("whole", *QUICK)["evaluations"]["model"]
        self.log.write_text("")
        run = self.start("local", *QUICK, "--threads", "1")
        wait_until(lambda: self.runs() > 100)
        run.kill()
        run.wait()
        shutil.copytree(self.folder / "local", self.folder / "moved")
        self.imitate("nfs no-mmap")
        self.assertLess(self.solve("moved", *QUICK)["evaluations"]["model"], whole - 90)
        self.imitate("")
        self.assertEqual(self.solve("moved", *QUICK)["evaluations"]["model"], 0)
        self.assertEqual(self.journal_mode("moved"), "wal")

    def test_runs_share_a_folder_on_a_network_file_system(self):
        self.solve("shared", "--method", "mle")
        self.imitate("nfs no-mmap")
        runs = [self.start("shared", "--seed", seed, *QUICK) for seed in "123"]
        wait_until(lambda: all(run.poll() is not None for run in runs), seconds=120)
        for run, seed in zip(runs, "123", strict=True):
            self.finish(run, "shared")
            self.assertEqual(
                self.solve("shared", "--seed", seed, *QUICK)["evaluations"]["model"], 0
            )

    def test_faults_are_not_taken_for_a_full_disk(self):
        for habits, cause in (("no-locks", "no file locks"), ("failing", "Stale file handle")):
            self.imitate(habits)
            errors = self.refusal(habits)
            self.assertIn(cause, errors)
            self.assertNotIn("make room", errors)

    def test_last_answer_is_synced_though_no_other_follows(self):
        self.imitate("")
        syncs = self.folder / "syncs"
        self.environment["SYNCS"] = str(syncs)
        (self.folder / "once.sh").write_text(
            """read -r _; : >syncs; echo '{"g": [0, 0]}'
            read -r _; echo $$ start >>log; read -r _"""
        )
        self.describe('command = ["sh", "once.sh"]\npersistent = true')
        self.start("results", "--threads", "1")
        wait_until(lambda: self.runs() == 1)
        wait_until(lambda: "store.sqlite-wal" in syncs.read_text())

    def test_workers_fit_the_limit_on_open_files(self):
        self.describe(COMMAND + '\n[run.importance]\nproposal = "prior"')
        self.environment["SLEEP"] = "20 20"
        options = ("--method", "importance", "--max-evaluations", "500", "--threads", "64")
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        found = {}
        for name, limits in (("soft", (128, hard)), ("hard", (128, 128))):
            found[name] = self.solve(
                name,
                *options,
                preexec_fn=lambda limits=limits: resource.setrlimit(resource.RLIMIT_NOFILE, limits),
            )
            codes = [warning["code"] for warning in found[name]["warnings"]]
            self.assertEqual("open-file-limit" in codes, name == "hard")
        self.assert_same_numbers(found["soft"], found["hard"])


if __name__ == "__main__":
    unittest.main()
