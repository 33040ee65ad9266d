// The store in front of a model written in C++ or Python.

#include <fmt/core.h>

#include "forward/simulator/stored_model.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

class SuppliedWorker final : public Worker {
 public:
  explicit SuppliedWorker(ForwardModel& model) : model_(model) {}

  std::vector<Reply> answer(SolverTask task, std::span<const Vector> requests,
                            const Watch& watch) override {
    // The runs are counted by the caller: this budget only passes on the order to stop.
    Budget relay({.interrupted = [&] { return watch(), false; }});
    const Matrix columns = Matrix::from_columns({requests.begin(), requests.end()});
    const ForwardTraits sizes = model_.traits();
    ForwardAnswer answer;
    if (task == SolverTask::adjoint) {
      answer.outputs = model_.pull_back(columns.row_block(0, sizes.inputs),
                                        columns.row_block(sizes.inputs, sizes.outputs), relay);
    } else {
      answer = model_.run(columns, task == SolverTask::jacobian, relay);
      if (task == SolverTask::jacobian) answer.outputs.append_rows(answer.jacobians);
    }
    std::vector<Reply> replies(requests.size());
    for (size_t i = 0; i < replies.size(); ++i) replies[i].values = answer.outputs.column(i);
    for (const auto& [column, cause] : answer.failures) replies[column] = {.failure = cause};
    return replies;
  }

 private:
  ForwardModel& model_;
};

class SuppliedSolver final : public Solver {
 public:
  SuppliedSolver(std::shared_ptr<ForwardModel> model, std::string name, size_t batch,
                 size_t workers)
      : model_(std::move(model)), name_(std::move(name)), batch_(batch), workers_(workers) {}

  Identity identity() const override {
    const ForwardTraits sizes = model_->traits();
    return {{"its identity: " + json_string(name_),
             fmt::format("its sizes: {} to {}", sizes.inputs, sizes.outputs)}};
  }
  Abilities open() override { return {model_->traits(), batch_, workers_}; }
  std::unique_ptr<Worker> hire(size_t) override {
    return std::make_unique<SuppliedWorker>(*model_);
  }

 private:
  std::shared_ptr<ForwardModel> model_;
  std::string name_;
  size_t batch_, workers_;
};

}  // namespace

std::shared_ptr<ForwardModel> with_store(std::shared_ptr<ForwardModel> model,
                                         const std::filesystem::path& results,
                                         const std::string& identity, size_t batch,
                                         size_t workers) {
  return make_stored_model(
      std::make_unique<SuppliedSolver>(std::move(model), identity, batch, workers), {results});
}

}  // namespace retrodict::impl
