"""The command under mpirun, on this machine."""

import unittest

from scratch import BUILD, QUICK, ScratchProblem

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


if __name__ == "__main__":
    unittest.main()
