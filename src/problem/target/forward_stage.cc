#include "problem/target/forward_stage.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "formula/derivatives.h"

namespace retrodict::impl {
namespace {

std::vector<char> finite_columns(const Matrix& matrix) {
  std::vector<char> finite(matrix.cols(), 1);
  for (size_t r = 0; r < matrix.rows(); ++r) {
    for (size_t c = 0; c < matrix.cols(); ++c) finite[c] &= std::isfinite(matrix(r, c)) ? 1 : 0;
  }
  return finite;
}

}  // namespace

Matrix repeat_columns(const Matrix& points, size_t copies) {
  Indices each(points.cols() * copies);
  for (size_t i = 0; i < each.size(); ++i) each[i] = i / copies;
  return points.columns(each);
}

Matrix at_places(Matrix live, const Indices& places, size_t rows, size_t count) {
  if (places.size() == count) return live;
  Matrix all(rows, count, kNaN);
  for (size_t r = 0; r < rows; ++r) {
    for (size_t k = 0; k < places.size(); ++k) all(r, places[k]) = live(r, k);
  }
  return all;
}

Matrix unit_directions(size_t dimension, size_t count) {
  Matrix directions(dimension, dimension * count);
  for (size_t i = 0; i < directions.cols(); ++i) directions(i % dimension, i) = 1;
  return directions;
}

ForwardStage::ForwardStage(const Model& model, const Parameterisation& parameterisation,
                           std::shared_ptr<ForwardModel> forward)
    : part_(*model.forward),
      forward_(std::move(forward)),
      budget_(*model.budget),
      measured_(model.build->inputs->output_precision),
      parameters_(model.graph(),
                  [&] {
                    return Tape({parameterisation.point},
                                {parameterisation.parameters, parameterisation.log_prior});
                  }),
      inputs_(model.graph(),
              [&] {
                return Tape(
                    {parameterisation.point},
                    substitute({part_.inputs}, model.parameters_from(parameterisation.point)));
              }),
      input_slopes_(model.graph(),
                    [&] {
                      const Node along = model.graph().input(parameterisation.point.size());
                      return Tape({parameterisation.point, along},
                                  push_forward(parameterisation.at_point({part_.inputs}),
                                               {parameterisation.point}, {along}));
                    }),
      input_pull_back_(model.graph(), [&] {
        const Node weights = model.graph().input(part_.inputs.size());
        return Tape({parameterisation.point, weights},
                    impl::pull_back(parameterisation.at_point({part_.inputs}), {weights},
                                    {parameterisation.point}));
      }) {
  const Node inputs = parameterisation.at_point({part_.inputs})[0];
  size_t coordinate = 0;
  for (const Node block : parameterisation.blocks) {
    const bool moves = depends_on(inputs, {block});
    for (size_t i = 0; i < block.size(); ++i, ++coordinate) {
      if (moves) moving_.push_back(coordinate);
    }
  }
}

const ForwardTraits& ForwardStage::traits() const {
  std::call_once(asked_, [&] { traits_ = forward_->traits(); });
  return traits_;
}

bool ForwardStage::differences(Need need) const {
  return need != Need::values && !traits().has_jacobian &&
         !(need == Need::gradient && traits().has_adjoint);
}

size_t ForwardStage::runs_per_point(Need need) const {
  return 1 + (differences(need) ? moving_.size() : 0);
}

Matrix ForwardStage::inputs(const Matrix& parameters) const {
  return std::move(inputs_({&parameters})[0]);
}

double ForwardStage::precision(const Vector& point, const Vector& scale) const {
  constexpr size_t kLeastRunsLeft = 100;  // with fewer, the probe could pass the limit
  if (!traits().precision_is_guess) return traits().precision;
  return measured_.get(traits().precision, [&] {
    if (budget_.remaining() < kLeastRunsLeft) return Matrix();
    Matrix line = Matrix::repeat(point, OutputPrecision::kPoints);
    for (const size_t j : moving_) {
      for (size_t k = 0; k < line.cols(); ++k)
        line(j, k) += k * OutputPrecision::kSpacing * scale[j];
    }
    const Matrix at = inputs(parameters_({&line})[0]);
    return all_finite(at.values()) ? run_distinct(at, false).outputs : Matrix();
  });
}

ForwardAnswer ForwardStage::run_distinct(const Matrix& inputs, bool jacobians) const {
  Indices distinct;
  Indices source(inputs.cols());
  std::map<Vector, size_t> seen;
  for (size_t c = 0; traits().costly && c < inputs.cols(); ++c) {
    const auto [at, is_new] = seen.emplace(inputs.column(c), distinct.size());
    if (is_new) distinct.push_back(c);
    source[c] = at->second;
  }
  const bool repeats = traits().costly && distinct.size() < inputs.cols();
  ForwardAnswer answer =
      forward_->run(repeats ? inputs.columns(distinct) : inputs, jacobians, budget_);
  const size_t fresh = answer.outputs.cols() - answer.reused;
  budget_.record({.model = fresh, .gradient = jacobians ? fresh : 0, .reused = answer.reused});
  if (!repeats) return answer;
  ForwardAnswer all{answer.outputs.columns(source),
                    jacobians ? answer.jacobians.columns(source) : Matrix()};
  const std::map<size_t, std::string> causes(answer.failures.begin(), answer.failures.end());
  for (size_t c = 0; c < source.size(); ++c) {
    if (causes.contains(source[c])) all.failures.emplace_back(c, causes.at(source[c]));
  }
  return all;
}

ForwardStage::Answer ForwardStage::run(const Matrix& points, Need need, const Vector& scale) const {
  std::vector<Matrix> first = parameters_({&points});
  first[0] = std::move(inputs_({&first[0]})[0]);
  Answer answer{.log_prior = std::move(first[1].values())};
  const std::vector<char> finite = finite_columns(first[0]);
  for (size_t p = 0; p < points.cols(); ++p) {
    if (finite[p] && std::isfinite(answer.log_prior[p])) answer.live.push_back(p);
  }
  const size_t count = answer.live.size();
  if (count == 0) return answer;
  answer.points = points.columns(answer.live);
  answer.inputs = count == points.cols() ? std::move(first[0]) : first[0].columns(answer.live);

  const bool by_differences = differences(need);
  Matrix batch = answer.inputs;
  Vector steps;
  if (by_differences && !moving_.empty()) {
    const double step = std::sqrt(precision(answer.points.column(0), scale));
    Matrix nudged = repeat_columns(answer.points, moving_.size());
    for (size_t c = 0; c < nudged.cols(); ++c) {
      const size_t j = moving_[c % moving_.size()];
      const double before = nudged(j, c);
      nudged(j, c) += step * std::max(std::abs(before), 0.1 * scale[j]);
      steps.push_back(nudged(j, c) - before);
    }
    nudged = std::move(parameters_({&nudged})[0]);
    Matrix inputs = std::move(inputs_({&nudged})[0]);
    const std::vector<char> usable = finite_columns(inputs);
    for (size_t c = 0; c < inputs.cols(); ++c) {
      if (usable[c]) continue;
      inputs.set_column(c, answer.inputs.column(c / moving_.size()));
      steps[c] = kNaN;
    }
    batch.append_columns(inputs);
  }
  const bool jacobians =
      need != Need::values && !by_differences && !(need == Need::gradient && traits().has_adjoint);
  ForwardAnswer ran = run_distinct(batch, jacobians);
  for (auto& [column, cause] : ran.failures) {
    if (column < count) answer.failures.emplace_back(answer.live[column], std::move(cause));
  }
  answer.jacobians = std::move(ran.jacobians);
  if (by_differences) answer.differences = Matrix(ran.outputs.rows(), count * points.rows());
  for (size_t c = 0; c < steps.size(); ++c) {
    const size_t p = c / moving_.size();
    for (size_t o = 0; o < ran.outputs.rows(); ++o) {
      answer.differences(o, p * points.rows() + moving_[c % moving_.size()]) =
          (ran.outputs(o, count + c) - ran.outputs(o, p)) / steps[c];
    }
  }
  answer.outputs = steps.empty() ? std::move(ran.outputs) : ran.outputs.columns(0, count);
  return answer;
}

Matrix ForwardStage::pull_back(const Answer& answer, const Matrix& weights) const {
  const size_t count = answer.live.size();
  const size_t dimension = answer.points.rows();
  if (!answer.differences.empty()) {
    Matrix result(dimension, count);
    for (size_t o = 0; o < weights.rows(); ++o) {
      for (size_t c = 0; c < count * dimension; ++c) {
        const double weight = weights(o, c / dimension);
        if (weight != 0) result(c % dimension, c / dimension) += weight * answer.differences(o, c);
      }
    }
    return result;
  }
  const size_t inputs = answer.inputs.rows();
  Matrix on_inputs(inputs, count);
  if (answer.jacobians.empty()) {
    const std::vector<char> finite = finite_columns(weights);
    const std::vector<char> ran = finite_columns(answer.outputs);
    Indices usable;
    for (size_t p = 0; p < count; ++p) {
      if (finite[p] && ran[p]) usable.push_back(p);
    }
    if (usable.empty()) return {dimension, count, kNaN};
    on_inputs = Matrix(inputs, count, kNaN);
    const Matrix pulled =
        forward_->pull_back(answer.inputs.columns(usable), weights.columns(usable), budget_);
    for (size_t k = 0; k < usable.size(); ++k) on_inputs.set_column(usable[k], pulled.column(k));
    budget_.record({.gradient = usable.size()});
  }
  for (size_t row = 0; row < answer.jacobians.rows(); ++row) {
    const double* weight = weights.row(row / inputs).data();
    double* sum = on_inputs.row(row % inputs).data();
    for (size_t p = 0; p < count; ++p) sum[p] += weight[p] * answer.jacobians(row, p);
  }
  return std::move(input_pull_back_({&answer.points, &on_inputs})[0]);
}

Matrix ForwardStage::slopes(const Answer& answer) const {
  if (!answer.differences.empty()) return answer.differences;
  const size_t count = answer.live.size();
  const size_t dimension = answer.points.rows();
  const Matrix points = repeat_columns(answer.points, dimension);
  const Matrix directions = unit_directions(dimension, count);
  const Matrix moves = std::move(input_slopes_({&points, &directions})[0]);
  Matrix result(answer.outputs.rows(), count * dimension);
  for (size_t p = 0; p < count; ++p) {
    const Matrix jacobian(answer.outputs.rows(), answer.inputs.rows(), answer.jacobians.column(p));
    result.set_columns(p * dimension, jacobian * moves.columns(p * dimension, dimension));
  }
  return result;
}

}  // namespace retrodict::impl
