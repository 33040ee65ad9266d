#include "problem/ode_table.h"

namespace retrodict::impl {
namespace {

void put_in(ConfigNode& table, const ConfigNode& entry) { table.set(entry.key, entry); }

/// A state that is given in part takes the rest from the shared one.
void put_in_states(ConfigNode& entries, const ConfigNode& own) {
  ConfigNode states = entries.find("states") != nullptr ? entries.at("states") : own;
  for (const ConfigNode& state : own.table()) {
    const ConfigNode* shared = states.find(state.key);
    const bool whole = state.find("initial") != nullptr && state.find("rate") != nullptr;
    ConfigNode merged = shared != nullptr && !whole ? *shared : state;
    for (const ConfigNode& entry : state.table()) put_in(merged, entry);
    put_in(states, merged);
  }
  put_in(entries, states);
}

std::vector<const ConfigNode*> list_of_events(const ConfigNode* events) {
  if (events == nullptr) return {};
  if (events->kind == ConfigNode::Kind::table) return {events};
  if (events->kind != ConfigNode::Kind::list &&
      !(events->kind == ConfigNode::Kind::numbers && events->values.empty()))
    events->place.fail("'events' must be a list of tables, each written [[ode.events]]");
  std::vector<const ConfigNode*> list;
  for (const ConfigNode& event : events->children) list.push_back(&event);
  return list;
}

}  // namespace

std::optional<OdeTable> read_ode_table(const ConfigNode& root, const ConfigNode* own) {
  const ConfigNode* shared = root.find("ode");
  if (shared == nullptr && own == nullptr) return std::nullopt;
  OdeTable table{shared != nullptr ? *shared : *own};
  const ConfigNode* events = shared != nullptr ? shared->find("events") : nullptr;
  if (own != nullptr) {
    for (const ConfigNode& entry : own->table()) {
      entry.key == "states" ? put_in_states(table.entries, entry) : put_in(table.entries, entry);
      if (entry.key == "events") events = &entry;
    }
  }
  table.entries.allow_only({"time", "start", "by", "solver", "rtol", "atol", "max_steps",
                            "max_step", "states", "events", "steady", "ties"});
  table.events = list_of_events(events);
  return table;
}

std::vector<const ConfigNode*> ode_states(const ConfigNode& root, const ConfigNode* own) {
  std::vector<const ConfigNode*> states;
  const ConfigNode& shared = root.section("ode").section("states");
  for (const ConfigNode& state : shared.table()) states.push_back(&state);
  if (own == nullptr) return states;
  for (const ConfigNode& state : own->section("states").table()) {
    if (shared.find(state.key) == nullptr) states.push_back(&state);
  }
  return states;
}

}  // namespace retrodict::impl
