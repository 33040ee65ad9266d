#include "reductions/groups/group_model.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "forward/ode/coarse.h"
#include "reductions/groups/dependence.h"
#include "reductions/groups/levels.h"
#include "reductions/groups/restrict.h"
#include "reductions/groups/solve_emulator.h"

namespace retrodict::impl::groups {
namespace {

/// Sums the addends by group, into one more element than there are groups.
Node sum_by_group(Dependence& dependence, const std::vector<Addend>& addends, const Indices& groups,
                  size_t count) {
  Graph& graph = addends[0].values.graph();
  std::map<Node, Node> by_positions;  // a scatter costs more than an addition
  for (const auto& [factor, values] : addends) {
    Vector positions;
    for (const Dependence::Set set : dependence.of(values))
      positions.push_back(set == Dependence::kNone ? count : groups[dependence.members(set)[0]]);
    Node& sum = by_positions[graph.constant(std::move(positions))];
    sum = sum ? sum + factor * values : factor * values;
  }
  Node all = graph.constant(0);
  std::vector<Node> scalars, their_positions;
  for (const auto& [positions, values] : by_positions) {
    if (values.size() > 1) all = all + scatter(values, positions, count + 1);
    if (values.size() > 1) continue;
    scalars.push_back(values);
    their_positions.push_back(positions);
  }
  if (scalars.empty()) return all;
  return all + scatter(concatenate(scalars), concatenate(their_positions), count + 1);
}

/// Where the effects of every so many groups lie among a batch's rows.
struct Padding {
  Padding(const Indices& groups, size_t stride) : count(std::ranges::max(groups) / stride + 1) {
    Indices sizes(std::ranges::max(groups) + 1);
    for (const size_t group : groups) rows.push_back(sizes[group]++);
    width = std::ranges::max(sizes);
    effects.resize(count * width);
    is_filler.resize(count * width, 1);
    for (size_t e = 0; e < rows.size(); ++e) {
      rows[e] = groups[e] % stride == 0 ? rows[e] + groups[e] / stride * width : effects.size();
      if (rows[e] == effects.size()) continue;
      effects[rows[e]] = e;
      is_filler[rows[e]] = 0;
    }
    for (size_t group = 0; group < count; ++group) owners.resize(owners.size() + width, group);
  }

  size_t count, width = 0;
  Indices rows;              ///< of each effect; one past the last if its group is left out
  Indices effects;           ///< of each row
  Vector is_filler, owners;  ///< likewise
};

/// Makes `results` read a new input, which has only the elements of `source` that they use.
Node narrow(Node source, std::vector<Node>& results, Indices& used) {
  std::set<size_t> read;
  std::vector<Node> picks;
  for (const Node node : ancestors(results)) {
    if (std::ranges::count(node.arguments(), source) == 0) continue;
    if (node.op() != Op::gather || !node.argument(1).is_constant()) {
      used.resize(source.size());
      std::iota(used.begin(), used.end(), 0);
      return source;
    }
    picks.push_back(node);
    for (const double position : node.argument(1).values())
      read.insert(static_cast<size_t>(position));
  }
  used.assign(read.begin(), read.end());
  if (used.empty()) used = {0};
  const Node narrowed = source.graph().input("[used outputs]", used.size());
  std::map<Node, Node> replacements;
  for (const Node pick : picks) {
    Indices places;
    for (const double position : pick.argument(1).values())
      places.push_back(std::ranges::lower_bound(used, static_cast<size_t>(position)) -
                       used.begin());
    replacements[pick] = gather(narrowed, places);
  }
  results = substitute(results, replacements);
  return narrowed;
}

}  // namespace

GroupModel::GroupModel(const EffectGraph& graph, Node log_joint, RunMeter& meter, size_t stride)
    : meter_(meter) {
  Graph& nodes = graph.point.graph();
  Dependence dependence({graph.point}, graph.forward());
  Node common;
  const std::vector<Addend> addends = dependence.addends(log_joint, common);
  groups_ = connected_groups(dependence, addends);
  const size_t all = std::ranges::max(groups_) + 1;
  const Padding padding(groups_, stride);
  count_ = padding.count;
  width_ = padding.width;
  weight_ = static_cast<double>(all) / count_;

  const Node padded = nodes.input("[groups]", count_ * width_);
  const Node point =
      gather(stride > 1 ? concatenate({padded, nodes.constant(kNaN)}) : padded, padding.rows);
  const auto at_point = [&](Node node) { return substitute({node}, {{graph.point, point}})[0]; };
  const auto picked = [&](Node node, const Indices& elements) {
    const Node whole = at_point(by_levels(node));
    return stride > 1 ? restrict_to(whole, elements) : gather(whole, elements);
  };
  Indices sampled;
  for (size_t group = 0; group < all; group += stride) sampled.push_back(group);
  sampled.push_back(all);
  Node densities = picked(sum_by_group(dependence, addends, groups_, all), sampled) +
                   scatter(common, nodes.constant(count_), count_ + 1);
  const Node fillers = nodes.constant(padding.is_filler);
  if (!sum(fillers).is(0)) {
    densities = densities + scatter(-0.5 * fillers * (square(padded) + kLogTwoPi),
                                    nodes.constant(padding.owners), count_ + 1);
  }
  const Node draw = select(fillers, padded, picked(graph.from_normal, padding.effects));

  const std::vector plain{graph.shared, padded};
  std::vector solved = plain;
  std::vector results{densities};
  if (stride == 1) append(results, {at_point(graph.values), at_point(graph.log_likelihood)});
  if (graph.forward() != nullptr)
    solved.push_back(narrow(graph.forward()->outputs, results, used_outputs_));
  densities_.emplace(solved, std::vector{results[0]});
  from_normal_.emplace(plain, std::vector{draw});
  if (stride == 1) lift_.emplace(solved, std::vector{results[1], results[2]});
  if (graph.forward() == nullptr) return;
  forward_ = graph.forward()->model;
  coarse_ = coarse_ode(*forward_);
  inputs_.emplace(plain, std::vector{at_point(by_levels(graph.forward()->inputs))});
}

double GroupModel::nanoseconds() const {
  return densities_->nanoseconds() + (inputs_ ? inputs_->nanoseconds() : 0);
}

std::vector<Matrix> GroupModel::run(const Tape& tape, const Matrix& shared, const Matrix& points,
                                    const Solver& solver) const {
  if (forward_) {
    meter_.clock().require(0);
    const Matrix outputs = solver(forward_inputs(shared, points));
    return tape({&shared, &points, &outputs});
  }
  meter_.charge({.model = points.cols()});
  return tape({&shared, &points});
}

Matrix GroupModel::log_densities(const Matrix& shared, const Matrix& points,
                                 const Solver& solver) const {
  return std::move(run(*densities_, shared, points, solver)[0]);
}

std::vector<Matrix> GroupModel::lift(const Matrix& shared, const Matrix& points,
                                     const Solver& solver) const {
  return run(*lift_, shared, points, solver);
}

Matrix GroupModel::from_normal(const Matrix& shared, const Matrix& scores) const {
  return std::move((*from_normal_)({&shared, &scores})[0]);
}

Matrix GroupModel::forward_inputs(const Matrix& shared, const Matrix& points) const {
  return std::move((*inputs_)({&shared, &points})[0]);
}

Solver GroupModel::solver_of(const std::shared_ptr<ForwardModel>& model) const {
  return [forward = model, used = used_outputs_, &meter = meter_](const Matrix& inputs) {
    meter.charge({.model = inputs.cols()});
    return rows_of(forward->run_apart(inputs, meter.clock()), used);
  };
}

}  // namespace retrodict::impl::groups
