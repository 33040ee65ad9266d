#include "formula/schedule.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <stdexcept>

#include "formula/loops/loop.h"
#include "formula/lowering.h"

namespace retrodict::impl {
namespace {

using Slot = Schedule::Slot;
constexpr size_t kNever = std::numeric_limits<size_t>::max();

size_t tiled_length(const NodeData& node, const std::vector<Slot>& values) {
  size_t length = 0;
  if (is_elementwise(node.op)) length = node.size;
  if (is_reduction(node.op)) length = values[node.arguments[0]].node.size;
  if (node.op == Op::gather || node.op == Op::scatter) {
    const NodeData& positions = values[node.arguments[1]].node;
    if (positions.op == Op::constant) length = positions.size;
  }
  return length > 2 * kTile ? length : 0;
}

bool passes_tiles(const Slot& from, const Slot& to, size_t argument) {
  return from.length > 0 && from.length == to.length && streams_result(from.node.op) &&
         streams_argument(to.node, argument, from.node.size);
}

void reorder(Schedule& schedule, const Indices& order) {
  Indices position(order.size());
  for (size_t i = 0; i < order.size(); ++i) position[order[i]] = i;
  schedule.values = pick(schedule.values, order);
  for (Slot& value : schedule.values) {
    for (std::uint32_t& argument : value.node.arguments) argument = position[argument];
  }
  schedule.inputs = pick(position, schedule.inputs);
  schedule.outputs = pick(position, schedule.outputs);
}

/// Puts each value in the earliest phase that it can run in. A phase is the values that are not
/// tiled, then a loop for each length.
void group_into_loops(Schedule& schedule) {
  std::vector<Slot>& values = schedule.values;
  Indices phase(values.size());
  for (size_t v = 0; v < values.size(); ++v) {
    values[v].length = tiled_length(values[v].node, values);
    for (size_t k = 0; k < values[v].node.arguments.size(); ++k) {
      const size_t from = values[v].node.arguments[k];
      const bool waits = values[from].length > 0 && !passes_tiles(values[from], values[v], k);
      phase[v] = std::max(phase[v], phase[from] + (waits ? 1 : 0));
    }
  }
  const auto key = [&](size_t v) { return std::pair{phase[v], values[v].length}; };
  Indices order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);

  for (size_t i = 0, loop = 0; i < order.size(); ++i) {
    if (i == 0 || key(order[i]) != key(order[i - 1])) ++loop;
    Slot& value = values[order[i]];
    value.loop = value.length > 0 ? loop : 0;
    value.local = value.length > 0 && streams_result(value.node.op);
    for (const size_t argument : value.node.arguments) {
      if (values[argument].loop != value.loop) values[argument].local = false;
    }
  }
  for (const size_t output : schedule.outputs) values[output].local = false;
  reorder(schedule, order);
}

Bundle bundle_of(const NodeData& node) {
  if (node.size != 1) return Bundle::none;
  if (node.op == Op::add || node.op == Op::subtract) return Bundle::sums;
  if (node.op == Op::multiply) return Bundle::products;
  if (node.op == Op::times) return Bundle::guarded_products;
  return node.op == Op::divide ? Bundle::quotients : Bundle::none;
}

/// List scheduling. All else goes as soon as it can, and then the kind with the most that are
/// ready.
void group_into_bundles(Schedule& schedule) {
  constexpr ptrdiff_t kLeastBundled = 12;
  std::vector<Slot>& values = schedule.values;
  const auto is_bundled = [](const Slot& value) { return bundle_of(value.node) != Bundle::none; };
  if (std::ranges::count_if(values, is_bundled) < kLeastBundled) return;
  std::vector<Indices> readers(values.size());
  Indices waiting(values.size()), order;
  std::priority_queue<size_t, Indices, std::greater<>> others;
  std::map<Bundle, std::queue<size_t>> ready;
  const auto release = [&](size_t v) {
    values[v].bundle == Bundle::none ? others.push(v) : ready[values[v].bundle].push(v);
  };
  const auto place = [&](size_t v) {
    order.push_back(v);
    for (const size_t reader : readers[v]) {
      if (--waiting[reader] == 0) release(reader);
    }
  };
  for (size_t v = 0; v < values.size(); ++v) {
    values[v].bundle = bundle_of(values[v].node);
    for (const size_t from : values[v].node.arguments) readers[from].push_back(v);
    waiting[v] = values[v].node.arguments.size();
    if (waiting[v] == 0) release(v);
  }
  while (order.size() < values.size()) {
    if (!others.empty()) {
      const size_t next = others.top();
      others.pop();
      place(next);
      continue;
    }
    auto& most = std::ranges::max_element(ready, {}, [](const auto& kind) {
                   return kind.second.size();
                 })->second;
    for (; !most.empty(); most.pop()) place(most.front());
  }
  reorder(schedule, order);
}

/// The position after which each value's memory is free.
Indices last_uses(const Schedule& schedule) {
  const std::vector<Slot>& values = schedule.values;
  Indices last(values.size());
  size_t loop_end = 0;
  for (size_t v = values.size(); v-- > 0;) {
    if (v + 1 == values.size() || values[v].loop == 0 || values[v].loop != values[v + 1].loop) {
      loop_end = v;
    }
    for (const size_t from : values[v].node.arguments) {
      last[from] = std::max(last[from], values[from].local ? v : loop_end);
    }
  }
  for (const size_t input : schedule.inputs) last[input] = kNever;
  for (const size_t output : schedule.outputs) last[output] = kNever;
  return last;
}

/// Nanoseconds for one pack of an operation's result.
double pack_cost(const NodeData& node) {
  if (node.op == Op::special) return 40 * kPack;
  if (node.op == Op::pow || node.op == Op::atan2) return 25;
  if (node.op == Op::divide || node.op == Op::sqrt) return 1.5;
  if (node.op >= Op::exp && node.op <= Op::erfc) return 7;
  if (node.op == Op::locate) return 5 * kPack;
  return 0.4 + 0.25 * (node.op == Op::matmul ? node.inner : node.rows / 2.0);
}

}  // namespace

