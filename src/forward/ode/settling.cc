#include "forward/ode/settling.h"

#include <cmath>

namespace retrodict::impl {
namespace {

constexpr double kUnitRoundoff = std::numeric_limits<double>::epsilon();
/// Neither is round, so that no period of a forcing divides the times of the checks.
constexpr double kFirstCheck = 0.7390851, kCheckRatio = 3.7137;
/// They span 40 powers of ten.
constexpr size_t kMostChecks = 70;
/// A slow drift can hide behind a fast decay for two checks, but grows by the third.
constexpr size_t kQuietChecks = 3;
/// Changes that shrink by this ratio have at most three times the last one still to come.
constexpr double kShrinkage = 0.75;
/// Rounding moves a conserved sum at up to this share of its size times the fastest rate.
constexpr double kRoundingDrift = 64 * kUnitRoundoff;
/// No larger share of a state is put down to rounding.
constexpr double kMostRounding = 1e-4;

/// The least duration, in the fastest time scale. A mode that the states leave at rest must still
/// relax in their derivatives, so it is as long as rounding allows.
double least_duration(const Tolerance& tolerance) {
  return std::clamp(0.01 * tolerance.relative / kUnitRoundoff, 1e4, 1e8);
}

}  // namespace

double fastest_rate(OdeFunction::Port& rates, double time, const Vector& states,
                    const Vector& inputs) {
  constexpr int kWarmUp = 3, kMeasured = 4;
  const size_t count = rates.states.size() / 2, input_count = rates.inputs.size() / 2;
  *rates.time = time;
  for (size_t k = 0; k < input_count; ++k) {
    *rates.inputs[k] = inputs[k];
    *rates.inputs[input_count + k] = 0;
  }
  Vector direction(count);
  for (size_t e = 0; e < count; ++e) {
    *rates.states[e] = states[e];
    direction[e] = (e % 2 == 0 ? 1.0 : -1.0) / (1.0 + e % 7);
  }
  double speed = 1;
  for (int pass = 0; pass < kWarmUp + kMeasured; ++pass) {
    for (size_t e = 0; e < count; ++e) *rates.states[count + e] = direction[e];
    rates.block.run();
    double length = 0;
    for (size_t e = 0; e < count; ++e) {
      const double change = *rates.results[count + e];
      direction[e] = std::isfinite(change) ? change : 0;
      length = std::max(length, std::abs(direction[e]));
    }
    if (length == 0) return 0;
    for (double& part : direction) part /= length;
    if (pass >= kWarmUp) speed *= std::pow(length, 1.0 / kMeasured);
  }
  return speed;
}

Settling::Settling(const Tolerance& tolerance, const TimeSpan& span, std::span<const double> states,
                   double speed)
    : tolerance_(tolerance), origin_(span.end), first_speed_(speed) {
  constexpr double kLeastBlurs = 1e4;  // so that the clock can tell the checks apart
  const double scale = first_speed_ > 0 ? std::min(span.scale(), 10 / first_speed_) : span.scale();
  elapsed_ = kFirstCheck * std::max(scale, kLeastBlurs * span.blur);
  for (const double value : states) elements_.push_back({value, std::abs(value)});
}

double Settling::size_of(const Element& element) const {
  constexpr Tolerance kUsual{};
  return std::abs(element.value) + kUsual.own * element.peak + kUsual.shared * highest_;
}

bool Settling::is_within_tolerance(const Element& element) const {
  const double size =
      std::abs(element.value) + tolerance_.own * element.peak + tolerance_.shared * highest_;
  return element.change <= tolerance_.absolute + tolerance_.relative * size;
}

/// A small change is not enough, since a slow state makes one too. It must be shrinking, or else be
/// no more than rounding makes.
bool Settling::is_quiet(const Element& element) const {
  if (is_within_tolerance(element) && element.change < kShrinkage * element.earlier_change)
    return true;
  const double unresolved = 4 * kUnitRoundoff * std::abs(element.value);
  const double rounding = std::min(kRoundingDrift * speed_ * elapsed_, kMostRounding);
  return std::max(element.change, unresolved) <= rounding * size_of(element);
}

std::optional<Outcome> Settling::check(Vector& states, const std::function<double()>& speed) {
  for (size_t e = 0; e < elements_.size(); ++e) {
    Element& element = elements_[e];
    element = {states[e], std::max(element.peak, std::abs(states[e])),
               std::abs(states[e] - element.value), element.change};
    highest_ = std::max(highest_, element.peak);
  }
  const auto all = [&](auto test) { return std::ranges::all_of(elements_, test); };
  const bool close = all([&](const Element& element) {
    return is_within_tolerance(element) || element.change <= kMostRounding * size_of(element);
  });
  if (close && quiet_checks_ == 0) speed_ = speed();
  const bool quiet = close && all([&](const Element& element) { return is_quiet(element); });
  quiet_checks_ = quiet ? quiet_checks_ + 1 : 0;

  const bool relaxed = std::max(first_speed_, speed_) * elapsed_ >= least_duration(tolerance_);
  if (quiet_checks_ < kQuietChecks || !relaxed) {
    elapsed_ *= kCheckRatio;
    if (++checks_ < kMostChecks) return std::nullopt;
    // Rates that ignore the states have no time scale, and come this far.
    if (!all([&](const Element& element) { return is_within_tolerance(element); }))
      return Outcome::no_steady_state;
  }
  // What is left of such a state is noise, from which it could grow again after the start.
  for (size_t e = 0; e < elements_.size(); ++e) {
    if (std::abs(states[e]) <= elements_[e].change) states[e] = 0;
  }
  return Outcome::solved;
}

}  // namespace retrodict::impl
