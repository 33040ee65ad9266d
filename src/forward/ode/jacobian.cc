#include "forward/ode/jacobian.h"

#include <algorithm>

#include "formula/build.h"
#include "formula/derivatives.h"
#include "forward/ode/switches.h"

namespace retrodict::impl {

RateJacobian::RateJacobian(const OdeArguments& arguments, const std::vector<Node>& rates,
                           const std::vector<Indices>& pattern, Elimination plan)
    : own_(arguments, rates),
      elimination_(std::move(plan)),
      colours_(colour_columns(pattern)),
      colour_count_(std::ranges::max(colours_) + 1) {
  const size_t size = pattern.size();
  for (size_t r = 0; r < size; ++r) {
    const size_t row = elimination_.order[r];
    for (size_t e = elimination_.row_starts[r]; e < elimination_.row_starts[r + 1]; ++e) {
      const size_t column = elimination_.order[elimination_.columns[e]];
      const bool is_fill = !std::ranges::binary_search(pattern[row], column);
      sources_.push_back(is_fill ? kNoIndex : colours_[column] * size + row);
    }
  }
  for (const size_t row : elimination_.order) sources_.push_back(colour_count_ * size + row);
}

const OdeFunction& RateJacobian::function() {
  const std::scoped_lock lock(own_.graph.mutex);
  if (function_) return *function_;
  std::vector<Node> columns;
  for (size_t colour = 0; colour < colour_count_; ++colour) {
    Vector comb;
    for (const size_t own : colours_) comb.push_back(own == colour ? 1 : 0);
    std::vector<Node> sources, directions;
    auto next = comb.begin();
    for (const Node state : own_.arguments.states) {
      Vector part(next, next + state.size());
      next += state.size();
      if (std::ranges::count(part, 1.0) == 0) continue;
      sources.push_back(state);
      directions.push_back(own_.graph.constant(std::move(part)));
    }
    append(columns, push_forward(own_.rates, sources, directions));
  }
  append(columns, push_forward(own_.rates, {own_.arguments.time}, {own_.graph.constant(1)}));
  return function_.emplace(own_.arguments, columns);
}

}  // namespace retrodict::impl
