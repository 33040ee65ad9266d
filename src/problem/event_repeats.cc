#include "problem/event_repeats.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace retrodict::impl {
namespace {

/// Of one event, and of all those of an ODE that some observation could see. Each stops the solver.
constexpr size_t kMostRepeats = 100'000, kMostRepeatsInAll = 1'000'000;

}  // namespace

Repeats::Repeats(const ConfigNode& event, SolveScopes& scopes, size_t count)
    : every_entry_(event.find("every")), repeats_entry_(event.find("repeats")) {
  if (every_entry_ == nullptr && repeats_entry_ == nullptr) return;
  if (every_entry_ == nullptr)
    repeats_entry_->key_place.fail("'repeats' needs 'every', the time between the events");
  if (repeats_entry_ == nullptr)
    every_entry_->key_place.fail("'every' needs 'repeats', the number of further events");
  const auto read = [&](const ConfigNode& entry) {
    Operand value = scopes.events().evaluate(entry);
    if (scopes.moves(value.numbers(entry.place)))
      entry.place.fail(fmt::format("'{}' cannot depend on t or on a state", entry.key));
    if (value.size() != 1 && value.size() != count) {
      entry.place.fail(fmt::format("the lengths differ: 'at' has {}, and '{}' {}", count, entry.key,
                                   value.size()));
    }
    return value;
  };
  every_ = read(*every_entry_);
  repeats_ = read(*repeats_entry_);
  if (!repeats_.node.is_constant())
    repeats_entry_->place.fail("'repeats' cannot depend on parameters");
}

std::vector<const Datum*> Repeats::uses() const {
  std::vector<const Datum*> parts = every_.uses;
  append(parts, repeats_.uses);
  return parts;
}

void Repeats::refuse(const ConfigNode& entry, const Operand& value, size_t row,
                     const std::string& message) {
  if (value.datum != nullptr && value.datum->lines)
    value.datum->fail_at(row % value.size(), message);
  entry.place.fail(message);
}

Node Repeats::times_after(Node times, size_t row, double start, OdeContext& context) const {
  if (repeats_entry_ == nullptr) return {};
  double count = repeats_.node.values()[row % repeats_.size()];
  if (std::isnan(count) || count == 0) return {};
  if (count < 0 || count > kMostRepeats || count != std::floor(count)) {
    refuse(*repeats_entry_, repeats_, row,
           fmt::format("'repeats' must be a whole number from 0 to the limit, {}, and is {}",
                       kMostRepeats, count));
  }
  const Node time = slice(times, row, 1);
  Node gap = slice(every_.node, row % every_.size(), 1);
  if (gap.is_constant()) {
    const double length = gap.values()[0], first = time.is_constant() ? time.values()[0] : start;
    if (!(length > 0 && length < kInfinity)) {
      refuse(*every_entry_, every_, row,
             fmt::format("'every' must be a positive time where an event has repeats, and is {}",
                         std::isnan(length) ? "missing" : fmt::format("{}", length)));
    }
    count = std::min(count, std::ceil((context.horizon - first) / length));
  } else {
    gap = select(less(0, gap), gap, kNaN);
  }
  if (count < 1) return {};
  Vector steps(static_cast<size_t>(count));
  context.repeats += steps.size();
  if (context.repeats > kMostRepeatsInAll) {
    repeats_entry_->place.fail(
        fmt::format("the events have more than {} repeats in all, the limit on their number",
                    kMostRepeatsInAll));
  }
  std::iota(steps.begin(), steps.end(), 1.0);
  return time + gap * time.graph().constant(std::move(steps));
}

}  // namespace retrodict::impl
