#include "emulator/black_box.h"

#include "core/linalg.h"
#include "forward/simulator/simulator.h"
#include "forward/simulator/solver.h"

namespace retrodict::impl {

ForwardAnswer BlackBox::run(const Matrix& inputs, bool jacobians, Budget& /*budget*/) {
  constexpr double kStep = 1e-7;
  ForwardAnswer answer{Matrix(traits_.outputs, inputs.cols()),
                       Matrix(jacobians ? traits_.outputs * traits_.inputs : 0, inputs.cols())};
  for (size_t c = 0; c < inputs.cols(); ++c) {
    const Vector outputs = function_(inputs.column(c));
    answer.outputs.set_column(c, outputs);
    if (!all_finite(outputs)) answer.failures.emplace_back(c, "it crashed");
    for (size_t i = 0; jacobians && i < traits_.inputs; ++i) {
      Vector moved = inputs.column(c);
      moved[i] += kStep;
      const Vector slopes = (1 / kStep) * (function_(moved) - outputs);
      for (size_t o = 0; o < slopes.size(); ++o)
        answer.jacobians(o * traits_.inputs + i, c) = slopes[o];
    }
  }
  return answer;
}

Result black_box_result(const std::string& toml, const BlackBox::Function& function,
                        const RunOptions& options, bool has_jacobian) {
  Description description = parse_description(toml, "test.toml", ".");
  description.model_is_costly = true;
  description.make_model = [&](const SimulatorSetup& setup) {
    return with_store(
        std::make_shared<BlackBox>(function, ForwardTraits{.inputs = total_size(setup.inputs),
                                                           .outputs = total_size(setup.outputs),
                                                           .costly = true,
                                                           .has_jacobian = has_jacobian,
                                                           .precision_is_guess = true}),
        "", "");
  };
  return run_problem(description, options).result;
}

}  // namespace retrodict::impl
