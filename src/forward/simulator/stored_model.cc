#include "forward/simulator/stored_model.h"

#include <atomic>

#include "core/linalg.h"
#include "forward/simulator/store.h"
#include "forward/simulator/worker_pool.h"

namespace retrodict::impl {
namespace {

std::vector<Vector> requests_from(const Matrix& columns) {
  std::vector<Vector> requests(columns.cols());
  for (size_t i = 0; i < requests.size(); ++i) requests[i] = columns.column(i);
  return requests;
}

/// Rows `first` … of each reply as a column, NaN where the run failed.
Matrix gather_replies(const std::vector<std::optional<Reply>>& replies, size_t first, size_t rows) {
  Matrix matrix(rows, replies.size(), kNaN);
  for (size_t col = 0; col < replies.size(); ++col) {
    if (!replies[col] || replies[col]->values.size() < first + rows) continue;
    for (size_t row = 0; row < rows; ++row) matrix(row, col) = replies[col]->values[first + row];
  }
  return matrix;
}

class StoredModel final : public ForwardModel {
 public:
  StoredModel(std::unique_ptr<Solver> solver, StoreRules rules)
      : solver_(std::move(solver)), rules_(std::move(rules)) {}

  ForwardTraits traits() const override {
    const std::lock_guard lock(opening_);
    if (!abilities_) abilities_ = solver_->open();
    return abilities_->traits;
  }

  ForwardAnswer run(const Matrix& inputs, bool jacobians, Budget& budget) override {
    const ForwardTraits sizes = traits();
    const Outcome outcome = resolve(jacobians ? Task::jacobian : Task::values, inputs, budget);
    ForwardAnswer answer{.outputs = gather_replies(outcome.replies, 0, sizes.outputs),
                         .reused = outcome.reused};
    if (jacobians) {
      answer.jacobians =
          gather_replies(outcome.replies, sizes.outputs, sizes.outputs * sizes.inputs);
    }
    for (size_t col = 0; col < inputs.cols(); ++col) {
      const Reply& reply = *outcome.replies[col];
      if (reply.failed()) answer.failures.emplace_back(col, reply.failure);
    }
    return answer;
  }

  Matrix pull_back(const Matrix& inputs, const Matrix& weights, Budget& budget) override {
    Matrix requests = inputs;
    requests.append_rows(weights);
    return gather_replies(resolve(Task::adjoint, requests, budget).replies, 0, inputs.rows());
  }

  Matrix recall(const Matrix& inputs) override {
    if (!traits().costly) return ForwardModel::recall(inputs);
    return gather_replies(look_up(Task::values, requests_from(inputs)), 0, traits().outputs);
  }

  Archive* archive() override { return &store(); }

  std::vector<Warning> warnings() const override {
    const std::lock_guard lock(opening_);
    return store_ ? store_->warnings() : std::vector<Warning>{};
  }

 private:
  struct Outcome {
    std::vector<std::optional<Reply>> replies;
    size_t reused = 0;
  };

  Store& store() {
    const std::lock_guard lock(opening_);
    if (!store_) {
      Identity identity = solver_->identity();
      append(identity.facts, rules_.more.facts);
      append(identity.files, rules_.more.files);
      for (const std::string& name : rules_.ignored_files) std::erase(identity.files, name);
      store_.emplace(rules_.results, std::move(identity));
    }
    return *store_;
  }

  WorkerPool& pool() {
    const bool proven = store().was_proven();
    const std::lock_guard lock(opening_);
    if (!pool_) pool_.emplace(*solver_, *abilities_, proven);
    return *pool_;
  }

  /// An old failure stands unless a longer time-out or the user asks for another try. Nor does it
  /// if nothing ever worked: that was the fault of the surroundings, which may have been mended.
  std::optional<Reply> if_valid(std::optional<Store::Found> found) {
    if (!found) return std::nullopt;
    const Reply& reply = found->reply;
    const bool was_hurried = reply.timed_out_after > 0 && reply.timed_out_after < rules_.timeout;
    const bool retry = was_hurried || rules_.retry_failed || !store_->was_proven();
    if (reply.failed() && found->is_old && retry) return std::nullopt;
    return std::move(found->reply);
  }

  std::vector<std::optional<Reply>> look_up(Task task, const std::vector<Vector>& requests) {
    std::vector<std::optional<Reply>> replies;
    for (auto& found : store().find(task, requests)) replies.push_back(if_valid(std::move(found)));
    if (task != Task::values || !traits().has_jacobian) return replies;
    for (size_t i = 0; i < requests.size(); ++i) {
      if (replies[i]) continue;
      auto found = store_->find(Task::jacobian, {&requests[i], 1})[0];  // it starts with the values
      if (found && !found->reply.failed()) replies[i] = std::move(found->reply);
    }
    return replies;
  }

  Outcome resolve(Task task, const Matrix& columns, Budget& budget) {
    traits();
    const std::vector<Vector> requests = requests_from(columns);
    Outcome outcome{look_up(task, requests)};
    Indices missing;
    for (size_t i = 0; i < requests.size(); ++i) {
      if (outcome.replies[i]) {
        ++outcome.reused;
      } else if (all_finite(requests[i])) {
        missing.push_back(i);
      } else {
        outcome.replies[i] = Reply{.failure = "an input of the simulator is NaN or infinite"};
      }
    }
    if (missing.empty()) return outcome;

    const std::vector<Vector> wanted = pick(requests, missing);
    std::atomic<size_t> finished = 0, failed = 0;
    const WorkerPool::Delivery deliver = [&](size_t first, std::vector<Reply> replies) {
      store_->commit(task, std::span(wanted).subspan(first, replies.size()), replies);
      finished += replies.size();
      for (Reply& reply : replies) {
        if (reply.failed()) ++failed;
        outcome.replies[missing[first++]] = std::move(reply);
      }
    };
    try {
      pool().run(task, wanted, deliver, [&] { budget.require(0); });
    } catch (const Stopped&) {
      if (task != Task::adjoint) {
        budget.record({finished, task == Task::jacobian ? finished.load() : 0, failed, 0});
      }
      throw;
    }
    return outcome;
  }

  std::unique_ptr<Solver> solver_;
  StoreRules rules_;
  mutable std::mutex opening_;
  mutable std::optional<Abilities> abilities_;
  std::optional<Store> store_;
  std::optional<WorkerPool> pool_;
};

}  // namespace

std::shared_ptr<ForwardModel> make_stored_model(std::unique_ptr<Solver> solver, StoreRules rules) {
  return std::make_shared<StoredModel>(std::move(solver), std::move(rules));
}

}  // namespace retrodict::impl
