#include "problem/submodel.h"

#include <algorithm>

namespace retrodict::impl {

std::shared_ptr<Model> model_without(const Model& full, const std::vector<Node>& removed) {
  auto model = std::make_shared<Model>(full.build, full.spec);
  // `full` may itself be such a copy.
  model->budget = full.budget;
  model->observations = full.observations;
  model->extra_log_density = full.extra_log_density;
  model->log_likelihood = full.log_likelihood;
  model->penalty = full.penalty;
  model->forward = full.forward;
  model->parameters = full.parameters;
  std::erase_if(model->parameters, [&](const Parameter& parameter) {
    return std::ranges::count(removed, parameter.value.node) > 0;
  });
  model->order.clear();
  for (const size_t k : full.order) {
    const auto kept =
        std::ranges::find(model->parameters, full.parameters[k].name, &Parameter::name);
    if (kept != model->parameters.end()) model->order.push_back(kept - model->parameters.begin());
  }
  return model;
}

}  // namespace retrodict::impl
