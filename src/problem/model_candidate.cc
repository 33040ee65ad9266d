#include "problem/model_candidate.h"

#include <algorithm>

#include "problem/field/field_model.h"
#include "problem/field/marginal.h"
#include "problem/penalty.h"
#include "problem/reporting.h"
#include "problem/target/model_target.h"

namespace retrodict::impl {
namespace {

class ModelCandidate : public Candidate {
 public:
  ModelCandidate(std::shared_ptr<Model> model, std::shared_ptr<FailureLog> log)
      : model_(std::move(model)),
        log_(log ? std::move(log) : std::make_shared<FailureLog>()),
        target_(std::make_shared<ModelTarget>(model_, ParameterisationChoice{}, log_)) {
    const CandidateSpec& spec = model_->spec;
    name = spec.name;
    family = spec.family;
    belief = spec.belief;
    each = spec.each;
    tunables = spec.tunables;
    likelihood_id = model_->build->identify(sharing_identity(*model_));
    size_t index = 0;
    for (const Parameter& parameter : model_->parameters) {
      for (size_t i = 0; i < parameter.value.size(); ++i, ++index) {
        if (!parameter.prior.proper()) improper.push_back(index);
      }
    }
  }

  TargetPtr target() const override { return target_; }

  CandidatePtr retuned(const Vector& values) const override {
    CandidateSpec spec = model_->spec;
    for (size_t k = 0; k < values.size(); ++k) spec.tunables[k].value = values[k];
    const std::shared_ptr<BuildContext> build = model_->build->with_new_graph();
    const std::scoped_lock lock(build->graph.mutex);
    std::shared_ptr<Model> model = build_model(build, std::move(spec));
    if (const std::string* fault = model->impossible_datum()) throw InputError(*fault);
    return make_candidate(std::move(model), log_);
  }

  CandidatePtr with_stand_in(std::shared_ptr<ForwardModel> stand_in,
                             std::shared_ptr<Budget> budget) const override {
    const std::scoped_lock lock(model_->graph().mutex);
    auto model = std::make_shared<Model>(model_->build, model_->spec);
    if (model->forward) model->forward->model = std::move(stand_in);
    model->likelihood_bound = model_->likelihood_bound;
    if (!budget) return make_candidate(std::move(model), log_);
    model->budget = std::move(budget);
    return make_candidate(std::move(model));
  }

  NamedRows quantities(const Matrix& parameters, Quantities which,
                       const Budget* limit) const override {
    return report_quantities(*model_, parameters, which, limit);
  }

  Vector stored_log_likelihood(const Matrix& parameters, const Budget* limit) const override {
    return report_log_likelihood(*model_, parameters, limit);
  }

  std::vector<Observed> observe(const Matrix& parameters, Random& random,
                                const Budget* limit) const override {
    return report_observations(*model_, parameters, random, limit);
  }

  std::vector<Observed> simulate(const Matrix& parameters, Random& random) const override {
    return report_simulation(*model_, parameters, random);
  }

  Prediction predict(const Matrix& parameters, const NewInputs& inputs, Random& random,
                     const Budget* limit) const override {
    return report_prediction(model_->field ? *model_->field->whole : *model_, parameters, inputs,
                             random, limit);
  }

  std::vector<Column> input_columns(const std::string& observed) const override {
    const auto found = std::ranges::find(model_->observations, observed, &Observation::name);
    std::vector<Column> columns;
    if (found == model_->observations.end()) return columns;
    for (const Datum* datum : found->inputs) {
      if (datum->shape != found->data.shape || datum->shape.empty()) continue;
      columns.push_back(datum->column);
      columns.back().name = datum->name;
    }
    return columns;
  }

  std::vector<Failure> failures() const override { return log_->failures(*model_); }
  Matrix failed_points(std::string_view but) const override { return log_->latest_points(but); }
  void log_failure(const std::string& cause, const Vector& parameters) const override {
    log_->add(cause, parameters,
              target_->log_prior(target_->from_parameters(Matrix::repeat(parameters)).points)[0]);
  }
  UndefinedGradients undefined_gradients() const override { return log_->undefined_gradients(); }
  std::shared_ptr<const Model> model() const override { return model_; }

 private:
  std::shared_ptr<Model> model_;
  std::shared_ptr<FailureLog> log_;
  TargetPtr target_;
};

}  // namespace

CandidatePtr make_candidate(std::shared_ptr<Model> model, std::shared_ptr<FailureLog> log) {
  refuse_penalised_outputs(*model);
  if (field_parameter(*model) != nullptr) model = marginal_of_field(std::move(model));
  return std::make_shared<ModelCandidate>(std::move(model), std::move(log));
}

}  // namespace retrodict::impl
