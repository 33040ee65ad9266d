"""The UM-Bridge client against a mock of a server behind a gateway, on loopback."""

import json
import math
import sqlite3
import ssl
import subprocess
import threading
import unittest
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scratch import ScratchProblem

FEW = ("--method", "es-mda", "--max-evaluations", "300", "--threads", "3")


class Parabola(BaseHTTPRequestHandler):
    """The model of models/parabola.c. The server's `status(path, a)` says how a request fares."""

    def do_GET(self):
        self.reply(200, {"protocolVersion": 1.0, "models": ["parabola"]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, request))
        if "input" not in request:
            support = dict.fromkeys(["Evaluate", *self.server.derivatives], True)
            return self.reply(200, {"support": support, "inputSizes": [2], "outputSizes": [2]})
        a, b = request["input"][0]
        u, v = request.get("vec", request.get("sens", (0, 0)))
        output = {
            "/Evaluate": [[a, b - a * a / 4]],
            "/ApplyJacobian": [u, v - a / 2 * u],
            "/Gradient": [u - a / 2 * v, v],
        }[self.path]
        status = self.server.status(self.path, a)
        return self.reply(status, {"output": output} if status == 200 else "no")

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def codes(summary):
    return [warning["code"] for warning in summary["warnings"]]


class Gateway(ScratchProblem):
    def setUp(self):
        super().setUp()
        self.server = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Parabola))
        self.server.requests, self.server.derivatives = [], []
        self.fail_below(-math.inf, 200)
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.server.shutdown)
        self.use()

    def use(self, more="", origin="http://127.0.0.1"):
        self.describe(f'url = "{origin}:{self.server.server_port}"\nretry_seconds = 0.2\n{more}')

    def fail_below(self, edge, status):
        self.server.status = lambda path, a: status if a < edge else 200

    def test_gateway_error_at_a_point_fails_it_for_this_run_only(self):
        healthy = self.solve("healthy", *FEW)
        self.fail_below(-2, 500)
        failing = self.solve("500", *FEW)
        self.assertGreater(failing["evaluations"]["failed"], 0)
        for status in (502, 503, 504):
            self.fail_below(-2, status)
            for _ in "first", "again":
                self.assert_same_numbers(self.solve(str(status), *FEW), failing)
            self.fail_below(-math.inf, 200)
            self.assert_same_numbers(self.solve(str(status), *FEW), healthy)
        self.assert_same_numbers(self.solve("500", *FEW), failing)

    def test_gateway_error_in_an_old_store_is_tried_again(self):
        healthy = self.solve("results", *FEW)
        with closing(sqlite3.connect(self.folder / "results/store.sqlite")) as store:
            store.executescript("""
                UPDATE runs SET reply = x'', failure = 'the server answered with status 504: '
                  WHERE id = 5;
                ALTER TABLE runs DROP checksum; ALTER TABLE arrays DROP checksum;
                DROP TABLE withdrawn_runs; PRAGMA user_version = 1""")
        again = self.solve("results", *FEW)
        self.assertEqual(again["evaluations"]["model"], 1)
        self.assert_same_numbers(again, healthy)

    def test_passing_gateway_error_fails_no_point(self):
        healthy = self.solve("healthy", *FEW)
        statuses = iter([502, 200, 504, 502, *[200] * 20, 504, *[200] * 20, 502, 502, 502])
        self.server.status = lambda path, a: next(statuses, 200)
        self.assert_same_numbers(self.solve("passing", *FEW), healthy)

    def test_gateway_with_no_server_behind_it_stops_the_run(self):
        for good in (0, 20):
            statuses = iter([200] * good)
            self.server.status = lambda path, a, statuses=statuses: next(statuses, 502)
            self.assertIn("gateway gives status 502", self.refusal(f"after-{good}", *FEW))

    def test_differences_stand_in_for_derivatives_that_fail(self):
        options = ("--method", "vi")
        self.use("[run.vi]\naudit = false\niterations = 3")
        for kind in ("ApplyJacobian", "Gradient"):
            self.server.derivatives = [kind]
            self.fail_below(-math.inf, 200)
            exact = self.solve(f"exact-{kind}", *options)
            self.server.status = lambda path, a: 500 if path != "/Evaluate" and a > 0.3 else 200
            found = self.solve(kind, *options)
            self.assertIn("simulator-derivatives-failed", codes(found))
            self.assertEqual(found["evaluations"]["failed"], 0)
            for name, moments in exact["posterior"].items():
                for key in ("mean", "sd"):
                    self.assertAlmostEqual(found["posterior"][name][key], moments[key], delta=1e-3)

    def test_derivatives_can_be_turned_off(self):
        self.server.derivatives = ["ApplyJacobian", "Gradient"]
        self.use("derivatives = false")
        self.solve("results", "--method", "mle")
        self.assertFalse(
            {path for path, _ in self.server.requests} & {"/ApplyJacobian", "/Gradient"}
        )

    def test_config_arrives_as_it_was_written(self):
        self.use(
            "config = { dt = 1.0, n = 1, top = inf, seed = 9_007_199_254_740_993, mask = 0xE,"
            ' deep = { mixed = [1, 2.0, # 3.0\n -inf, 1e3], rows = [[+1], [1.0], "a", true] } }'
        )
        self.solve("table", "--method", "mle")
        deep = {"mixed": [1, 2.0, -math.inf, 1e3], "rows": [[1], [1.0], "a", True]}
        wanted = {"dt": 1.0, "n": 1, "top": math.inf, "seed": 2**53 + 1, "mask": 14, "deep": deep}
        self.assertEqual(repr(self.server.requests[-1][1]["config"]), repr(wanted))
        self.use("""config = '{"dt": 1.0, "mesh": null}'""")
        self.solve("text", "--method", "mle")
        self.assertEqual(repr(self.server.requests[-1][1]["config"]), "{'dt': 1.0, 'mesh': None}")
        self.use("config = { dt = nan }")
        self.assertIn("JSON has no NaN", self.refusal("nan"))

    def test_config_keeps_the_identity_that_old_stores_hold(self):
        self.use("config = { dt = 1.0, a = 0.5 }")
        self.solve("results", "--method", "mle")
        with closing(sqlite3.connect(self.folder / "results/store.sqlite")) as store:
            (fingerprint,) = store.execute("SELECT fingerprint FROM simulators").fetchone()
        self.assertIn("""'config': {"a":0.5,"dt":1}""", fingerprint)
        self.use("""config = '{"dt": 1.0, "a": 0.5}'""")
        self.assertEqual(self.solve("results", "--method", "mle")["evaluations"]["model"], 0)

    def test_bad_certificate_is_named(self):
        pem = self.folder / "server.pem"
        make = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj=/CN=localhost"]
        subprocess.run([*make, "-keyout", pem, "-out", pem], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        accept = self.server.get_request
        self.server.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), "")
        self.server.handle_error = lambda *_: None
        self.use(origin="https://localhost")
        self.assertRegex(self.refusal("unsigned"), "cannot be trusted: self.signed")
        self.environment["SSL_CERT_FILE"] = str(pem)
        self.solve("trusted", "--method", "mle")
        self.use(origin="https://127.0.0.1")
        self.assertIn("another host name", self.refusal("misnamed"))


if __name__ == "__main__":
    unittest.main()
