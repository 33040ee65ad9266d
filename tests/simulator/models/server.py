"""The model of parabola.c on the umbridge package's own server, on loopback: server.py PORT."""

import functools
import math
import os
import sys
import time

import umbridge
from aiohttp import web


class Parabola(umbridge.Model):
    """It takes a and b apart and gives its outputs apart. `config` says how it fails."""

    def __init__(self, name, derivatives):
        super().__init__(name)
        self.derivatives = derivatives

    def get_input_sizes(self, config):
        return [1, 1]

    def get_output_sizes(self, config):
        return [1, 1]

    def __call__(self, parameters, config):
        (a,), (b,) = parameters
        with open(os.environ["LOG"], "a") as log:
            log.write(f"{os.getpid()} start {a}\n")
        time.sleep(config.get("seconds", 0))
        if a < config.get("raises_below", -math.inf):
            raise ValueError("out of range")
        if a < config.get("nan_below", -math.inf):
            return [[math.nan], [math.nan]]
        if a < config.get("stalls_below", -math.inf):
            time.sleep(0.6)
        return [[a], [b - a * a / 4]]

    def apply_jacobian(self, out_wrt, in_wrt, parameters, vec, config):
        return [[[1, 0], [-parameters[0][0] / 2, 1]][out_wrt][in_wrt] * vec[0]]

    def gradient(self, out_wrt, in_wrt, parameters, sens, config):
        return self.apply_jacobian(out_wrt, in_wrt, parameters, sens, config)

    def supports_evaluate(self):
        return True

    def supports_gradient(self):
        return self.derivatives == "gradient"

    def supports_apply_jacobian(self):
        return self.derivatives == "jacobian"


web.run_app = functools.partial(web.run_app, host="127.0.0.1", print=None)
models = [Parabola(name, name) for name in ("plain", "gradient", "jacobian")]
umbridge.serve_models(models, int(sys.argv[1]))
