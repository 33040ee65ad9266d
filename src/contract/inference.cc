#include "contract/inference.h"

#include <fmt/core.h>

#include <algorithm>

namespace retrodict::impl {

Warning stopped_warning(const Stopped& stop) {
  if (stop.reason == Stopped::Reason::interrupt) {
    return {"interrupted", "the run was interrupted before it met its targets", true};
  }
  return {"budget-spent",
          fmt::format("{} before the targets were met; raise {}, or ask for less with --tolerance "
                      "and --ess",
                      stop.what(),
                      stop.reason == Stopped::Reason::time ? "--max-seconds" : "--max-evaluations"),
          true};
}

Warning out_of_reach_warning(double error, double ess) {
  return {"out-of-reach",
          fmt::format("the targets are out of this method's reach, and it stopped at an effective "
                      "sample size of {:.0f}{}; try another --method, raise --max-evaluations, or "
                      "ask for less with --tolerance and --ess",
                      ess, error > 0 ? fmt::format(" and an evidence error of {:.2g}", error) : ""),
          true};
}

bool Inference::flagged() const { return std::ranges::any_of(warnings, &Warning::flags); }

}  // namespace retrodict::impl
