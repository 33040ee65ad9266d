#include "problem/field/field_model.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/limits.h"
#include "core/linalg.h"
#include "linalg/field/iterative/iterative.h"
#include "linalg/field/kernel_prior.h"
#include "linalg/field/precision_prior.h"
#include "problem/target/information.h"

namespace retrodict::impl {
namespace {

/// The field's evidence has no derivatives but differences, which take a factorisation for each.
constexpr size_t kMostOtherParameters = 30;

std::shared_ptr<const FieldLayout> layout_of(const Model& model, const KernelNode& kernel) {
  return model.build->inputs->memo.get<FieldLayout>(
      digest_of({kernel.points.data().digest, kernel.dimensions}), [&] {
        return std::make_shared<FieldLayout>(
            lay_out(transpose(Matrix(kernel.size(), kernel.dimensions, kernel.points.values()))));
      });
}

/// From the `points` of its declaration, which serve only for maps.
std::shared_ptr<const FieldLayout> declared_layout(Model& model, const Parameter& field) {
  const ConfigNode& entry =
      **std::ranges::find(model.spec.parameters, field.name, &ConfigNode::key);
  const ConfigNode* key = entry.kind == ConfigNode::Kind::table ? entry.find("points") : nullptr;
  if (key == nullptr) return nullptr;
  const Operand points = model.scope.evaluate(*key);
  const Node node = points.numbers(key->place);
  if (!node.is_constant() || points.shape.empty() || points.shape[0] != field.value.size() ||
      !all_finite(node.values())) {
    key->place.fail(
        fmt::format("'points' must be finite constants, with a row for each of the {} "
                    "elements; this is {}",
                    field.value.size(), points.describe()));
  }
  return layout_of(model, {node, node.size() / points.shape[0]});
}

std::string kernel_obstacle(const Model& model, const KernelNode& kernel) {
  size_t data = 0;
  for (const Observation& observation : model.observations) data += observation.kept.size();
  if (data > kMostIteratedData) {
    return fmt::format(
        "under a kernel the limit on observations is {}, and it has {}; a sparse precision, with "
        "multi_normal_precision, has no such limit",
        kMostIteratedData, data);
  }
  if (kernel.size() <= kMostScatteredPoints || !layout_of(model, kernel)->grid.empty()) return "";
  return fmt::format("its {} points lie on no regular grid, and the limit on such points is {}",
                     kernel.size(), kMostScatteredPoints);
}

/// Why the field cannot be integrated out; empty if it can.
std::string obstacle_to(const Model& model, const Parameter& field) {
  const Node x = field.value.node;
  if (model.penalty) return "a field cannot be combined with a [penalty]";
  for (const Parameter& other : model.parameters) {
    if (&other == &field) continue;
    if (other.prior.field) return fmt::format("'{}' is a second field", other.name);
    Terms terms = other.prior.log_density(other.value.node);
    append(terms, support_terms(other.prior, other.value.node));
    if (depends_on(add_terms(terms), {x}))
      return fmt::format("the prior of '{}' depends on it", other.name);
  }
  if (const size_t others = model.dimension() - x.size(); others > kMostOtherParameters) {
    return fmt::format("there are {} other parameters, and the limit beside a field is {}", others,
                       kMostOtherParameters);
  }
  const FieldRule& rule = model.build->setup.fields;
  if (model.dimension() > x.size() &&
      !(FieldLikelihood::is_linear(model, x) ? rule.others_if_linear : rule.others_if_nonlinear))
    return "this method takes no other random parameters beside it; use --method auto";
  if (const auto* kernel = std::get_if<KernelNode>(&field.prior.field->matrix.form)) {
    if (std::string found = kernel_obstacle(model, *kernel); !found.empty()) return found;
  }
  return FieldLikelihood::obstacle(model, x);
}

/// With far more data than elements, the field's own matrix is the smaller one.
bool is_better_formed(const Model& model, const Parameter& field) {
  constexpr size_t kMostFormed = 1000, kDataPerElement = 3;
  size_t data = 0;
  for (const Observation& observation : model.observations) data += observation.kept.size();
  return field.value.size() <= kMostFormed && data > kDataPerElement * field.value.size();
}

}  // namespace

const Parameter* field_parameter(const Model& model) {
  const auto found = std::ranges::find_if(
      model.parameters, [](const Parameter& one) { return one.prior.field != nullptr; });
  return found == model.parameters.end() ? nullptr : &*found;
}

std::shared_ptr<Model> build_model(const std::shared_ptr<BuildContext>& build, CandidateSpec spec) {
  spec.least_field = build->setup.fields.least;
  auto model = std::make_shared<Model>(build, spec);
  const Parameter* field = field_parameter(*model);
  if (field == nullptr) return model;
  const std::string obstacle = obstacle_to(*model, *field);
  if (obstacle.empty() && !is_better_formed(*model, *field)) return model;
  for (const Parameter& one : model->parameters) {
    if (!one.prior.field || one.value.size() <= kMaxFormedField) continue;
    one.place.fail(
        fmt::format("'{}' is too large for its matrix to be formed (the limit on that "
                    "size is {}), and cannot be solved as a field: {}",
                    one.name, kMaxFormedField, obstacle_to(*model, one)));
  }
  spec.least_field = kMaxFormedField + 1;
  return std::make_shared<Model>(build, std::move(spec));
}

FieldModel::FieldModel(std::shared_ptr<Model> model, const Model& others)
    : whole(std::move(model)),
      parameter(*field_parameter(*whole)),
      likelihood(*whole, others, parameter.value.node),
      quantities(*whole, others, parameter.value.node),
      law_(*parameter.prior.field),
      settings_(others, {}, {law_.mean, law_.settings()}),
      has_theta_(others.dimension() > 0) {
  if (const auto* kernel = std::get_if<KernelNode>(&law_.matrix.form)) {
    layout = layout_of(*whole, *kernel);
    layout_digest_ = digest_of({kernel->points.data().digest, kernel->dimensions});
  }
  if (!has_kernel()) layout = declared_layout(*whole, parameter);
  if (law_.settings().is_constant() && !prior(Vector(others.dimension())).covariance) {
    parameter.place.fail(
        has_kernel() ? "the covariance must be positive definite: check its sd and its length"
                     : "the precision must be positive definite; if it is singular, as a graph's "
                       "Laplacian is, add a small multiple of identity(n)");
  }
}

FieldModel::Prior FieldModel::prior(const Vector& theta) const {
  std::vector<Matrix> parts = settings_(theta);
  Prior found{std::move(parts[0].values())};
  found.mean.resize(size(), found.mean[0]);
  const Vector& settings = parts[1].values();
  found.digest = digest_of(settings);
  Memo& memo = whole->build->inputs->memo;
  if (const auto* precision = std::get_if<SparseNode>(&law_.matrix.form)) {
    found.covariance = precision_prior({precision->pattern, {settings.begin() + 1, settings.end()}},
                                       settings[0], memo);
    return found;
  }
  Kernel kernel{.nugget = settings[0]};
  auto next = settings.begin() + 1;
  for (const KernelNode::Term& term : std::get<KernelNode>(law_.matrix.form).terms) {
    kernel.terms.push_back({term.shape, *next, {next + 1, next + 1 + layout->dimensions()}});
    next += 1 + layout->dimensions();
  }
  found.covariance = kernel_prior(layout, layout_digest_, std::move(kernel), memo);
  return found;
}

ConditionalPtr FieldModel::given(const Prior& prior, const LinearMap& root) const {
  if (!has_theta_) return prior.covariance->given(root);
  const std::uint64_t digest = digest_of({prior.digest, root.digest()});
  std::unique_lock lock(mutex_);
  if (latest_.second && latest_.first == digest) return latest_.second;
  latest_ = {};
  lock.unlock();
  ConditionalPtr made = prior.covariance->given(root);
  lock.lock();
  latest_ = {digest, made};
  return made;
}

Matrix FieldModel::all_parameters(const Vector& theta, const Matrix& fields) const {
  size_t before = 0;
  for (const Parameter* one = whole->parameters.data(); one != &parameter; ++one)
    before += one->value.size();
  const Matrix others = Matrix::repeat(theta, fields.rows());
  Matrix all = others.row_block(0, before);
  all.append_rows(transpose(fields));
  all.append_rows(others.row_block(before, theta.size() - before));
  return all;
}

}  // namespace retrodict::impl
