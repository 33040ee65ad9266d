"""What a run pays for when the prior or the noise changes after an earlier one."""

import math
import unittest
from statistics import NormalDist

from scratch import QUICK, ScratchProblem


def exact_log_evidence(mean, sd, sigma):
    """With b ~ normal(0, 1) integrated out, and a ~ normal(mean, sd) by the midpoint rule."""
    step = 0.002
    total = sum(
        NormalDist(mean, sd).pdf(a)
        * NormalDist(a, sigma).pdf(0.5)
        * NormalDist(-a * a / 4, math.hypot(1, sigma)).pdf(0.2)
        for a in (-2.5 + step * (i + 0.5) for i in range(5000))
    )
    return math.log(total * step)


class NewPrior(ScratchProblem):
    def runs_for(self, candidates, sigma=0.5, results="results"):
        """The new model runs that it takes to rank these priors on a, and to rank them rightly."""
        prior = f'[prior]\nb = "normal(0, 1)"\nsigma = {sigma}\n'
        for name, (mean, sd) in candidates.items():
            prior += f'[candidates.{name}]\na = "normal({mean}, {sd})"\n'
        self.describe(prior=prior)
        summary = self.solve(results, *QUICK)
        self.assertTrue(summary["reliable"], summary["warnings"])
        for name, (mean, sd) in candidates.items():
            found = summary["candidates"][name]
            error = found["log_evidence"] - exact_log_evidence(mean, sd, sigma)
            self.assertLess(abs(error), 4.5 * found["log_evidence_se"], name)
        return summary["evaluations"]["model"]

    def setUp(self):
        super().setUp()
        self.runs_for({"first": (0, 1)})

    def test_prior_that_the_store_covers_costs_nothing(self):
        self.assertEqual(self.runs_for({"first": (0, 1), "similar": (0.1, 0.9)}), 0)
        self.assertEqual(self.runs_for({"first": (0.1, 0.95)}), 0)

    def test_other_noise_costs_nothing(self):
        self.assertEqual(self.runs_for({"first": (0, 1)}, sigma=0.47), 0)

    def test_more_draws_after_other_noise_are_new_draws(self):
        self.runs_for({"first": (0, 1)}, sigma=0.49)
        summary = self.solve("results", "--tolerance", "0.03", "--ess", "600")
        self.assertGreater(summary["evaluations"]["model"], 200)
        self.assertLess(summary["evaluations"]["model"], 600)

    def test_distant_prior_pays_for_itself_alone_and_only_once(self):
        both = {"first": (0, 1), "distant": (4, 0.2)}
        added = self.runs_for(both)
        self.assertGreater(added, 0)
        self.assertLess(added, self.runs_for(both, results="afresh"))
        self.assertEqual(self.runs_for(both), 0)


if __name__ == "__main__":
    unittest.main()
