#include "forward/simulator/stored_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/linalg.h"
#include "forward/simulator/finite_differences.h"
#include "forward/simulator/launcher.h"
#include "forward/simulator/open_files.h"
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

bool lacks_jacobian(const Reply& reply, size_t outputs) {
  return !reply.failed() && std::ranges::all_of(std::span(reply.values).subspan(outputs),
                                                [](double slope) { return std::isnan(slope); });
}

class StoredModel final : public ForwardModel {
 public:
  StoredModel(std::unique_ptr<Solver> solver, StoreRules rules)
      : solver_(std::move(solver)), rules_(std::move(rules)) {}

  /// A run that ends in an error has not asked for the warnings.
  ~StoredModel() override {
    try {
      finish();
    } catch (...) {  // NOLINT(bugprone-empty-catch): what was in doubt has been withdrawn
    }
  }
  StoredModel(const StoredModel&) = delete;
  StoredModel& operator=(const StoredModel&) = delete;

  ForwardTraits traits() const override {
    const std::lock_guard lock(opening_);
    if (!abilities_) abilities_ = solver_->open();
    return abilities_->traits;
  }

  ForwardAnswer run(const Matrix& inputs, bool jacobians, Budget& budget) override {
    const ForwardTraits sizes = traits();
    const Outcome outcome =
        resolve(jacobians ? SolverTask::jacobian : SolverTask::values, inputs, budget);
    ForwardAnswer answer{.outputs = gather_replies(outcome.replies, 0, sizes.outputs),
                         .reused = outcome.reused};
    Indices lacking;
    for (size_t col = 0; col < inputs.cols(); ++col) {
      const Reply& reply = *outcome.replies[col];
      if (reply.failed()) answer.failures.emplace_back(col, reply.failure);
      if (!jacobians || !lacks_jacobian(reply, sizes.outputs)) continue;
      lacking.push_back(col);
      note_failed_derivative(reply.log);
    }
    if (!jacobians) return answer;
    answer.jacobians = gather_replies(outcome.replies, sizes.outputs, sizes.outputs * sizes.inputs);
    try {
      const std::vector<Matrix> slopes = differences(inputs, lacking, inputs.cols(), budget);
      for (size_t k = 0; k < lacking.size(); ++k) {
        answer.jacobians.set_column(lacking[k], slopes[k].values());
      }
    } catch (const Stopped&) {
      budget.record({.model = inputs.cols() - outcome.reused, .reused = outcome.reused});
      throw;
    }
    return answer;
  }

  Matrix pull_back(const Matrix& inputs, const Matrix& weights, Budget& budget) override {
    Matrix requests = inputs;
    requests.append_rows(weights);
    const Outcome outcome = resolve(SolverTask::adjoint, requests, budget);
    Matrix pulled = gather_replies(outcome.replies, 0, inputs.rows());
    Indices lacking;
    for (size_t col = 0; col < inputs.cols(); ++col) {
      const Reply& reply = *outcome.replies[col];
      if (!reply.failed() || !all_finite(requests.column(col))) continue;
      lacking.push_back(col);
      note_failed_derivative(reply.failure);
    }
    const std::vector<Matrix> slopes = differences(inputs, lacking, 0, budget);
    for (size_t k = 0; k < lacking.size(); ++k) {
      pulled.set_column(lacking[k], transpose(slopes[k]) * weights.column(lacking[k]));
    }
    return pulled;
  }

  Matrix recall(const Matrix& inputs) override {
    if (!traits().costly) return ForwardModel::recall(inputs);
    return gather_replies(look_up(SolverTask::values, requests_from(inputs)), 0, traits().outputs);
  }

  Archive* archive() override { return &store(); }

