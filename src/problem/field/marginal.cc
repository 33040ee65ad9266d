#include "problem/field/marginal.h"

#include <cmath>

#include "core/parallel.h"
#include "problem/field/field_fit.h"
#include "problem/submodel.h"

namespace retrodict::impl {
namespace {

/// A fit's displacement moves its log determinant in proportion, so differences need a close one.
constexpr double kSmoothTolerance = 1e-13;
constexpr double kLinearPrecision = 1e-12, kLaplacePrecision = 1e-7;
constexpr double kUsualLinearisations = 8;
/// Fits that take longer share their threads, so that memory does not grow with those.
constexpr double kMostPrivateNanoseconds = 1e8;

/// From θ to the log of the field's evidence.
class FieldEvidence final : public ForwardModel {
 public:
  FieldEvidence(std::shared_ptr<const FieldModel> field, size_t dimension, double nanoseconds)
      : field_(std::move(field)), dimension_(dimension), nanoseconds_(nanoseconds) {}

  ForwardTraits traits() const override {
    return {.inputs = std::max<size_t>(dimension_, 1),
            .outputs = 1,
            .nanoseconds = nanoseconds_,
            .precision = field_->likelihood.is_linear() ? kLinearPrecision : kLaplacePrecision};
  }

  ForwardAnswer run(const Matrix& inputs, bool /*jacobians*/, Budget& budget) override {
    ForwardAnswer answer{Matrix(1, inputs.cols())};
    std::vector<std::string> failures(inputs.cols());
    // Runs that count against the budget go in order, so that it always ends at the same one.
    const bool in_order = !field_->likelihood.is_linear() || field_->whole->forward ||
                          nanoseconds_ > kMostPrivateNanoseconds;
    const auto evaluate = [&](size_t k) {
      budget.require(0);
      Vector theta = inputs.column(k);
      theta.resize(dimension_);
      const FieldFit fit = fit_field(*field_, theta, {.tolerance = kSmoothTolerance});
      if (fit.stopped) throw *fit.stopped;
      if (!fit.conditional) failures[k] = fit.failure;
      answer.outputs(0, k) = failures[k].empty() ? fit.log_evidence : kNaN;
    };
    for (size_t k = 0; in_order && k < inputs.cols(); ++k) evaluate(k);
    if (!in_order) parallel_for(inputs.cols(), nanoseconds_, evaluate);
    for (size_t k = 0; k < failures.size(); ++k) {
      if (!failures[k].empty()) answer.failures.emplace_back(k, failures[k]);
    }
    return answer;
  }

 private:
  std::shared_ptr<const FieldModel> field_;
  size_t dimension_;
  double nanoseconds_;
};

/// From sizes alone, and so without starting a simulator.
double evidence_nanoseconds(const FieldModel& field) {
  double data = 0;
  for (const Observation& observation : field.whole->observations) data += observation.kept.size();
  const double size = field.size();
  constexpr double kIteratingEachDatum = 3e4;
  const double conditioning = field.has_kernel()
                                  ? data * std::min((0.01 * data + 5) * data, kIteratingEachDatum)
                                  : 8 * size * std::sqrt(size);
  return field.likelihood.is_linear()
             ? conditioning + size
             : kUsualLinearisations * (conditioning + 100 * size * std::log2(size));
}

}  // namespace

std::shared_ptr<Model> marginal_of_field(std::shared_ptr<Model> whole) {
  const Parameter& parameter = *field_parameter(*whole);
  const Node x = parameter.value.node;
  Graph& graph = whole->graph();
  std::shared_ptr<Model> model = model_without(*whole, {x});
  const auto field = std::make_shared<const FieldModel>(whole, *model);
  model->field = field;
  std::erase_if(model->derived,
                [&](const NamedValue& one) { return FieldQuantities::includes(*whole, x, one); });
  model->observations.clear();
  model->log_likelihood = model->extra_log_density = model->build->input("[field evidence]", 1);

  // Its runs are shared with no other candidate's.
  std::vector<Node> identity{graph.input(1)};
  model->forward = {
      std::make_shared<FieldEvidence>(field, model->dimension(), evidence_nanoseconds(*field)),
      model->parameters.empty() ? graph.constant(0) : concatenate(model->parameter_nodes()),
      model->log_likelihood, std::move(identity)};
  if (whole->forward || !field->likelihood.is_linear()) {
    // The runs that count are those inside each fit.
    model->budget =
        std::make_shared<Budget>(Budget::Limits{.interrupted = [budget = whole->budget] {
          budget->require(0);
          return false;
        }});
  }
  return model;
}

}  // namespace retrodict::impl
