#pragma once

#include <optional>

#include "formula/tape.h"

namespace retrodict::impl {

/// A tape that is compiled when it is first run, since most runs need only a few of a target's.
class LazyTape {
 public:
  LazyTape(Graph& graph, std::function<Tape()> compile)
      : graph_(graph), compile_(std::move(compile)) {}

  const Tape& get() const {
    std::call_once(once_, [&] {
      const std::scoped_lock lock(graph_.mutex);
      tape_ = compile_();
    });
    return *tape_;
  }
  std::vector<Matrix> operator()(std::initializer_list<const Matrix*> inputs) const {
    return get()(inputs);
  }

 private:
  Graph& graph_;
  std::function<Tape()> compile_;
  mutable std::once_flag once_;
  mutable std::optional<Tape> tape_;
};

}  // namespace retrodict::impl
