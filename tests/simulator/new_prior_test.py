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


class Ranked(ScratchProblem):
    emulator = "true"

    def runs_for(self, candidates, *options, sigma=0.5, results="results"):
        """The new model runs that it takes to rank these priors on a, and to rank them rightly."""
        prior = f"[run.auto]\nemulator = {self.emulator}\n"
        prior += f'[prior]\nb = "normal(0, 1)"\nsigma = {sigma}\n'
        for name, (mean, sd) in candidates.items():
            prior += f'[candidates.{name}]\na = "normal({mean}, {sd})"\n'
        self.describe(prior=prior)
        summary = self.solve(results, *QUICK, *options)
        self.assertTrue(summary["reliable"], summary["warnings"])
        for name, (mean, sd) in candidates.items():
            found = summary["candidates"][name]
            error = found["log_evidence"] - exact_log_evidence(mean, sd, sigma)
            self.assertLess(abs(error), 4.5 * found["log_evidence_se"], name)
        return summary["evaluations"]["model"]


class Emulated(Ranked):
    def test_prior_that_the_others_cover_costs_under_a_tenth(self):
        three = {"first": (0, 1), "left": (-0.5, 1), "right": (0.5, 0.8)}
        first = self.runs_for(three)
        self.assertLess(self.runs_for(three | {"fourth": (0.1, 0.9)}), first / 10)
        self.assertLess(self.runs_for(three, sigma=0.45), first / 10)
        self.assertEqual(self.runs_for(three), 0)

    def test_distant_prior_is_searched_for_and_found(self):
        self.runs_for({"first": (0, 1)})
        both = {"first": (0, 1), "distant": (4, 0.2)}
        self.assertGreater(self.runs_for(both), 0)
        self.assertEqual(self.runs_for(both), 0)

    def test_a_budget_covers_all_the_runs_however_often_it_is_raised(self):
        spent = 0
        for budget in (30, 60, 120, 400):
            summary = self.solve("results", "--max-evaluations", str(budget))
            spent += summary["evaluations"]["model"]
            self.assertLessEqual(spent, budget)
        self.assertTrue(summary["reliable"], summary["warnings"])
        self.assertEqual(self.solve("results")["evaluations"]["model"], 0)

    def test_draws_of_plain_sampling_still_serve(self):
        self.emulator = "false"
        self.runs_for({"first": (0, 1)})
        self.emulator = "true"
        self.assertEqual(self.runs_for({"similar": (0.1, 0.95)}), 0)


class NewPrior(Ranked):
    emulator = "false"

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
