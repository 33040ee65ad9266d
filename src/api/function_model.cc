#include "api/function_model.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/parallel.h"
#include "forward/simulator/unwired_inputs.h"

namespace retrodict::impl {
namespace {

/// Nothing is known of a function's cost but what its author says; this much repays a thread.
constexpr double kCheapNanoseconds = 5e3;
constexpr double kCostlyNanoseconds = 1e8;

bool is_stopping(const Budget& budget) {
  try {
    budget.require(0);
    return false;
  } catch (...) {  // it is thrown again once the function has given up
    return true;
  }
}

class FunctionModel : public ForwardModel {
 public:
  FunctionModel(Simulator simulator, const SimulatorSetup& setup)
      : simulator_(std::move(simulator)) {
    for (const Port& port : setup.inputs) {
      input_ports_.push_back({port.name, port.size, port.scalar});
      traits_.inputs += port.size;
    }
    for (const Port& port : setup.outputs) traits_.outputs += port.size;
    traits_.costly = simulator_.costly || !simulator_.identity.empty();
    traits_.has_jacobian =
        simulator_.batch ? simulator_.batch_has_jacobians : bool(simulator_.jacobian);
    traits_.precision = simulator_.precision;
    traits_.precision_is_guess = traits_.costly && simulator_.precision == Simulator().precision;
    traits_.nanoseconds = traits_.costly ? kCostlyNanoseconds : kCheapNanoseconds;
  }

  ForwardTraits traits() const override { return traits_; }

  ForwardAnswer run(const Matrix& inputs, bool jacobians, Budget& budget) override {
    ForwardAnswer answer{.outputs = Matrix(traits_.outputs, inputs.cols(), kNaN)};
    if (inputs.cols() == 0) return answer;
    if (jacobians) answer.jacobians = Matrix(traits_.outputs * traits_.inputs, inputs.cols());
    std::vector<std::string> causes(inputs.cols());
    std::unique_lock one_at_a_time(mutex_, std::defer_lock);
    if (!simulator_.thread_safe) one_at_a_time.lock();
    try {
      if (simulator_.batch) {
        run_batch(inputs, answer, causes, budget);
      } else {
        run_points(inputs, answer, causes, budget);
      }
    } catch (const Interruption&) {
      budget.require(0);  // names the true reason, where the budget has one
      throw Stopped(Stopped::Reason::interrupt);
    }
    list_failures(answer, causes);
    return answer;
  }

 private:
  void run_batch(const Matrix& inputs, ForwardAnswer& answer, std::vector<std::string>& causes,
                 const Budget& budget) const {
    const auto fail = [&](size_t point, std::string cause) {
      causes.at(point) = in_words(std::move(cause));
    };
    try {
      simulator_.batch({.size = inputs.cols(),
                        .input_ports = input_ports_,
                        .inputs = inputs.values(),
                        .outputs = answer.outputs.values(),
                        .jacobians = answer.jacobians.values(),
                        .fail = fail,
                        .stopping = [&] { return is_stopping(budget); }});
    } catch (const EvaluationFailure& failure) {
      std::ranges::fill(causes, in_words(failure.what()));
    }
  }

  void run_points(const Matrix& inputs, ForwardAnswer& answer, std::vector<std::string>& causes,
                  Budget& budget) const {
    std::atomic<size_t> finished = 0;
    const auto run_range = [&](size_t first, size_t last) {
      Vector point(inputs.rows()), outputs(answer.outputs.rows()),
          jacobian(answer.jacobians.rows());
      for (size_t j = first; j < last; ++j, ++finished) {
        budget.require(0);
        for (size_t i = 0; i < point.size(); ++i) point[i] = inputs(i, j);
        std::ranges::fill(outputs, kNaN);
        std::ranges::fill(jacobian, 0);
        try {
          simulator_.function(point, outputs);
          if (!jacobian.empty()) simulator_.jacobian(point, jacobian);
        } catch (const EvaluationFailure& failure) {
          causes[j] = in_words(failure.what());
        }
        answer.outputs.set_column(j, outputs);
        if (!jacobian.empty()) answer.jacobians.set_column(j, jacobian);
      }
    };
    try {
      if (simulator_.thread_safe) {
        parallel_ranges(inputs.cols(), traits_.nanoseconds, run_range);
      } else {
        run_range(0, inputs.cols());
      }
    } catch (...) {
      budget.record({.model = finished});
      throw;
    }
  }

  static std::string in_words(std::string cause) {
    return cause.empty() ? "the function failed" : std::move(cause);
  }

  static void list_failures(ForwardAnswer& answer, std::vector<std::string>& causes) {
    Matrix& outputs = answer.outputs;
    for (size_t j = 0; j < outputs.cols(); ++j) {
      // One NaN may stand for an output that no datum needs.
      size_t unknown = 0;
      while (unknown < outputs.rows() && std::isnan(outputs(unknown, j))) ++unknown;
      if (unknown == outputs.rows() && causes[j].empty()) causes[j] = "the function gave NaN";
      if (causes[j].empty()) continue;
      for (size_t i = 0; i < outputs.rows(); ++i) outputs(i, j) = kNaN;
      answer.failures.emplace_back(j, std::move(causes[j]));
    }
  }

  Simulator simulator_;
  std::vector<retrodict::Port> input_ports_;
  ForwardTraits traits_;
  std::mutex mutex_;
};

}  // namespace

std::shared_ptr<ForwardModel> make_function_model(const Simulator& simulator,
                                                  const SimulatorSetup& setup) {
  auto model = std::make_shared<FunctionModel>(simulator, setup);
  if (!model->traits().costly) return warn_of_unwired_inputs(std::move(model), setup.inputs);
  // With no identity, nothing would show that a stored answer is this function's.
  const std::filesystem::path folder = simulator.identity.empty() ? "" : setup.results;
  const size_t batch = simulator.batch ? std::max<size_t>(simulator.batch_size, 1) : 1;
  const size_t workers = simulator.workers > 0 ? simulator.workers : setup.workers;
  return warn_of_unwired_inputs(with_store(std::move(model), folder, simulator.identity, batch,
                                           simulator.thread_safe ? workers : 1),
                                setup.inputs);
}

}  // namespace retrodict::impl
