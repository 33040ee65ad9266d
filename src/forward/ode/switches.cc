#include "forward/ode/switches.h"

#include <algorithm>
#include <set>

#include "formula/build.h"
#include "formula/derivatives.h"

namespace retrodict::impl {
namespace {

/// How a node varies during a solve.
struct Variation {
  bool with_time = false, with_states = false, with_timers = false;
  int degree = 0;    ///< in the time, between switches; 2 stands for anything higher
  size_t depth = 0;  ///< of the switches that it holds
};

int degree_of(Op op, const std::vector<Variation>& arguments) {
  int highest = 0, total = 0;
  for (const Variation& argument : arguments) {
    highest = std::max(highest, argument.degree);
    total += argument.degree;
  }
  switch (op) {
    case Op::less:
    case Op::less_equal:
    case Op::equal:
    case Op::floor:
    case Op::locate:
    case Op::is_nan:
      return 0;
    case Op::add:
    case Op::subtract:
    case Op::negate:
    case Op::abs:
    case Op::min:
    case Op::max:
    case Op::select:
    case Op::sum:
    case Op::cumsum:
    case Op::gather:
    case Op::scatter:
    case Op::concatenate:
      return highest;
    case Op::multiply:
    case Op::times:
    case Op::dot:
    case Op::matmul:
      return std::min(total, 2);
    case Op::divide:
      return arguments[1].degree == 0 ? highest : 2;
    default:
      return highest == 0 ? 0 : 2;
  }
}

/// The function whose level a node watches. Besides true switches, the middle of a smooth bump or
/// step counts as one, since a narrow one is as easy to miss.
struct Watch {
  Node function, knots;
  Switch::Levels levels = Switch::Levels::zero;
  bool events = false;
  bool smooth = false;
};

Watch watch_of(Node node) {
  if (node.data().arguments.empty()) return {};
  const Node a = node.argument(0), b = node.argument(node.data().arguments.size() - 1);
  switch (node.op()) {
    case Op::less:
    case Op::less_equal:
      return {.function = a - b, .events = true};
    case Op::floor:
      return {.function = a, .levels = Switch::Levels::whole_numbers, .events = true};
    case Op::locate:
      return {.function = a, .knots = b, .levels = Switch::Levels::knots};
    case Op::min:
    case Op::max:
      return {.function = a - b};
    case Op::abs:
      return {.function = a};
    case Op::tanh:
    case Op::erf:
    case Op::erfc:
    case Op::atan:
      return {.function = a, .smooth = true};
    case Op::multiply:
      return a == b ? Watch{.function = a, .smooth = true} : Watch{};
    case Op::add: {
      const Node other = a.is(1) ? b : a;
      const bool logistic = (a.is(1) || b.is(1)) && other.op() == Op::exp;
      return logistic ? Watch{.function = other.argument(0), .smooth = true} : Watch{};
    }
    default:
      return {};
  }
}

/// An interpolation compares with the knot after its interval, but is continuous there.
bool is_next_knot(Node node) {
  if (node.op() != Op::gather || node.argument(1).op() != Op::add) return false;
  const Node position = node.argument(1);
  return position.argument(0).op() == Op::locate || position.argument(1).op() == Op::locate;
}

Indices inputs_used(const std::vector<Node>& nodes, const std::vector<Node>& inputs) {
  const std::vector<Node> needed = ancestors(nodes);
  Indices used;
  size_t first = 0;
  for (const Node input : inputs) {
    const bool is_used = std::binary_search(needed.begin(), needed.end(), input);
    for (size_t e = 0; is_used && e < input.size(); ++e) used.push_back(first + e);
    first += input.size();
  }
  return used;
}

class SwitchFinder {
 public:
  /// Any `timers` are states that count as fixed, and only their switches are then wanted.
  explicit SwitchFinder(const OdeArguments& arguments, const std::vector<Node>& timers = {})
      : arguments_(arguments), wants_timers_(!timers.empty()) {
    variations_[arguments.time] = {.with_time = true, .degree = 1};
    for (const Node state : arguments.states) variations_[state].with_states = true;
    for (const Node timer : timers) variations_[timer] = {.with_timers = true};
  }

