#include "problem/field/field_likelihood.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "core/linalg.h"
#include "formula/derivatives.h"
#include "formula/sparse.h"
#include "linalg/blocked.h"
#include "linalg/field/field_prior.h"
#include "problem/target/information.h"
#include "problem/target/structure.h"

namespace retrodict::impl {
namespace {

/// Of a dense R: it is held twice over.
constexpr double kMostDenseRootValues = 5e7;

/// R times a direction in the field, and one in the forward model's outputs.
struct RootColumn {
  Node outputs, along_field, along_outputs, column;
  bool linear = false, through_forward = false;

  RootColumn(const Model& model, Node field)
      : outputs(model.forward ? model.forward->outputs : model.build->input("[no outputs]", 1)),
        along_field(model.build->input("[along field]", field.size())),
        along_outputs(model.build->input("[along outputs]", outputs.size())),
        through_forward(model.forward && depends_on(model.forward->inputs, {field})) {
    linear = FieldLikelihood::is_linear(model, field);
    if (linear) {
      column = push_forward({all_residuals(model)}, {field}, {along_field})[0];
    } else if (through_forward) {
      column = information_along(model, {field, outputs}, {along_field, along_outputs});
    } else {
      column = information_along(model, {field}, {along_field});
    }
  }

  std::optional<SparseNode> sparse() const {
    return through_forward ? std::nullopt : sparse_jacobian(column, along_field, kMaxElements);
  }
};

bool finite_row(const Matrix& rows, size_t k) { return rows.empty() || all_finite(rows.row(k)); }

}  // namespace

bool FieldLikelihood::is_linear(const Model& whole, Node field) {
  const Node residuals = all_residuals(whole);
  return residuals && is_affine(residuals, field) &&
         !(whole.forward && depends_on(whole.forward->inputs, {field}));
}

std::string FieldLikelihood::obstacle(const Model& whole, Node field) {
  const RootColumn root(whole, field);
  if (!root.column) {
    return "its likelihood must depend on it through families whose Fisher information is known: "
           "not log_density, a mixture, or a truncated or censored family";
  }
  const double values = static_cast<double>(root.column.size()) * field.size();
  if ((values <= kMostDenseRootValues && root.column.size() <= kMostDenseData) || root.sparse())
    return "";
  return fmt::format(
      "{} observations see it through a matrix that is not sparse, and the limits on such a matrix "
      "are {} rows and {:.0f} entries",
      root.column.size(), kMostDenseData, kMostDenseRootValues);
}

FieldLikelihood::FieldLikelihood(const Model& whole, const Model& others, Node field)
    : budget_(*whole.budget), forward_(whole.forward ? whole.forward->model : nullptr) {
  const RootColumn root(whole, field);
  linear_ = root.linear;
  through_forward_ = root.through_forward;
  root_rows_ = root.column.size();
  const std::vector<Node> sources{field, root.outputs};
  value_.emplace(others, sources, std::vector{whole.log_likelihood});
  std::vector<Node> parts = gradient(whole.log_likelihood, sources);
  parts.insert(parts.begin(), whole.log_likelihood);
  gradient_.emplace(others, sources, parts);
  if (const Node residuals = all_residuals(whole))
    residuals_.emplace(others, sources, std::vector{residuals});
  if (forward_) {
    const Node inputs = whole.forward->inputs, weights = whole.graph().input(inputs.size());
    inputs_.emplace(others, std::vector{field}, std::vector{inputs});
    input_pull_back_.emplace(others, std::vector{field, weights},
                             impl::pull_back({inputs}, {weights}, {field}));
  }
  if (const std::optional<SparseNode> sparse = root.sparse()) {
    pattern_ = sparse->pattern;
    const Node scales = sparse->row_scales ? sparse->factor * sparse->row_scales : sparse->factor;
    root_.emplace(others, sources, std::vector{sparse->values, spread(scales, root_rows_)});
    root_varies_ = !depends_on(sparse->values, {field}) && depends_on(scales, {field});
  } else {
    const Node unit = whole.graph().input(root_rows_);
    root_.emplace(others, std::vector{field, root.outputs, unit},
                  impl::pull_back({root.column}, {unit}, {root.along_field, root.along_outputs}));
  }
}

bool FieldLikelihood::has_gradient() const {
  return !through_forward_ || forward_->traits().has_adjoint || forward_->traits().has_jacobian;
}

double FieldLikelihood::precision() const {
  return forward_ ? forward_->traits().precision : std::numeric_limits<double>::epsilon();
}

size_t FieldLikelihood::linearisation_runs() const {
  return 1 + (through_forward_ && forward_->traits().has_adjoint ? root_rows_ : 0);
}

bool FieldLikelihood::wants_jacobians(const Differences* differences) const {
  return through_forward_ && differences == nullptr && !forward_->traits().has_adjoint;
}

FieldLikelihood::Run FieldLikelihood::run(const Vector& theta, const Matrix& fields,
                                          bool jacobians) const {
  if (!forward_) {
    if (!linear_) budget_.require(fields.rows());
    if (!linear_) budget_.record({.model = fields.rows()});
    return {.outputs = Matrix(fields.rows(), 1)};
  }
  const Matrix first = through_forward_ ? Matrix() : fields.row_block(0, 1);
  Run ran{transpose((*inputs_)(theta, {through_forward_ ? &fields : &first})[0])};
  budget_.require(ran.inputs.cols());
  ForwardAnswer answer = forward_->run(ran.inputs, jacobians, budget_);
  const size_t fresh = ran.inputs.cols() - answer.reused;
  budget_.record({.model = fresh, .gradient = jacobians ? fresh : 0, .reused = answer.reused});
  ran.outputs = transpose(
      through_forward_ ? answer.outputs : Matrix::repeat(answer.outputs.values(), fields.rows()));
  ran.jacobians = std::move(answer.jacobians);
  if (!answer.failures.empty()) ran.cause = answer.failures[0].second;
  return ran;
}

Matrix FieldLikelihood::adjoints(const Run& ran, const Matrix& weights) const {
  const bool shared = ran.inputs.cols() == 1;
  Indices usable;
  for (size_t k = 0; k < weights.rows(); ++k) {
    if (finite_row(weights, k) && finite_row(ran.outputs, shared ? 0 : k)) usable.push_back(k);
  }
  Matrix pulled(weights.rows(), ran.inputs.rows(), kNaN);
  if (usable.empty()) return pulled;
  // One adjoint goes with its run. Each further one at the same point counts as a run.
  const size_t further = shared ? usable.size() - 1 : 0;
  budget_.require(further);
  const Matrix found =
      transpose(forward_->pull_back(ran.inputs.columns(shared ? Indices(usable.size()) : usable),
                                    transpose(weights).columns(usable), budget_));
  // The store does not say which adjoints it held. They count as new once any run has been.
  const bool replayed = budget_.evaluations().model == 0;
  budget_.record({.model = replayed ? 0 : further,
                  .gradient = usable.size() - further,
                  .reused = replayed ? further : 0});
  for (size_t k = 0; k < usable.size(); ++k)
    std::ranges::copy(found.row(k), pulled.row(usable[k]).data());
  return pulled;
}

Matrix FieldLikelihood::pull_back(const Vector& theta, const Matrix& fields, const Run& ran,
                                  const Matrix& weights, const Differences* differences) const {
  if (differences != nullptr)
    return blocked_product(weights * transpose(differences->slopes), differences->basis);
  Matrix pulled(0, ran.inputs.rows());
  for (size_t k = 0; k < ran.jacobians.cols(); ++k) {
    const Matrix jacobian(weights.cols(), ran.inputs.rows(), ran.jacobians.column(k));
    pulled.append_rows((fields.rows() == 1 ? weights : weights.row_block(k, 1)) * jacobian);
  }
  if (ran.jacobians.empty()) pulled = adjoints(ran, weights);
  return std::move((*input_pull_back_)(theta, {&fields, &pulled})[0]);
}

FieldLikelihood::Values FieldLikelihood::values_of(const Vector& theta, const Matrix& fields,
                                                   const Run& ran, Matrix* weights) const {
  std::vector<Matrix> parts =
      (weights != nullptr ? *gradient_ : *value_)(theta, {&fields, &ran.outputs});
  Values values{std::move(parts[0].values()), ran.outputs, {}, 0, ran.cause};
  if (weights == nullptr) return values;
  values.gradient = std::move(parts[1]);
  *weights = std::move(parts[2]);
  return values;
}

namespace {

/// Gives each failure a log-likelihood of −∞ and a gradient of 0.
void settle(FieldLikelihood::Values& values, Budget& budget) {
  for (size_t k = 0; k < values.log_likelihood.size(); ++k) {
    double& value = values.log_likelihood[k];
    if (std::isfinite(value) && finite_row(values.gradient, k)) continue;
    if (value != -kInfinity || !finite_row(values.outputs, k)) ++values.failed;
    value = -kInfinity;
    if (!values.gradient.empty()) std::ranges::fill(values.gradient.row(k), 0.0);
  }
  if (values.failed == 0) return;
  budget.record({.failed = values.failed});
  if (values.cause.empty()) values.cause = "a likelihood or a derivative that is not a number";
}

}  // namespace

FieldLikelihood::Values FieldLikelihood::evaluate(const Vector& theta, const Matrix& fields,
                                                  bool gradient,
                                                  const Differences* differences) const {
  const Run ran = run(theta, fields, gradient && wants_jacobians(differences));
  Matrix weights;
  Values values = values_of(theta, fields, ran, gradient ? &weights : nullptr);
  if (gradient && through_forward_)
    values.gradient =
        std::move(values.gradient) + pull_back(theta, fields, ran, weights, differences);
  if (gradient && !forward_) budget_.record({.gradient = fields.rows()});
  settle(values, budget_);
  return values;
}

void FieldLikelihood::difference(const Vector& theta, const Vector& field, const Run& ran,
                                 Differences& differences) const {
  const size_t count = differences.basis.rows(), step = fields_at_once(field.size());
  budget_.require(count);
  differences.slopes = Matrix(count, ran.outputs.cols());
  for (size_t first = 0; first < count; first += step) {
    Matrix nudged = differences.basis.row_block(first, std::min(step, count - first));
    for (size_t k = 0; k < nudged.rows(); ++k) {
      for (size_t i = 0; i < field.size(); ++i)
        nudged(k, i) = field[i] + differences.steps[first + k] * nudged(k, i);
    }
    const Matrix outputs = run(theta, nudged, false).outputs;
    for (size_t k = 0; k < nudged.rows(); ++k) {
      for (size_t o = 0; o < outputs.cols() && finite_row(outputs, k); ++o) {
        differences.slopes(first + k, o) =
            (outputs(k, o) - ran.outputs(0, o)) / differences.steps[first + k];
      }
    }
  }
}

FieldLikelihood::Local FieldLikelihood::linearise(const Vector& theta, const Vector& field,
                                                  Differences* differences) const {
  const Matrix point = as_row(field);
  const Run ran = run(theta, point, wants_jacobians(differences));
  Matrix weights;
  Local local{values_of(theta, point, ran, linear_ ? nullptr : &weights)};
  if (linear_) local.residuals = residuals(theta, point, ran.outputs).values();
  if (pattern_) {
    std::vector<Matrix> parts = (*root_)(theta, {&point, &ran.outputs});
    local.root = {{pattern_, std::move(parts[0].values())}, std::move(parts[1].values())};
  } else if (std::isfinite(local.values.log_likelihood[0])) {
    const Matrix units = Matrix::identity(root_rows_);
    std::vector<Matrix> parts = (*root_)(theta, {&point, &ran.outputs, &units});
    if (through_forward_) {
      if (differences != nullptr) difference(theta, field, ran, *differences);
      parts[1].append_rows(weights);
      const Matrix pulled = pull_back(theta, point, ran, parts[1], differences);
      parts[0] = std::move(parts[0]) + pulled.row_block(0, root_rows_);
      local.values.gradient = local.values.gradient + pulled.row_block(root_rows_, 1);
    }
    local.root = LinearMap(std::move(parts[0]));
  }
  if (std::isfinite(local.values.log_likelihood[0]) && !local.root.is_finite())
    local.values.log_likelihood[0] = kNaN;
  settle(local.values, budget_);
  return local;
}

std::optional<LinearMap> FieldLikelihood::average_root(const Vector& theta,
                                                       const Matrix& fields) const {
  if (!root_varies_ || forward_) return std::nullopt;
  const Matrix none(1, 1);
  Vector values, scales(root_rows_);
  for (size_t k = 0; k < fields.rows(); ++k) {
    const Matrix field = fields.row_block(k, 1);
    std::vector<Matrix> parts = (*root_)(theta, {&field, &none});
    values = std::move(parts[0].values());
    for (size_t i = 0; i < root_rows_; ++i) scales[i] += parts[1](0, i) * parts[1](0, i);
  }
  for (double& scale : scales) scale = std::sqrt(scale / fields.rows());
  const LinearMap root({pattern_, std::move(values)}, std::move(scales));
  return root.is_finite() ? std::optional(root) : std::nullopt;
}

}  // namespace retrodict::impl
