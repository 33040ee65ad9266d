"""The command under mpirun, on this machine, and in the environments of other launchers."""

import sqlite3
import unittest
from contextlib import closing

from scratch import BUILD, QUICK, ScratchProblem, is_running, wait_until

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n"]


@unittest.skipUnless((BUILD / "lib/retrodict/mpi.so").exists(), "built without MPI")
class Cluster(ScratchProblem):
    def test_three_ranks_give_the_numbers_of_one(self):
        one = self.solve("one", *QUICK, launcher=[*MPIRUN, "1"])
        self.log.write_text("")
        self.environment["SLEEP"] = "1 3"
        three = self.solve("three", *QUICK, "--threads", "1", launcher=[*MPIRUN, "3"])
        self.assert_same_numbers(three, one)
        self.assertEqual(three["evaluations"], one["evaluations"])
        running = most = 0
        for line in self.log.read_text().splitlines():
            running += 1 if "start" in line else -1
            most = max(most, running)
        self.assertEqual(most, 3)
        self.assert_no_model_is_left()

    def test_time_limit_ends_the_work_on_every_rank(self):
        self.environment["SLEEP"] = "300000 300000"
        run = self.start("late", "--max-seconds", "0.5", launcher=[*MPIRUN, "3"])
        self.assertNotEqual(run.wait(timeout=60), 0)
        self.assertEqual(self.runs(), 3)
        self.assert_no_model_is_left()

    def test_bad_input_is_reported_once_and_ends_every_rank(self):
        self.describe('command = ["no-such-program"]')
        errors = self.refusal("bad", launcher=[*MPIRUN, "3"])
        self.assertEqual(errors.count("cannot find the program"), 1)

    def test_crossed_answers_on_another_rank_are_withdrawn(self):
        (self.folder / "ahead.sh").write_text(
            f"""if [ "$RANK" != 0 ]; then
                read -r _; echo '{{"g": [9, 9]}}'; sleep 0.2; echo '{{"g": [8, 8]}}'
            fi
            exec {BUILD}/tests/parabola"""
        )
        self.describe('command = ["sh", "ahead.sh"]\npersistent = true')
        with_rank = ["sh", "-c", 'RANK=$OMPI_COMM_WORLD_RANK exec "$@"', "sh"]
        errors = self.refusal("crossed", *QUICK, launcher=[*MPIRUN, "3", *with_rank])
        self.assertRegex(errors, "on rank [12]: .*more than one line")
        with closing(sqlite3.connect(self.folder / "crossed/store.sqlite")) as store:
            self.assertEqual(store.execute("SELECT count(*) FROM runs").fetchone(), (0,))

    def test_time_out_ends_the_ranks_of_a_solver_under_mpirun(self):
        (self.folder / "solve.sh").write_text(
            f"{' '.join(MPIRUN)} 2 sh -c 'trap \"\" TERM; echo $$ start >>log; exec sleep 300'"
        )
        self.describe('command = ["sh", "solve.sh"]\ntimeout = 3')
        run = self.start("results", "--threads", "1")
        wait_until(lambda: self.runs() >= 3)
        first = [line.split()[0] for line in self.log.read_text().splitlines()[:2]]
        wait_until(lambda: not any(map(is_running, first)), seconds=5)
        run.kill()
        self.assert_no_model_is_left()


class OtherLaunchers(ScratchProblem):
    def test_ranks_of_another_mpi_stop_and_say_why(self):
        plain = self.environment
        for size, rank in (
            ("PMI_SIZE", "PMI_RANK"),
            ("MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"),
        ):
            self.environment = plain | {size: "3", rank: "0"}
            self.assertRegex(self.refusal("results"), f"one of 3 ranks.*unset {size}")
            self.assertFalse((self.folder / "results").exists())
            self.environment[size] = "1"
            self.solve("alone", "--method", "mle")

    def test_ranks_that_have_not_joined_may_not_share_a_store(self):
        # The same guard meets Python under any launcher.
        self.environment |= {"SLURM_STEP_NUM_TASKS": "3", "SLEEP": "300000 300000"}
        self.start("shared", "--threads", "1")
        wait_until(lambda: self.runs() == 1)
        del self.environment["SLEEP"]
        self.assertIn("another is using the store", self.refusal("shared", "--method", "mle"))
        self.solve("own", "--method", "mle")


if __name__ == "__main__":
    unittest.main()
