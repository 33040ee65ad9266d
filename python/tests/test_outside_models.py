"""Models that run outside the process, and processes that are ranks of an MPI job."""

import json
import math
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import retrodict

PROBLEM = {"data": {"y": 1.0}, "prior": {"a": "normal(0, 1)"}, "likelihood": {"y": "normal(g, 1)"}}


class Identity(BaseHTTPRequestHandler):
    """An UM-Bridge model, g = a."""

    def do_GET(self):
        self.reply({"protocolVersion": 1.0, "models": ["identity"]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.config = request["config"]
        sizes = {"inputSizes": [1], "outputSizes": [1]}
        self.reply({"support": {"Evaluate": True}, "output": request.get("input"), **sizes})

    def reply(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def test_a_servers_config_keeps_its_types():
    config = {"dt": 1.0, "n": np.int64(1), "top": math.inf, "seed": 2**53 + 1, "x": np.ones(1)}
    with ThreadingHTTPServer(("127.0.0.1", 0), Identity) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        simulator = {"url": url, "inputs": ["a"], "outputs": {"g": 1}, "config": config}
        retrodict.run({**PROBLEM, "simulator": simulator}, method="map")
        server.shutdown()
    assert repr(server.config) == repr({**config, "n": 1, "x": [1.0]})


def test_pests_files_go_in_a_dict():
    Path("in.tpl").write_text("ptf ~\n~twice              ~ ~known~\n")
    Path("out.ins").write_text("pif ~\nl1 !first! !second!\n")
    simulator = {
        "command": ["cat", "deck"],
        "templates": [(Path("in.tpl"), "deck")],
        "instructions": [("out.ins", "-")],
        "files": [],
        "parameters": {"twice": {"input": "a", "scale": 2}, "known": 7},
        "observations": {"g": np.array(["first"])},
        "inputs": ["a"],
        "outputs": {"g": 1},
    }
    result = retrodict.run({**PROBLEM, "simulator": simulator}, method="map")
    optimum = result.summary["candidates"]["prior"]["optimum"]["a"]
    assert optimum["value"] == pytest.approx(2 / 5, abs=1e-3)


def test_a_rank_stops_if_another_is_on_its_store(monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "2")
    command = ["sh", "-c", "touch started; exec sleep 300"]
    problem = {**PROBLEM, "simulator": {"command": command, "inputs": ["a"], "outputs": {"g": 1}}}
    script = f"import retrodict; retrodict.run({problem}, out='out')"
    with subprocess.Popen([sys.executable, "-c", script]) as other:
        try:
            while not Path("started").exists():
                assert other.poll() is None
                time.sleep(0.01)
            with pytest.raises(RuntimeError, match="another is using the store"):
                retrodict.run(problem, out="out", max_seconds=10)
        finally:
            other.kill()


def test_a_rank_without_a_store_says_that_it_ran_alone(monkeypatch):
    monkeypatch.setenv("PMI_SIZE", "3")
    simulator = retrodict.Simulator(lambda a: a, {"g": 1}, costly=True)
    result = retrodict.run({**PROBLEM, "simulator": simulator}, method="map")
    assert "ranks-run-alone" in [warning["code"] for warning in result.summary["warnings"]]
