#include "forward/ode/triggers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "formula/build.h"
#include "formula/derivatives.h"

namespace retrodict::impl {
namespace {

/// Within a step, at gaps that come near 0 between samples. One that rests at 0 would take any
/// number.
constexpr size_t kMostCloserLooks = 200;
/// Of jumps that set off others at one time.
constexpr size_t kLongestCascade = 100;
/// A wait that is this share of an earlier one is taken to be shrinking to nothing, as a bouncing
/// ball's does. Its height goes as the square, and would soon be lost to rounding.
constexpr double kLeastShareOfWait = 1e-6;
/// A wait of so few resolutions is only the return from overshooting the last firing.
constexpr double kLeastResolutions = 1e3;

}  // namespace

Triggers compile_triggers(const OdeArguments& arguments, const std::vector<Node>& rates,
                          const std::vector<Node>& conditions, const std::vector<Node>& amounts) {
  std::vector<Node> truths = conditions, gaps;
  for (const Node node : ancestors(conditions)) {
    if (node.op() != Op::less && node.op() != Op::less_equal) continue;
    if (!depends_on(node, arguments.states)) continue;
    truths.push_back(node);
    gaps.push_back(node.argument(0) - node.argument(1));
  }
  append(truths, gaps);

  const Node one = arguments.time.graph().constant(1);
  std::vector<Node> jumps = amounts, sources = arguments.states, motion = rates;
  sources.push_back(arguments.time);
  motion.push_back(one);
  append(jumps, push_forward(amounts, {arguments.time}, {one}));
  append(jumps, gaps);
  append(jumps, push_forward(gaps, sources, motion));
  return {element_count(conditions), element_count(gaps), {arguments, truths}, {arguments, jumps}};
}

double StepPath::resolution() const { return std::max(blur, blur_between(from, to)); }

TriggerWatch::TriggerWatch(const Triggers& triggers, size_t states, bool derivatives)
    : triggers_(triggers),
      derivatives_(derivatives),
      truths_(triggers.truths.port(kSamples, false)),
      jumps_(triggers.jumps.port(1, derivatives)),
      sampled_(states) {}

void TriggerWatch::set_inputs(const Vector& inputs) {
  for (size_t k = 0; k < kSamples; ++k) truths_.set_inputs(inputs.data(), k);
  jumps_.set_inputs(inputs.data());
}

void TriggerWatch::read(double time, const Vector& states) {
  truths_.time[0] = time;
  truths_.set_states(states.data());
  truths_.block.run();
}

TriggerWatch::Truth TriggerWatch::truth(size_t index, size_t sample) const {
  const double value = truths_.results[index][sample];
  return std::isnan(value) ? Truth::undefined : value != 0 ? Truth::yes : Truth::no;
}

bool TriggerWatch::turns_true(const TriggerState& state, size_t condition) const {
  return state.truths[condition] == Truth::no && truth(condition) == Truth::yes;
}

/// False if a condition is undefined.
bool TriggerWatch::keep_truths(TriggerState& state) const {
  for (size_t k = 0; k < state.truths.size(); ++k) state.truths[k] = truth(k);
  const auto conditions = state.truths.begin();
  return std::count(conditions, conditions + triggers_.count, Truth::undefined) == 0;
}

Outcome TriggerWatch::arm(TriggerState& state, double time, const Vector& states) {
  state.truths.resize(triggers_.count + triggers_.comparisons);
  state.histories.assign(triggers_.count, {});
  read(time, states);
  return keep_truths(state) ? Outcome::solved : Outcome::not_a_number;
}

/// Whether a gap could pass 0 and come back between a sample and the one before. A parabola with
/// second difference b turns there only if it rises by under b/2, and then sags by at most b/8.
/// Both bounds are doubled.
bool TriggerWatch::may_touch(size_t sample) const {
  for (size_t j = 0; j < triggers_.comparisons; ++j) {
    const double* gap = truths_.results[triggers_.count + triggers_.comparisons + j];
    const auto bend_at = [&](size_t k) {
      k = std::clamp<size_t>(k, 1, kSamples - 2);
      return std::abs(gap[k - 1] - 2 * gap[k] + gap[k + 1]);
    };
    const double bend = std::max(bend_at(sample - 1), bend_at(sample));
    const double left = gap[sample - 1], right = gap[sample];
    if (std::abs(right - left) < bend && std::min(std::abs(left), std::abs(right)) < bend / 4)
      return true;
  }
  return false;
}

/// The first time after `from` at which a truth differs from the state's, by repeated subdivision.
std::optional<double> TriggerWatch::first_change(const TriggerState& state, const StepPath& path,
                                                 double from, double to) {
  std::array<double, kSamples> times{};
  for (size_t k = 0; k < kSamples; ++k) {
    times[k] = k + 1 < kSamples ? from + (to - from) * k / (kSamples - 1) : to;
    path.interpolate(times[k], sampled_);
    truths_.time[k] = path.clock(times[k]);
    truths_.set_states(sampled_.data(), k);
  }
  truths_.block.run();
  std::array<bool, kSamples> changed{}, doubtful{};
  for (size_t k = 1; k < kSamples && !changed[k - 1]; ++k) {
    for (size_t j = 0; j < state.truths.size(); ++j) changed[k] |= truth(j, k) != state.truths[j];
    doubtful[k] = !changed[k] && may_touch(k);
  }
  const bool resolved = times[1] - from <= path.resolution();
  for (size_t k = 1; k < kSamples; ++k) {
    if (changed[k]) return resolved ? times[k] : first_change(state, path, times[k - 1], times[k]);
    if (!doubtful[k] || resolved || closer_looks_left_ == 0) continue;
    --closer_looks_left_;
    if (const auto time = first_change(state, path, times[k - 1], times[k])) return time;
  }
  return std::nullopt;
}

std::optional<Firing> TriggerWatch::search(TriggerState& state, const StepPath& path) {
  closer_looks_left_ = kMostCloserLooks;
  for (double from = path.from; from < path.to;) {
    const std::optional<double> time = first_change(state, path, from, path.to);
    if (!time) break;
    path.interpolate(*time, sampled_);
    Firing firing{*time, path.clock(*time), path.resolution()};
    read(firing.clock, sampled_);
    // The innermost comparison comes first, and is the cause of any other's change.
    for (size_t j = triggers_.comparisons; j-- > 0;) {
      if (truth(triggers_.count + j) != state.truths[triggers_.count + j]) firing.comparison = j;
    }
    for (size_t k = 0; k < triggers_.count; ++k) {
      if (turns_true(state, k) || truth(k) == Truth::undefined) return firing;
    }
    keep_truths(state);
    from = std::max(*time, from + firing.resolution);
  }
  return std::nullopt;
}

bool TriggerWatch::admit(TriggerState& state, const Firing& firing, const Vector& states) {
  read(firing.clock, states);
  for (size_t k = 0; k < triggers_.count; ++k) {
    if (!turns_true(state, k)) continue;
    TriggerState::History& history = state.histories[k];
    const double wait = firing.time - history.last;
    if (wait < kLeastShareOfWait * history.longest_wait ||
        wait < kLeastResolutions * firing.resolution)
      return false;
    history = {firing.time, std::fmax(history.longest_wait, wait)};
  }
  return true;
}

void TriggerWatch::run_jumps(double time, const Vector& states) {
  *jumps_.time = time;
  jumps_.set_states(states.data());
  jumps_.block.run();
}

double TriggerWatch::delay(const Firing& firing, const Vector& states) {
  if (!derivatives_ || firing.comparison == kNoIndex) return 0;
  run_jumps(firing.clock, states);
  const size_t gap = 2 * triggers_.count + firing.comparison;
  const double change = *jumps_.results[triggers_.jumps.size() + gap];
  return change == 0 ? 0 : -change / *jumps_.results[gap + triggers_.comparisons];
}

/// Drops each firing that repeats another's assignment. False if two assignments clash.
bool TriggerWatch::settle_meetings(const std::vector<TriggeredElement>& elements) {
  using enum OdeTrigger::Meeting;
  for (size_t i = fired_.size(); i-- > 1;) {
    const TriggeredElement& own = elements[fired_[i]];
    const auto earlier = fired_.begin() + i;
    const auto other = std::find_if(fired_.begin(), earlier,
                                    [&](size_t k) { return elements[k].element == own.element; });
    if (own.meeting == adds_up || other == earlier) continue;
    if (own.meeting == fails || elements[*other].meeting == fails ||
        *jumps_.results[fired_[i]] != *jumps_.results[*other])
      return false;
    fired_.erase(earlier);
  }
  return true;
}

Outcome TriggerWatch::fire(TriggerState& state, const std::vector<TriggeredElement>& elements,
                           double time, double delay, Vector& states) {
  for (size_t round = 0; round < kLongestCascade; ++round) {
    read(time, states);
    fired_.clear();
    for (size_t k = 0; k < triggers_.count; ++k) {
      if (turns_true(state, k)) fired_.push_back(k);
    }
    if (!keep_truths(state)) return Outcome::not_a_number;
    if (fired_.empty()) return Outcome::solved;
    run_jumps(time, states);
    if (!settle_meetings(elements)) return Outcome::events_clash;
    for (const size_t k : fired_) {
      states[elements[k].element] += *jumps_.results[k];
      if (!derivatives_) continue;
      const double by_time = delay == 0 ? 0 : delay * *jumps_.results[triggers_.count + k];
      states[sampled_.size() + elements[k].element] +=
          *jumps_.results[triggers_.jumps.size() + k] + by_time;
    }
  }
  return Outcome::chatters;
}

}  // namespace retrodict::impl
