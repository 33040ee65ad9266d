#pragma once

// What a problem says about data that have not been collected. See docs/synthetic-data.md.

#include "retrodict/options.h"
#include "retrodict/problem.h"

namespace retrodict {

/// The truth from which data are drawn.
struct Scenario {
  std::string candidate;        ///< empty for the first
  std::vector<std::string> at;  ///< parameters, as "K=0.06" or "theta=[1, 2]"
};

struct Simulation {
  std::string csv;  ///< empty where the observed names differ in length
  std::string json;
  std::string text;  ///< what was simulated, for people
};

/// `count` synthetic data sets. Parameters that the scenario leaves open are drawn from the prior.
Simulation simulate(const Problem& problem, const Options& options = {},
                    const Scenario& scenario = {}, std::size_t count = 1);

struct Asymptotics {
  std::string text;
  std::string json;
  bool reliable = false;
};

/// How much data would make the posterior Gaussian. Parameters that the scenario leaves open take
/// their values at the posterior's mode. `routes` may name "noise", "repeats" and "observations".
/// If the options name a store, it also writes asymptotics.html there.
Asymptotics asymptotics(const Problem& problem, const Options& options = {},
                        const Scenario& scenario = {}, const std::vector<std::string>& routes = {},
                        bool colour = false);

}  // namespace retrodict
