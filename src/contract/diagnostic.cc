#include "contract/diagnostic.h"

namespace retrodict::impl {

Diagnostic stopped_flag(const Stopped& stop) {
  if (stop.reason == Stopped::Reason::interrupt) return flag("interrupted");
  return flag("budget-spent", {}, stop.reason == Stopped::Reason::time ? "time" : "");
}

Diagnostic out_of_reach_flag(double error, double ess) {
  return flag("out-of-reach", {{"ess", ess}, {"error", error}}, error > 0 ? "" : "no evidence");
}

}  // namespace retrodict::impl