bool streams_argument(const NodeData& node, size_t argument, size_t argument_size) {
  return argument_size > 1 && !(node.op == Op::gather && argument == 0);
}

Schedule make_schedule(const std::vector<Node>& inputs, const std::vector<Node>& outputs) {
  Schedule schedule;
  std::unordered_map<std::uint32_t, std::uint32_t> position;
  const auto add = [&](NodeData node) {
    if (node.op != Op::constant) schedule.largest = std::max(schedule.largest, node.size);
    schedule.values.push_back({std::move(node)});
    return schedule.values.size() - 1;
  };
  for (const Node input : inputs) {
    schedule.inputs.push_back(add({.op = Op::input, .size = input.size()}));
    position.emplace(input.id(), schedule.inputs.back());
  }
  for (const Node node : ancestors(outputs, inputs)) {
    if (position.contains(node.id())) continue;
    if (node.op() == Op::input) throw std::logic_error("a tape's outputs need a further input");
    if (node.is_constant()) node.values();  // the graph may have shed them
    NodeData data = node.data();
    for (std::uint32_t& argument : data.arguments) argument = position.at(argument);
    position.emplace(node.id(), add(std::move(data)));
  }
  for (const Node output : outputs) {
    const std::uint32_t at = position.at(output.id());
    const bool needs_copy = schedule.values[at].node.op == Op::constant;
    schedule.outputs.push_back(
        needs_copy ? add({.op = Op::concatenate, .size = output.size(), .arguments = {at}}) : at);
  }
  schedule.largest > 2 * kTile ? group_into_loops(schedule) : group_into_bundles(schedule);
  for (const Slot& value : schedule.values) {
    for (const size_t from : value.node.arguments) ++schedule.values[from].readers;
  }
  for (const size_t output : schedule.outputs) ++schedule.values[output].readers;
  return schedule;
}

Indices Schedule::offsets(size_t width) const {
  const Indices last = last_uses(*this);
  std::vector<Indices> freed_at(values.size());
  const auto tile_only = [&](size_t v) { return width == 1 && values[v].local; };
  const auto doubles = [&](size_t v) {
    return tile_only(v) ? kTile : (values[v].node.size * width + kPack - 1) / kPack * kPack;
  };
  // Tiles have a list of their own: a whole value must not take over memory that a loop reuses.
  std::map<std::pair<size_t, bool>, Indices> free;
  Indices offset(values.size() + 1);
  for (size_t v = 0; v < values.size(); ++v) {
    if (values[v].node.op == Op::constant) continue;
    Indices& spare = free[{doubles(v), tile_only(v)}];
    if (spare.empty()) {
      offset[v] = offset.back();
      offset.back() += doubles(v);
    } else {
      offset[v] = spare.back();
      spare.pop_back();
    }
    if (last[v] != kNever) freed_at[std::max(last[v], v)].push_back(v);
    for (const size_t done : freed_at[v]) {
      free[{doubles(done), tile_only(done)}].push_back(offset[done]);
    }
  }
  return offset;
}

double Schedule::shared_nanoseconds(size_t width) const {
  constexpr size_t kCachedMatrix = 1 << 16;  // a larger one is fetched anew for each block
  constexpr double kFetch = 0.25;
  double total = 0;
  for (const Slot& value : values) {
    const NodeData& node = value.node;
    if (node.loop) total += node.loop->nanoseconds(width);
    if (node.op != Op::matmul && node.op != Op::solve && node.op != Op::solve_transposed) continue;
    const NodeData& matrix = values[node.arguments[0]].node;
    if (matrix.op == Op::constant && matrix.size > kCachedMatrix) total += kFetch * matrix.size;
  }
  return total;
}

double Schedule::nanoseconds(size_t width) const {
  constexpr double kDispatch = 2;
  double total = shared_nanoseconds(width);
  for (const Slot& value : values) {
    const NodeData& node = value.node;
    if (node.op == Op::constant) continue;
    const size_t elements = is_reduction(node.op) || node.op == Op::scatter
                                ? values[node.arguments[0]].node.size
                                : node.size;
    double packs = static_cast<double>(elements * width) / kPack;
    if (node.op != Op::special) packs = std::max(packs, 1.0);
    if (width == 1 && (node.op == Op::gather || node.op == Op::scatter)) packs = elements;
    total += kDispatch + packs * pack_cost(node);
  }
  return total;
}

}  // namespace retrodict::impl
