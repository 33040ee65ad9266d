"""The UM-Bridge client against the umbridge package's server, on loopback."""

import socket
import subprocess
import time
import unittest
from pathlib import Path

from scratch import BUILD, COMMAND, ScratchProblem, wait_until

ENVIRONMENT = BUILD / "umbridge"
SERVER = Path(__file__).parent / "models/server.py"
FEW = ("--method", "es-mda", "--max-evaluations", "300", "--threads", "3")


def setUpModule():
    if not list(ENVIRONMENT.glob("lib/*/site-packages/umbridge")):
        subprocess.run(["python3", "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([ENVIRONMENT / "bin/pip", "install", "-q", "umbridge==1.2.10"], check=True)


class UmBridge(ScratchProblem):
    def setUp(self):
        super().setUp()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.serve()

    def serve(self):
        command = [ENVIRONMENT / "bin/python", SERVER, str(self.port)]
        self.server = subprocess.Popen(command, env=self.environment, stderr=subprocess.DEVNULL)
        self.enterContext(self.server)
        self.addCleanup(self.server.kill)
        wait_until(self.is_listening)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def use(self, model, more=""):
        self.describe(f'url = "http://127.0.0.1:{self.port}/"\nmodel = "{model}"\n{more}')

    def test_server_gives_the_numbers_of_the_command_however_it_fails(self):
        options = ("--method", "importance", "--max-evaluations", "1000")
        from_prior = '[run.importance]\nproposal = "prior"'  # so that some points fail
        self.describe(f"{COMMAND}\n{from_prior}")
        command = self.solve("command", *options)
        self.assertGreater(command["evaluations"]["failed"], 0)
        for fault in ("raises_below", "nan_below"):
            self.use("plain", f"config = {{ {fault} = -2.5 }}\n{from_prior}")
            self.assert_same_numbers(self.solve(fault, *options), command)

    def test_derivatives_come_from_the_server(self):
        for model in ("plain", "gradient", "jacobian"):
            self.use(model)
            optimum = self.solve(model, "--method", "mle")["candidates"]["prior"]["optimum"]
            for name, exact in (("a", 0.5), ("b", 0.2625)):
                self.assertLess(abs(optimum[name]["value"] - exact), 0.01 * optimum[name]["se"])
        fits = {}
        for model in ("plain", "gradient", "jacobian"):
            self.use(model, "[run.vi]\naudit = false\niterations = 5")
            fits[model] = self.solve(f"vi-{model}", "--method", "vi")
        for model in ("gradient", "jacobian"):
            self.assertGreater(fits[model]["evaluations"]["gradient"], 0)
            for name, moments in fits["plain"]["posterior"].items():
                self.assertAlmostEqual(
                    fits[model]["posterior"][name]["sd"], moments["sd"], delta=1e-3
                )

    def test_mistakes_are_explained(self):
        self.use("plan")
        self.assertIn("it has 'plain', 'gradient', 'jacobian'", self.refusal("name"))
        self.use("plain")
        problem = self.folder / "problem.toml"
        problem.write_text(problem.read_text().replace('["a", "b"]', '["a", "b", "sigma"]'))
        self.assertIn("lengths [1, 1]", self.refusal("sizes"))

    def test_server_that_goes_away_fails_no_point(self):
        self.use("plain", "config = { seconds = 0.001 }")
        steady = self.solve("steady", *FEW)
        for results, patience in (("returns", 60), ("stays-away", 0.2)):
            self.use("plain", f"config = {{ seconds = 0.001 }}\nretry_seconds = {patience}")
            self.log.write_text("")
            run = self.start(results, *FEW)
            wait_until(lambda: self.runs() > 20)
            self.server.kill()
            time.sleep(0.2)
            if results == "stays-away":
                self.assertIn("cannot reach the server", run.communicate()[1])
            self.serve()
            if results == "stays-away":
                run = self.start(results, *FEW)
            self.assert_same_numbers(self.finish(run, results), steady)

    def test_stalled_point_does_not_fail_those_that_queue_behind_it(self):
        self.use("plain", "config = { raises_below = -2.2 }")
        failing = self.solve("failing", *FEW)
        self.assertGreater(failing["evaluations"]["failed"], 0)
        self.use("plain", "config = { stalls_below = -2.2 }\ntimeout = 0.15")
        self.assert_same_numbers(self.solve("stalling", *FEW), failing)


if __name__ == "__main__":
    unittest.main()
