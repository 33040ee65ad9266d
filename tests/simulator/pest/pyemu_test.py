"""PEST's files as pyemu writes them give the numbers that pyemu finds. Run by `make test-pyemu`."""

import contextlib
import io
import json
import math
import os
import shutil
import subprocess
import tempfile
import tomllib
import unittest
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyemu

PROGRAM = Path(os.environ["RETRODICT_BUILD"]) / "retrodict"

# Reads five numbers, and writes a table for machines and a report for people.
MODEL = r"""
{ p[NR] = $2 }
END {
  print "time,head,note,flow" > "table.csv"
  for (t = 1; t <= 4; ++t) {
    head = p[1] * exp(-t * p[2]) + p[3]
    printf "%d,%.12g,ok,%.12g\n", t, head, p[4] * t + p[5] * head > "table.csv"
    printf "STEP %d\n   total = %.10e m3, rate = %.8f\n", t, head * t, p[2] * t > "report.txt"
    printf "%12.6f%12.6f   %.7f  %.7f\n", 10000 + head, -p[4], p[1] / t, p[3] > "report.txt"
  }
}
"""
# (share) starts among blanks: pyemu, unlike the manual, drops digits left of the first column.
REPORT_INSTRUCTIONS = """pif @
@STEP 2@
l1 @=@ !total! @rate@ w w !rate!
l1 [level]1:12 [loss]13:24 (share)26:31 !base!
@STEP 4@
l2 !dum! !dum! !last!
"""
PARAMETERS = pd.DataFrame(
    [
        ("pname:amp_i:0", "log", 3.0, 0.1, 50.0, 1.0, 0.0),
        ("decay", "none", 2.0, 0.5, 9.0, 0.1, 0.05),
        ("base", "fixed", 4.0, 1.0, 9.0, -2.0, 1.0),
        ("gain", "tied", 0.6, 0.1, 9.0, 3.0, 0.25),
        ("mix", "log", 2e-3, 1e-5, 1e-1, 100.0, 0.0),
    ],
    columns=["parnme", "partrans", "parval1", "parlbnd", "parubnd", "scale", "offset"],
).set_index("parnme", drop=False)


def make_interface() -> pyemu.Pst:
    """A model and its control data, in the working directory."""
    Path("model.awk").write_text(MODEL)
    spaces = "".join(f"p ~ {name:22}~\n" for name in PARAMETERS.index)
    Path("model.in.tpl").write_text(f"ptf ~\n{spaces}")
    Path("model.in").write_text("p 1\n" * len(PARAMETERS))
    Path("report.txt.ins").write_text(REPORT_INSTRUCTIONS)
    subprocess.run(["awk", "-f", "model.awk", "model.in"], check=True)
    pyemu.pst_utils.csv_to_ins_file("table.csv", only_cols=["head", "flow"])
    pst = pyemu.Pst.from_io_files(
        ["model.in.tpl"],
        ["model.in"],
        ["table.csv.ins", "report.txt.ins"],
        ["table.csv", "report.txt"],
    )
    pst.model_command = ["awk -f model.awk model.in"]
    pst.parameter_data.loc[PARAMETERS.index, PARAMETERS.columns] = PARAMETERS
    pst.parameter_data.loc["gain", "partied"] = "pname:amp_i:0"
    noise = np.random.default_rng(1)
    data = pst.observation_data
    data["weight"] = noise.uniform(1, 10, len(data)).round(3)
    data["obsval"] = (outputs_at(pst, {}) + noise.normal(0, 1 / data.weight)).round(4)
    data.loc["last", "weight"] = 0
    pst.pestpp_options["forecasts"] = "last"
    return pst


def outputs_at(pst: pyemu.Pst, values: dict[str, float]) -> pd.Series:
    """What pyemu reads, once it has filled the template and the model has run."""
    data = pst.parameter_data
    point = data.parval1.copy()
    point.update(pd.Series(values, dtype=float))
    point["gain"] *= point[data.partied["gain"]] / data.parval1[data.partied["gain"]]
    pyemu.pst_utils.write_to_template(point * data.scale + data.offset, "model.in.tpl", "model.in")
    subprocess.run(pst.model_command[0].split(), check=True)
    return pyemu.pst_utils.process_output_files(pst).obsval[pst.obs_names]


class AgainstPyemu(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.enterContext(contextlib.redirect_stdout(io.StringIO()))
        self.enterContext(warnings.catch_warnings(action="ignore"))
        self.pst = make_interface()

    def retrodict(self, *words: str) -> None:
        run = subprocess.run([PROGRAM, *words], capture_output=True, text=True, check=False)
        self.assertIn(run.returncode, (0, 3), run.stderr)
        self.assertNotIn("Not supported", run.stderr)

    def init(self, version: int) -> str:
        for old in Path().glob("case*"):
            shutil.rmtree(old) if old.is_dir() else old.unlink()
        self.pst.write("case.pst", version=version)
        self.retrodict("init", "case.pst")
        return Path("case.toml").read_text()

    def test_the_likelihood_is_pyemus_objective_function(self) -> None:
        point = {"pname:amp_i:0": 4.25, "decay": 1.5, "mix": 7e-4}
        outputs, data = outputs_at(self.pst, point), self.pst.observation_data
        self.pst.set_res(
            data.assign(name=data.obsnme, group=data.obgnme, measured=data.obsval, modelled=outputs)
        )
        constant = sum(math.log(w / math.sqrt(2 * math.pi)) for w in data.weight if w > 0)
        for version in (1, 2):
            shared = self.init(version).partition("[start]")[0]
            fixed = "[prior]\npname_amp_i_0 = 4.25\ndecay = 1.5\nmix = 7e-4\n"
            Path("case.toml").write_text(shared + fixed)
            self.retrodict("run", "case.toml")
            summary = json.loads(Path("case.results/summary.json").read_text())
            # pyemu writes seven digits of a parameter, and these have no more.
            found = summary["candidates"]["prior"]["log_evidence"]
            self.assertAlmostEqual(found, constant - self.pst.phi / 2, places=6)
            self.assertAlmostEqual(summary["posterior"]["last"]["mean"], outputs["last"], places=9)

    def test_the_priors_are_pyemus(self) -> None:
        self.pst.pestpp_options["par_sigma_range"] = 6
        pyemu.helpers.zero_order_tikhonov(self.pst, parbounds=True)
        self.pst.control_data.pestmode = "estimation"
        covariance = pyemu.Cov.from_parameter_data(self.pst, sigma_range=6, scale_offset=False)
        variances = dict(zip(covariance.names, covariance.x.ravel(), strict=True))
        weights = self.pst.prior_information.weight
        for version in (1, 2):
            candidates = tomllib.loads(self.init(version))["candidates"]
            for name, unit in (("decay", 1), ("mix", math.log(10))):
                for candidate, sd in (
                    ("initial_values", math.sqrt(variances[name])),
                    ("prior_information", 1 / weights[name]),
                ):
                    written = float(candidates[candidate][name].split(", ")[1])
                    self.assertAlmostEqual(written / (sd * unit), 1, places=5)


if __name__ == "__main__":
    unittest.main()
