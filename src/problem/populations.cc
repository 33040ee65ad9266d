#include "problem/populations.h"

#include <fmt/core.h>

#include <algorithm>

#include "problem/draws.h"
#include "problem/new_groups.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostPopulations = 8;

bool is_effect(const Model& model, const Parameter& parameter) {
  const Distribution& prior = parameter.prior;
  if (!prior.proper() || prior.constraint || parameter.whole.shape.empty()) return false;
  if (prior.joint && prior.rows != parameter.whole.shape[0]) return false;  // a field
  if (model.penalty && depends_on(model.penalty, {parameter.value.node})) return false;
  if (parameter.whole.labels) return true;
  std::vector<Node> others = model.parameter_nodes();
  std::erase(others, parameter.value.node);
  return std::ranges::any_of(prior.log_density(parameter.value.node),
                             [&](Node term) { return depends_on(term, others); });
}

}  // namespace

std::vector<Population> populations_of(const Model& model, const Matrix& parameters, size_t least,
                                       size_t most_groups, Random& random, const Budget& limit) {
  const std::scoped_lock lock(model.graph().mutex);
  ReportBatch batch(model);
  std::vector<Population> populations;
  size_t end = 0;
  for (const Parameter& parameter : model.parameters) {
    const size_t size = parameter.whole.size(), first = std::exchange(end, end + size);
    if (size < least || !is_effect(model, parameter) || parameter.whole.shape[0] < least) continue;
    const size_t groups = parameter.whole.shape[0], width = size / groups;
    const Node centres = draw_of(parameter.prior, spread(model.graph().constant(0), size));
    const Node fresh = draw_of(parameter.prior, batch.independent_noise(size));
    for (size_t column = 0; column < width && populations.size() < kMostPopulations; ++column) {
      Indices chosen(std::min(groups, most_groups));
      for (size_t k = 0; k < chosen.size(); ++k)
        chosen[k] = k * groups / chosen.size() * width + column;
      batch.add(gather(spread(centres, size), chosen));
      batch.add(gather(spread(fresh, size), chosen));
      for (size_t& element : chosen) element += first;
      populations.push_back(
          {width > 1 ? fmt::format("{}[·,{}]", parameter.name, column + 1) : parameter.name, groups,
           std::move(chosen)});
    }
  }
  if (populations.empty()) return populations;
  std::vector<Matrix> values = batch.run(parameters, model.forward, &random, &limit);
  require_whole(values[0].cols(), parameters, limit);
  for (size_t k = 0; k < populations.size(); ++k) {
    populations[k].centres = std::move(values[2 * k]);
    populations[k].fresh = std::move(values[2 * k + 1]);
  }
  return populations;
}

const Column* grouping_column(const Model& model, const std::vector<Column>& inputs) {
  const auto without_table = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
  const std::scoped_lock lock(model.graph().mutex);
  const Column* best = nullptr;
  size_t most = 0;
  for (const Column& input : inputs) {
    for (const Datum* by : model.build->groupings) {
      if (without_table(by->name) != without_table(input.name)) continue;
      if (const size_t count = distinct_labels(*by)->size(); count > most) {
        most = count;
        best = &input;
      }
    }
  }
  return best;
}

}  // namespace retrodict::impl
