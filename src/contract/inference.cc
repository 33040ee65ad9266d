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

bool Inference::flagged() const { return std::ranges::any_of(warnings, &Warning::flags); }

}  // namespace retrodict::impl