  Switches find(const std::vector<Node>& rates, const std::vector<Node>& conditions) {
    const std::vector<Node> of_rates = ancestors(rates);
    for (const Node node : of_rates) visit(node);
    const bool on_states = switches_.on_states;  // a trigger's comparisons have exact derivatives
    for (const Node node : ancestors(conditions)) {
      if (!std::binary_search(of_rates.begin(), of_rates.end(), node)) visit(node);
    }
    switches_.on_states = on_states;
    std::ranges::stable_sort(switches_.all, {}, &Switch::depth);
    if (!results_.empty()) switches_.function.emplace(arguments_, results_);
    return std::move(switches_);
  }

 private:
  void visit(Node node) {
    if (node.data().arguments.empty()) return;
    std::vector<Variation> parts;
    Variation whole;
    for (const Node argument : node.arguments()) {
      const Variation& part = parts.emplace_back(variations_[argument]);
      whole.with_time = whole.with_time || part.with_time;
      whole.with_states = whole.with_states || part.with_states;
      whole.with_timers = whole.with_timers || part.with_timers;
      whole.depth = std::max(whole.depth, part.depth);
    }
    const Op op = node.op();
    const bool ends_interpolation = op == Op::less && is_next_knot(node.argument(1));
    whole.degree = degree_of(op, parts);
    if (whole.degree == 2 && !whole.with_states) switches_.smooth_forcing = true;
    if (whole.with_states) {
      const bool steps = op == Op::less || op == Op::less_equal || op == Op::floor;
      switches_.on_states = switches_.on_states || (steps && !ends_interpolation);
    } else if (whole.with_time && whole.with_timers == wants_timers_ && !ends_interpolation) {
      whole.depth += add_switch(node, parts, whole.depth) ? 1 : 0;
    }
    variations_[node] = whole;
  }

  bool add_switch(Node node, const std::vector<Variation>& parts, size_t depth) {
    const Watch watch = watch_of(node);
    if (!watch.function) return false;
    const int degree = watch.smooth ? variations_[watch.function].degree
                                    : std::max(parts.front().degree, parts.back().degree);
    if (degree == 0 || (watch.smooth && degree > 1)) return false;
    if (watch.smooth && !watched_.insert(watch.function).second) return false;

    const Node one = node.graph().constant(1);
    std::vector<Node> nodes{watch.function,
                            push_forward({watch.function}, {arguments_.time}, {one}).front()};
    if (watch.knots) nodes.push_back(watch.knots);
    switches_.all.push_back({.levels = watch.levels,
                             .events = watch.events,
                             .linear = degree == 1,
                             .depth = depth,
                             .inputs = inputs_used(nodes, arguments_.inputs),
                             .first = element_count(results_),
                             .size = watch.function.size(),
                             .knots = watch.knots ? watch.knots.size() : 0});
    append(results_, nodes);
    return true;
  }

  const OdeArguments& arguments_;
  bool wants_timers_;
  std::map<Node, Variation> variations_;
  std::set<Node> watched_;
  std::vector<Node> results_;
  Switches switches_;
};

}  // namespace

bool Switches::come_to_an_end() const {
  return std::ranges::all_of(all, [](const Switch& one) {
    return one.linear && one.levels != Switch::Levels::whole_numbers;
  });
}

Switches find_switches(const OdeArguments& arguments, const std::vector<Node>& rates,
                       const std::vector<Node>& conditions) {
  return SwitchFinder(arguments).find(rates, conditions);
}

Switches find_timer_switches(const OdeArguments& arguments, const std::vector<Node>& rates) {
  std::set<Node> moving(arguments.states.begin(), arguments.states.end());
  moving.insert(arguments.time);
  const auto moves = [&](Node node) { return moving.contains(node); };
  for (const Node node : ancestors(rates)) {
    if (std::ranges::any_of(node.arguments(), moves)) moving.insert(node);
  }
  std::vector<Node> timers;
  std::map<Node, Node> lines;
  for (size_t k = 0; k < rates.size(); ++k) {
    if (moves(rates[k])) continue;
    const Node timer = timers.emplace_back(arguments.states[k]);
    if (!rates[k].is(0)) lines[timer] = timer + rates[k] * arguments.time;
  }
  if (timers.empty()) return {};
  return SwitchFinder(arguments, timers).find(substitute(rates, std::move(lines)), {});
}

}  // namespace retrodict::impl