  std::vector<Warning> warnings() const override {
    finish();
    const std::lock_guard lock(opening_);
    std::vector<Warning> warnings = store_ ? store_->warnings() : std::vector<Warning>{};
    if (derivative_failure_) {
      warnings.push_back(
          {"simulator-derivatives-failed",
           fmt::format("The simulator's derivatives failed at some points where its outputs did "
                       "not{}{}. Finite differences stood in, at the cost of more runs; "
                       "derivatives = false uses them throughout.",
                       derivative_failure_->empty() ? "" : ": ", *derivative_failure_)});
    }
    if (pool_ && workers_ < abilities_->workers) {
      warnings.push_back(
          {"open-file-limit",
           fmt::format("The limit on open files allowed only {} of the {} workers. To use them "
                       "all, have the hard limit (ulimit -Hn) raised.",
                       workers_, abilities_->workers)});
    }
    // Ranks that have a results folder show by it whether they repeat each other: see StoreFile.
    if (const auto launcher = rules_.results.empty() ? unjoined_launcher() : std::nullopt) {
      warnings.push_back(
          {"ranks-run-alone",
           fmt::format("This is one of {} ranks from {}, and it made all its runs alone. Unless "
                       "each rank has a problem of its own, start one process.",
                       launcher->ranks, launcher->name)});
    }
    return warnings;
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
    if (!pool_) {
      Abilities allowed = *abilities_;
      workers_ = workers_within_file_limit(allowed.workers, allowed.files_per_worker);
      allowed.workers = workers_;
      pool_.emplace(*solver_, allowed, proven);
    }
    return *pool_;
  }

  /// Throws if the workers' answers turn out to have been crossed.
  void finish() const {
    const std::lock_guard lock(opening_);
    try {
      if (pool_) pool_->finish();
    } catch (const CrossedAnswers&) {
      store_->withdraw();
      throw;
    }
  }

  void note_failed_derivative(const std::string& cause) {
    const std::lock_guard lock(opening_);
    if (!derivative_failure_ || derivative_failure_->empty()) derivative_failure_ = cause;
  }

  /// The Jacobians at some columns, whose own runs are in the store. The caller has yet to record
  /// `unrecorded` runs.
  std::vector<Matrix> differences(const Matrix& inputs, const Indices& columns, size_t unrecorded,
                                  Budget& budget) {
    if (columns.empty()) return {};
    return difference_jacobians(inputs.columns(columns), traits().precision,
                                [&](const Matrix& all) {
                                  const size_t steps = all.cols() - columns.size();
                                  budget.require(unrecorded + steps);
                                  const Outcome outcome = resolve(SolverTask::values, all, budget);
                                  const size_t fresh = std::min(all.cols() - outcome.reused, steps);
                                  budget.record({.model = fresh, .reused = steps - fresh});
                                  return gather_replies(outcome.replies, 0, traits().outputs);
                                });
  }

  /// An old failure stands unless a longer time-out or the user asks for another try. Nor does it
  /// if nothing ever worked: that was the fault of the surroundings, which may have been mended.
  std::optional<Reply> if_valid(std::optional<Store::Found> found) {
    if (!found) return std::nullopt;
    const Reply& reply = found->reply;
    const bool was_hurried = reply.timed_out_after > 0 && reply.timed_out_after < rules_.timeout;
    const bool retry = was_hurried || rules_.retry_failed || !store_->was_proven() ||
                       solver_->is_transient(reply.failure);
    if (reply.failed() && found->is_old && retry) return std::nullopt;
    return std::move(found->reply);
  }

  std::vector<std::optional<Reply>> look_up(SolverTask task, const std::vector<Vector>& requests) {
    std::vector<std::optional<Reply>> replies;
    for (auto& found : store().find(task, requests)) replies.push_back(if_valid(std::move(found)));
    if (task != SolverTask::values || !traits().has_jacobian) return replies;
    for (size_t i = 0; i < requests.size(); ++i) {
      if (replies[i]) continue;
      auto found =
          store_->find(SolverTask::jacobian, {&requests[i], 1})[0];  // it starts with the values
      if (found && !found->reply.failed()) replies[i] = std::move(found->reply);
    }
    return replies;
  }

  Outcome resolve(SolverTask task, const Matrix& columns, Budget& budget) {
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
    } catch (const CrossedAnswers&) {
      store_->withdraw();
      throw;
    } catch (const Stopped&) {
      if (task != SolverTask::adjoint) {
        budget.record({finished, task == SolverTask::jacobian ? finished.load() : 0, failed, 0});
      }
      throw;
    }
    return outcome;
  }

  std::unique_ptr<Solver> solver_;
  StoreRules rules_;
  mutable std::mutex opening_;
  mutable std::optional<Abilities> abilities_;
  mutable std::optional<Store> store_;
  mutable std::optional<WorkerPool> pool_;
  size_t workers_ = 0;
  std::optional<std::string> derivative_failure_;  ///< its cause, where that is known
};

}  // namespace

std::shared_ptr<ForwardModel> make_stored_model(std::unique_ptr<Solver> solver, StoreRules rules) {
  return std::make_shared<StoredModel>(std::move(solver), std::move(rules));
}

}  // namespace retrodict::impl
