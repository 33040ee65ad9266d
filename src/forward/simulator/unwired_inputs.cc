#include "forward/simulator/unwired_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>
#include <unordered_map>

#include "forward/simulator/fingerprint.h"
#include "forward/simulator/solver.h"

namespace retrodict::impl {
namespace {

constexpr size_t kLeastTrials = 3;  // at different places, since one may be a stationary point
// The points of a finite difference come together, so there is no need to remember many.
constexpr size_t kMostRemembered = 1 << 14;

/// What is known of whether the outputs depend on some consecutive inputs.
class Dependence {
 public:
  Dependence(size_t first, size_t size) : first_(first), size_(size) {}

  /// It has shown, or the method's points will never tell.
  bool is_cleared() const { return is_cleared_; }
  bool is_absent() const { return !is_cleared_ && idle_at_.size() >= kLeastTrials; }

  /// Compares with an earlier run whose other inputs were the same.
  void see_run(std::span<const double> inputs, std::int64_t outputs) {
    if (is_cleared_) return;
    const std::int64_t others =
        stable_hash(inputs.subspan(first_ + size_), stable_hash(inputs.first(first_), 0));
    const Run run{stable_hash(inputs.subspan(first_, size_), 0), outputs};
    if (runs_.size() > kMostRemembered) {
      runs_.clear();
      is_cleared_ = idle_at_.empty();  // spares a cheap model the cost of watching in vain
    }
    const Run earlier = runs_.try_emplace(others, run).first->second;
    if (earlier.own != run.own) judge(inputs, earlier.outputs != run.outputs);
  }

  /// `slopes` holds one or more rows of derivatives with respect to all the inputs.
  void see_slopes(std::span<const double> inputs, std::span<const double> slopes) {
    if (is_cleared_) return;
    bool own = false, any = false;
    for (size_t i = 0; i < slopes.size(); ++i) {
      const size_t input = i % inputs.size();
      any = any || std::abs(slopes[i]) > 0;
      own = own || (slopes[i] != 0 && input >= first_ && input < first_ + size_);
    }
    if (any) judge(inputs, own);
  }

 private:
  struct Run {
    std::int64_t own, outputs;  ///< hashes
  };
  void judge(std::span<const double> inputs, bool has_changed) {
    is_cleared_ = is_cleared_ || has_changed;
    if (idle_at_.size() < kLeastTrials) idle_at_.insert(stable_hash(inputs, 0));
  }

  size_t first_, size_;
  std::unordered_map<std::int64_t, Run> runs_;  ///< by a hash of the other inputs
  std::set<std::int64_t> idle_at_;
  bool is_cleared_ = false;
};

class WatchedModel final : public ForwardModel {
 public:
  WatchedModel(std::shared_ptr<ForwardModel> model, std::vector<Port> inputs)
      : model_(std::move(model)), ports_(std::move(inputs)), on_any_(0, total_size(ports_)) {
    size_t first = 0;
    for (const Port& port : ports_) {
      on_each_.emplace_back(first, port.size);
      first += port.size;
    }
  }

  ForwardTraits traits() const override { return model_->traits(); }
  Matrix recall(const Matrix& inputs) override { return model_->recall(inputs); }
  Archive* archive() override { return model_->archive(); }

  ForwardAnswer run(const Matrix& inputs, bool jacobians, Budget& budget) override {
    ForwardAnswer answer = model_->run(inputs, jacobians, budget);
    const std::lock_guard lock(mutex_);
    if (is_settled()) return answer;
    std::vector<bool> failed(inputs.cols());
    for (const auto& failure : answer.failures) failed[failure.first] = true;
    for (size_t col = 0; col < inputs.cols(); ++col) {
      if (failed[col]) continue;
      const Vector point = inputs.column(col);
      const std::int64_t outputs = stable_hash(answer.outputs.column(col), 0);
      const Vector slopes = jacobians ? answer.jacobians.column(col) : Vector();
      on_any_.see_run(point, outputs);
      for (Dependence& dependence : on_each_) {
        dependence.see_run(point, outputs);
        dependence.see_slopes(point, slopes);
      }
    }
    return answer;
  }

  Matrix pull_back(const Matrix& inputs, const Matrix& weights, Budget& budget) override {
    Matrix pulled = model_->pull_back(inputs, weights, budget);
    const std::lock_guard lock(mutex_);
    for (size_t col = 0; col < inputs.cols() && !is_settled(); ++col) {
      for (Dependence& dependence : on_each_) {
        dependence.see_slopes(inputs.column(col), pulled.column(col));
      }
    }
    return pulled;
  }

  std::vector<Warning> warnings() const override {
    std::vector<Warning> warnings = model_->warnings();
    const std::lock_guard lock(mutex_);
    std::vector<std::string> idle;
    for (size_t i = 0; i < ports_.size(); ++i) {
      if (on_any_.is_absent() || on_each_[i].is_absent()) idle.push_back(ports_[i].name);
    }
    if (idle.empty()) return warnings;
    const std::string names = fmt::format("'{}'", fmt::join(idle, "' or '"));
    warnings.push_back(
        {"simulator-ignores-input",
         on_any_.is_absent()
             ? fmt::format("The simulator gave the same outputs at every point: they never changed "
                           "with {}, so the data can tell nothing through it. Check that it reads "
                           "its inputs, and does not give an old result.",
                           names)
             : fmt::format("The simulator's outputs never changed with {} alone. Check that it "
                           "reads each input. If it prints few digits, small steps are lost: set "
                           "'precision'.",
                           names)});
    return warnings;
  }

 private:
  bool is_settled() const {
    return on_any_.is_cleared() && std::ranges::all_of(on_each_, &Dependence::is_cleared);
  }

  std::shared_ptr<ForwardModel> model_;
  std::vector<Port> ports_;
  mutable std::mutex mutex_;
  Dependence on_any_;
  std::vector<Dependence> on_each_;
};

}  // namespace

std::shared_ptr<ForwardModel> warn_of_unwired_inputs(std::shared_ptr<ForwardModel> model,
                                                     std::vector<Port> inputs) {
  return std::make_shared<WatchedModel>(std::move(model), std::move(inputs));
}

}  // namespace retrodict::impl
