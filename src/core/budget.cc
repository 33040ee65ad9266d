#include "core/budget.h"

#include <algorithm>

namespace retrodict::impl {

Stopped::Stopped(Reason why)
    : std::runtime_error(why == Reason::evaluations ? "the limit on evaluations was reached"
                         : why == Reason::time      ? "the limit on time was reached"
                                                    : "the run was interrupted"),
      reason(why) {}

void Budget::require(size_t count) const {
  if (limits_.interrupted && limits_.interrupted()) throw Stopped(Stopped::Reason::interrupt);
  if (count > remaining()) throw Stopped(Stopped::Reason::evaluations);
  if (limits_.seconds < kInfinity && seconds() > limits_.seconds) {
    throw Stopped(Stopped::Reason::time);
  }
}

bool Budget::has_ended() const {
  return (limits_.interrupted && limits_.interrupted()) || seconds() > limits_.seconds;
}

void Budget::record(const Evaluations& done) {
  if (done.model > 0) {
    model_ += done.model;
    rounds_ += (done.model - 1) / limits_.round_size + 1;
  }
  if (done.gradient > 0) gradient_ += done.gradient;
  if (done.failed > 0) failed_ += done.failed;
  if (done.reused > 0) reused_ += done.reused;
}

size_t Budget::remaining() const {
  return limits_.evaluations - std::min(limits_.evaluations, spent());
}

double Budget::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Budget::report(std::string stage, double fraction) const {
  if (!limits_.on_progress) return;
  limits_.on_progress(
      {std::move(stage), std::clamp(fraction, 0.0, 1.0), spent(), seconds(), rounds_});
}

}  // namespace retrodict::impl
