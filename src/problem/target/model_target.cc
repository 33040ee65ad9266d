#include "problem/target/model_target.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "formula/derivatives.h"
#include "problem/petab/import.h"
#include "problem/target/information.h"

namespace retrodict::impl {
namespace {

constexpr double kPartNanoseconds = 5e7;
constexpr double kPartDoubles = 1 << 20;

/// `whole` is to have `count` points.
void set_columns(Matrix& whole, size_t first, size_t count, const Matrix& part) {
  if (part.empty()) return;
  if (whole.empty()) whole = Matrix(part.rows(), count);
  whole.set_columns(first, part);
}

void append_evaluation(Evaluation& whole, size_t count, const Evaluation& part) {
  set_columns(whole.gradient, whole.log_prior.size(), count, part.gradient);
  set_columns(whole.residuals, whole.log_prior.size(), count, part.residuals);
  append(whole.log_likelihood, part.log_likelihood);
  append(whole.log_prior, part.log_prior);
}

/// Enough points to share among threads, unless each is so slow that one a thread must do.
size_t least_part(bool slow, size_t workers) {
  constexpr size_t kUsualLeast = 16;
  return slow ? std::min(workers, kUsualLeast) : kUsualLeast;
}

/// Runs a tape of two or four inputs in parts, between which the budget may stop it.
std::vector<Matrix> run_in_parts(const Tape& tape, const std::vector<Matrix>& inputs,
                                 size_t workers, const Budget& budget) {
  const auto run = [&](const std::vector<Matrix>& x) {
    return x.size() == 2 ? tape({x.data(), &x[1]}) : tape({x.data(), &x[1], &x[2], &x[3]});
  };
  const double by_time = kPartNanoseconds / (1 + tape.nanoseconds());
  const size_t most = std::max(least_part(by_time < 1, workers), static_cast<size_t>(by_time));
  const size_t count = inputs[0].cols();
  if (count <= most) return run(inputs);
  std::vector<Matrix> outputs, part(inputs.size());
  for (size_t first = 0; first < count; first += most) {
    budget.require(0);
    for (size_t k = 0; k < part.size(); ++k)
      part[k] = inputs[k].columns(first, std::min(most, count - first));
    const std::vector<Matrix> found = run(part);
    outputs.resize(found.size());
    for (size_t k = 0; k < found.size(); ++k) set_columns(outputs[k], first, count, found[k]);
  }
  return outputs;
}

void zero_where_not_finite(Matrix& matrix) {
  for (double& entry : matrix.values()) entry = std::isfinite(entry) ? entry : 0;
}

}  // namespace

ModelTarget::ModelTarget(std::shared_ptr<const Model> model, ParameterisationChoice choice,
                         std::shared_ptr<FailureLog> log)
    : model_(std::move(model)),
      choice_(std::move(choice)),
      log_(std::move(log)),
      budget_(*model_->budget),
      parameterisation_(*model_, choice_),
      slopes_(model_->graph(), [this] { return compile_slopes(); }),
      prior_(model_->graph(),
             [this] { return Tape({parameterisation_.point}, {parameterisation_.log_prior}); }),
      base_prior_(model_->graph(),
                  [this, unpenalised = parameterisation_.log_prior] {
                    return Tape({parameterisation_.point}, {unpenalised});
                  }),
      from_normal_(model_->graph(),
                   [this] {
                     return Tape({parameterisation_.point},
                                 {parameterisation_.from_normal(parameterisation_.point)});
                   }),
      to_normal_(
          model_->graph(),
          [this] { return Tape({parameterisation_.point}, {parameterisation_.to_normal()}); }),
      to_parameters_(model_->graph(),
                     [this] {
                       return Tape({parameterisation_.point},
                                   {parameterisation_.parameters, parameterisation_.log_jacobian});
                     }),
      from_parameters_(model_->graph(), [this] {
        return Tape({parameterisation_.point},
                    parameterisation_.from_parameters(parameterisation_.point));
      }) {
  if (model_->penalty && choice_.variant.with_prior) {
    parameterisation_.log_prior =
        parameterisation_.log_prior - parameterisation_.at_point({model_->penalty})[0];
  }
  if (!choice_.with_jacobian && choice_.variant.with_prior) {
    parameterisation_.log_prior =
        parameterisation_.log_prior + parameterisation_.at_point({petab_scale_term(*model_)})[0];
  }
  if (model_->forward)
    forward_.emplace(*model_, parameterisation_,
                     choice_.forward ? choice_.forward : model_->forward->model);
  for (size_t kind = 0; kind < 4; ++kind) {
    posterior_.emplace_back(model_->graph(),
                            [this, kind] { return compile_posterior(kind % 2 == 1, kind >= 2); });
  }
}

Tape ModelTarget::compile_posterior(bool with_gradient, bool with_residuals) const {
  std::vector<Node> inputs{parameterisation_.point};
  std::vector<Node> outputs{parameterisation_.at_point({model_->log_likelihood})[0],
                            parameterisation_.log_prior};
  if (forward_) inputs.push_back(model_->forward->outputs);
  if (with_gradient) {
    std::vector<Node> sources = parameterisation_.blocks.empty()
                                    ? std::vector{parameterisation_.point}
                                    : parameterisation_.blocks;
    if (forward_) sources.push_back(inputs[1]);
    const std::vector<Node> parts = gradient(outputs[0] + outputs[1], sources);
    outputs.push_back(concatenate({parts.begin(), parts.end() - (forward_ ? 1 : 0)}));
    if (forward_) outputs.push_back(parts.back());
  }
  if (with_residuals) outputs.push_back(parameterisation_.at_point({all_residuals(*model_)})[0]);
  return {inputs, outputs};
}

Tape ModelTarget::compile_slopes() const {
  Graph& graph = model_->graph();
  const Node along = graph.input(parameterisation_.point.size());
  const std::map<Node, Node> parts = model_->parameters_from(along);
  std::vector<Node> inputs{parameterisation_.point, along};
  std::vector<Node> sources = parameterisation_.blocks;
  std::vector<Node> directions;
  for (const Node node : model_->parameter_nodes()) directions.push_back(parts.at(node));
  // The Hessian is symmetric, so reverse mode gives its product with a direction too.
  std::vector<Node> outputs{
      -concatenate(pull_back(gradient(parameterisation_.log_prior, sources), directions, sources))};
  if (forward_) {
    sources.push_back(inputs.emplace_back(model_->forward->outputs));
    directions.push_back(inputs.emplace_back(graph.input(sources.back().size())));
  }
  if (information_rows(*model_) > 0)
    outputs.push_back(information_column(*model_, parameterisation_, sources, directions));
  return {inputs, outputs};
}

size_t ModelTarget::points_per_part(Need need) const {
  const double copies = need == Need::slopes ? dimension() : 1;
  double doubles = copies * (dimension() + (need == Need::slopes ? traits().information_rows : 1));
  if (forward_) {
    const ForwardTraits& model = forward_->traits();
    doubles += (model.inputs + model.outputs) *
               (need == Need::values ? 1.0 : 1.0 + std::max(model.inputs, dimension()));
  }
  const double by_time =
      traits().costly ? kInfinity : kPartNanoseconds / (copies * traits().nanoseconds);
  const double least =
      need == Need::slopes ? 1 : least_part(!forward_ && by_time < 1, model_->build->setup.workers);
  return static_cast<size_t>(std::max(least, std::min(by_time, kPartDoubles / (1 + doubles))));
}

Evaluation ModelTarget::evaluate(const Matrix& points, Extra extra) const {
  const Need need = extra == Extra::gradient ? Need::gradient : Need::values;
  const bool residuals = extra == Extra::residuals && traits().gaussian_noise;
  const size_t count = points.cols();
  if (count == 0) return {};
  budget_.require(count * (forward_ ? forward_->runs_per_point(need) : 1));
  ForwardStage::Answer answer;
  if (points.rows() == 0) return evaluate_part(Matrix(1, count), need, residuals, answer);
  const size_t part = points_per_part(need);
  if (count <= part) return evaluate_part(points, need, residuals, answer);
  Evaluation result;
  for (size_t first = 0; first < count; first += part) {
    budget_.require(0);
    append_evaluation(result, count,
                      evaluate_part(points.columns(first, std::min(part, count - first)), need,
                                    residuals, answer));
  }
  return result;
}

Evaluation ModelTarget::evaluate_part(const Matrix& points, Need need, bool residuals,
                                      ForwardStage::Answer& answer) const {
  const bool gradient = need != Need::values;
  const LazyTape& tape = posterior_[(gradient ? 1 : 0) + (residuals ? 2 : 0)];
  const size_t count = points.cols();
  Evaluation result;
  if (forward_) {
    answer = forward_->run(points, need, traits().scale);
    std::vector<Matrix> parts(5);
    if (!answer.live.empty()) {
      parts = tape({&answer.points, &answer.outputs});
      if (gradient) parts[2] = std::move(parts[2]) + forward_->pull_back(answer, parts[3]);
    }
    result = {at_places(parts[0], answer.live, 1, count).values(), answer.log_prior};
    if (gradient) result.gradient = at_places(parts[2], answer.live, points.rows(), count);
    if (residuals)
      result.residuals = at_places(parts.back(), answer.live, traits().residual_count, count);
  } else {
    std::vector<Matrix> parts = tape({&points});
    budget_.record({.model = count, .gradient = gradient ? count : 0});
    result = {std::move(parts[0].values()), std::move(parts[1].values())};
    if (gradient) result.gradient = std::move(parts[2]);
    if (residuals) result.residuals = std::move(parts.back());
  }
  settle(points, answer, result);
  settle_gradient(points, result);
  return result;
}

void ModelTarget::settle_gradient(const Matrix& points, Evaluation& result) const {
  if (all_finite(result.gradient.values())) return;
  const Matrix parameters = map(to_parameters_, points).points;
  for (size_t p = 0; p < points.cols(); ++p) {
    if (!std::isfinite(result.log_likelihood[p])) continue;
    for (size_t i = 0; i < parameters.rows(); ++i) {
      // On its bound a parameter may well have an infinite slope, and need not move.
      const double value = parameters(i, p);
      if (std::isfinite(result.gradient(i, p)) || value <= traits().lower[i] ||
          value >= traits().upper[i])
        continue;
      log_->add_undefined_gradient(parameters.column(p), result.log_likelihood[p], i);
      break;
    }
  }
  zero_where_not_finite(result.gradient);
}

void ModelTarget::settle(const Matrix& points, const ForwardStage::Answer& answer,
                         Evaluation& result) const {
  for (const auto& [column, _] : answer.failures) result.log_likelihood[column] = kNaN;
  Indices suspects;
  for (size_t p = 0; p < points.cols(); ++p) {
    double& likelihood = result.log_likelihood[p];
    double& prior = result.log_prior[p];
    if (likelihood < kInfinity && std::isfinite(prior)) continue;
    if (std::isfinite(prior) || std::isnan(prior)) suspects.push_back(p);
    likelihood = -kInfinity;
    if (!std::isfinite(prior)) prior = -kInfinity;
  }
  if (suspects.empty()) return;
  const std::map<size_t, std::string> causes(answer.failures.begin(), answer.failures.end());
  const Matrix parameters = map(to_parameters_, points.columns(suspects)).points;
  size_t failed = 0;
  for (size_t k = 0; k < suspects.size(); ++k) {
    Vector values = parameters.column(k);
    // Beyond what a double holds, it is not a point at all.
    if (!all_finite(values) || !all_finite(points.column(suspects[k]))) continue;
    const auto cause = causes.find(suspects[k]);
    log_->add(cause == causes.end() ? "" : cause->second, std::move(values),
              result.log_prior[suspects[k]]);
    ++failed;
  }
  budget_.record({.failed = failed});
}

std::vector<Linearisation> ModelTarget::linearise(const Matrix& points) const {
  const size_t count = points.cols();
  const Need need = traits().has_information ? Need::slopes : Need::gradient;
  budget_.require(count * (forward_ ? forward_->runs_per_point(need) : 1));
  std::vector<Linearisation> results;
  results.reserve(count);
  const size_t part = points_per_part(Need::slopes);
  for (size_t first = 0; first < count; first += part) {
    budget_.require(0);
    linearise_part(points.columns(first, std::min(part, count - first)), results);
  }
  return results;
}

void ModelTarget::linearise_part(const Matrix& points, std::vector<Linearisation>& results) const {
  const size_t size = dimension();
  const bool informed = traits().has_information;
  ForwardStage::Answer answer;
  const Evaluation values =
      evaluate_part(size > 0 ? points : Matrix(1, points.cols()),
                    informed ? Need::slopes : Need::gradient, traits().gaussian_noise, answer);
  const size_t first = results.size();
  for (size_t p = 0; p < points.cols(); ++p) {
    results.push_back({.log_likelihood = values.log_likelihood[p],
                       .log_prior = values.log_prior[p],
                       .gradient = size > 0 ? values.gradient.column(p) : Vector(),
                       .root = Matrix(traits().information_rows, size),
                       .residuals = values.residuals.column(p),
                       .prior_curvature = Matrix(size, size)});
  }
  add_curvatures(points, answer, first, results);
}

void ModelTarget::add_curvatures(const Matrix& points, const ForwardStage::Answer& answer,
                                 size_t first, std::vector<Linearisation>& results) const {
  const size_t size = dimension();
  const bool informed = traits().has_information;
  const size_t count = forward_ ? answer.live.size() : points.cols();
  if (count * size == 0) return;
  std::vector<Matrix> inputs;
  inputs.push_back(repeat_columns(forward_ ? answer.points : points, size));
  inputs.push_back(unit_directions(size, count));
  if (forward_) {
    inputs.push_back(repeat_columns(answer.outputs, size));
    inputs.push_back(informed ? forward_->slopes(answer)
                              : Matrix(answer.outputs.rows(), count * size));
  }
  // Each direction costs at least a model run, so even one point may take long.
  std::vector<Matrix> slopes =
      run_in_parts(slopes_.get(), inputs, model_->build->setup.workers, budget_);
  for (Matrix& matrix : slopes) zero_where_not_finite(matrix);
  for (size_t k = 0; k < count; ++k) {
    Linearisation& result = results[first + (forward_ ? answer.live[k] : k)];
    result.prior_curvature = slopes[0].columns(k * size, size);
    if (informed) result.root = slopes[1].columns(k * size, size);
  }
}

Mapped ModelTarget::map(const LazyTape& tape, const Matrix& points) const {
  if (model_->parameters.empty()) return {Matrix(0, points.cols()), Vector(points.cols())};
  std::vector<Matrix> parts = tape({&points});
  return {std::move(parts[0]), parts.size() > 1 ? std::move(parts[1].values()) : Vector()};
}

Vector ModelTarget::log_density(const LazyTape& tape, const Matrix& points) const {
  if (model_->parameters.empty()) return Vector(points.cols());
  Vector values = std::move(tape({&points})[0].values());
  for (double& value : values) value = std::isfinite(value) ? value : -kInfinity;
  return values;
}

Vector ModelTarget::log_prior(const Matrix& points) const { return log_density(prior_, points); }
Vector ModelTarget::log_base_prior(const Matrix& points) const {
  return log_density(model_->penalty ? base_prior_ : prior_, points);
}

Matrix ModelTarget::from_normal(const Matrix& normals) const {
  return map(from_normal_, normals).points;
}
Matrix ModelTarget::to_normal(const Matrix& points) const { return map(to_normal_, points).points; }
Mapped ModelTarget::to_parameters(const Matrix& points) const {
  return map(to_parameters_, points);
}
Mapped ModelTarget::from_parameters(const Matrix& parameters) const {
  return map(from_parameters_, parameters);
}

}  // namespace retrodict::impl
