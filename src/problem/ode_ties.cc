#include "problem/ode_ties.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"

namespace retrodict::impl {
namespace {

// By row order, a row's turn is its position. These come after every row of the observed table.
constexpr size_t kOtherTablesTurn = kMaxDataCells, kRepeatsTurn = 2 * kMaxDataCells;

}  // namespace

Ties read_ties(const ConfigNode& table) {
  return static_cast<Ties>(
      table.choice_or_first("ties", {"observation_first", "event_first", "row_order"}));
}

size_t turn_of_event(const OdeContext& context, const SolveKey& key, const std::string* table,
                     size_t position) {
  if (context.ties != Ties::row_order) return 0;
  if (table == nullptr) return kOtherTablesTurn;
  return position + (*table == key.table ? 0 : kOtherTablesTurn);
}

size_t turn_of_repeat(Ties ties) { return ties == Ties::observation_first ? 0 : kRepeatsTurn; }

size_t ObservationTurns::next(const SolveKey& key, double time) {
  if (context_.ties != Ties::row_order) return context_.ties == Ties::event_first ? 1 : 0;
  if (context_.new_inputs.empty()) return rows_seen_[key.label]++;
  const auto [turns, is_new] = by_times_.try_emplace(key.label);
  if (is_new) turns->second = turns_by_time(key);
  const auto found = turns->second.find(time);
  return found == turns->second.end() ? 0 : found->second;
}

/// A new row stands where the table's last row of that time does, among those that are no events.
std::map<double, size_t> ObservationTurns::turns_by_time(const SolveKey& key) const {
  const Indices rows = context_.rows_of(key.table, key.label, own_times_.size());
  const std::set<size_t>& events = context_.event_rows[{key.table, key.label}];
  std::map<double, size_t> turns;
  for (size_t position = 0; position < rows.size(); ++position) {
    const double time = own_times_[rows[position]];
    if (!events.contains(position) && !std::isnan(time)) turns[time] = position;
  }
  return turns;
}

void remark_on_ties(const OdeContext& context, const OdeGroup& group) {
  const bool by_rows = context.ties == Ties::row_order;
  for (const OdeEvents& events : group.events) {
    for (size_t k = 0; k < events.turns.size() && events.at.is_constant(); ++k) {
      const size_t turn = events.turns[k];
      const bool unordered =
          by_rows ? turn >= kOtherTablesTurn && turn < kRepeatsTurn : turn == kRepeatsTurn;
      const double time = events.at.values()[k];
      if (!unordered || !std::ranges::binary_search(group.times, time)) continue;
      return context.whole.names().remark(
          {"sample-before-event",
           by_rows ? "an observation has the same time as an event that is no row of its table, so "
                     "it sees the state before it; if it was taken after, set ties = "
                     "\"event_first\" in [ode]"
                   : "an observation has the same time as a repeat of an event, so it sees the "
                     "state before it, whatever `ties` says; if it was taken after, list that "
                     "event on its own"});
    }
  }
}

}  // namespace retrodict::impl
