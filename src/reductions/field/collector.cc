#include "reductions/field/collector.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostKeptValues = 20'000'000, kLeastKept = 32, kMostWhole = 10'000;

bool has_predictions(const FieldModel& model) {
  return model.whole->build->description.root.find("predict") != nullptr;
}

/// Some consecutive elements, under another name and shape.
VectorSummary part_of(const VectorSummary& all, size_t first, const NamedValue& value) {
  const auto& [name, form] = value;
  const auto part = [&](const Vector& row) {
    return Vector(row.begin() + first, row.begin() + first + form.size());
  };
  VectorSummary own{name,
                    form.shape,
                    {},
                    part(all.mean),
                    part(all.sd),
                    part(all.mcse),
                    part(all.q05),
                    part(all.q50),
                    part(all.q95),
                    all.draws.columns(first, form.size())};
  if (!form.labels && !form.column_labels) return own;
  for (const std::string& element : form.element_names(""))
    own.labels.push_back(element.substr(1, element.size() - 2));
  return own;
}

void list_elements(const VectorSummary& vector, const Operand& form,
                   std::vector<Quantity>& quantities) {
  size_t i = 0;
  for (std::string& name : form.element_names(vector.name)) {
    quantities.push_back({std::move(name), vector.mean[i], vector.sd[i], vector.mcse[i],
                          vector.q05[i], vector.q50[i], vector.q95[i]});
    ++i;
  }
}

Indices sensors_of(const LinearMap& root) {
  Indices sensors;
  if (root.sparse() == nullptr) return sensors;
  const SparsePattern& pattern = *root.sparse()->pattern;
  for (size_t row = 0; row < pattern.rows(); ++row) {
    if (pattern.starts[row + 1] == pattern.starts[row] + 1)
      sensors.push_back(pattern.columns[pattern.starts[row]]);
  }
  return sensors;
}

/// The field, its other shapes, then the quantities: the order of vectors and of listed elements.
std::vector<NamedValue> reported_forms(const FieldModel& model) {
  std::vector<NamedValue> forms{{model.parameter.name, model.parameter.whole}};
  append(forms, model.quantities.reshaped);
  append(forms, model.quantities.values);
  return forms;
}

}  // namespace

FieldCollector::FieldCollector(const FieldModel& model)
    : model_(model),
      lists_field_(model.size() <= kMostListedElements),
      predicts_(has_predictions(model)),
      quantities_(model.quantities.size) {
  size_t first = 0;
  for (const auto& [_, form] : model.quantities.values) {
    for (size_t i = 0; form.size() <= kMostListedElements && i < form.size(); ++i)
      listed_quantities_.push_back(first + i);
    first += form.size();
  }
}

bool FieldCollector::needs_fields(const FieldModel& model) {
  return model.size() <= kMostListedElements || has_predictions(model);
}

void FieldCollector::add(const Batch& batch) {
  if (!batch.fields.empty() && !field_) field_.emplace(model_.size());
  for (size_t k = 0; k < batch.quantities.rows(); ++k) {
    const double weight = batch.weights.empty() ? 1 : batch.weights[k];
    if (!(weight > 0)) continue;
    ++count_;
    weight_ += weight;
    squared_weight_ += weight * weight;
    if (!batch.fields.empty()) field_->add(batch.fields.row(k), weight);
    quantities_.add(batch.quantities.row(k), weight);
    if (kept_.size() >= kLeastKept &&
        kept_.size() * (kept_[0].listed.size() + 16) > kMostKeptValues)
      continue;
    Vector listed;
    for (size_t copy = 0; lists_field_ && copy <= model_.quantities.reshaped.size(); ++copy)
      append(listed, row_of(batch.fields, k));
    for (const size_t i : listed_quantities_) listed.push_back(batch.quantities(k, i));
    kept_.push_back({batch.theta, std::move(listed),
                     batch.log_likelihood.empty() ? kNaN : batch.log_likelihood[k]});
    kept_weights_.push_back(weight);
    if (predicts_ &&
        whole_.size() < std::clamp(kMostKeptValues / model_.size(), kLeastKept, kMostWhole))
      whole_.push_back(model_.all_parameters(batch.theta, batch.fields.row_block(k, 1)).values());
  }
}

void FieldCollector::add(const Vector& theta, const Matrix& fields,
                         const FieldLikelihood::Values& values, const Vector& weights) {
  add({theta, fields, model_.quantities.at(theta, fields, values.outputs), values.log_likelihood,
       weights});
}

std::vector<VectorSummary> FieldCollector::vectors(Summary summary, const Random& random) const {
  const double inflation =
      std::sqrt(std::max(1.0, weight_ * weight_ / squared_weight_ / summary.ess));
  const auto finished = [&](const VectorAccumulator& accumulator) {
    VectorSummary found;
    accumulator.finish(found, random);
    found.mcse = inflation * found.mcse;
    return found;
  };
  const VectorSummary field = summary.field ? std::move(*summary.field) : finished(*field_);
  const VectorSummary quantities = finished(quantities_);
  std::vector<VectorSummary> all;
  size_t first = 0;
  for (const NamedValue& form : reported_forms(model_)) {
    const bool is_field = all.size() <= model_.quantities.reshaped.size();
    all.push_back(part_of(is_field ? field : quantities, is_field ? 0 : first, form));
    if (!is_field) first += form.second.size();
  }
  all[0].layout = model_.layout;
  if (summary.root != nullptr) all[0].sensors = sensors_of(*summary.root);
  return all;
}

Integrated FieldCollector::finish(Summary summary, Random random) const {
  const size_t count = (summary.draws + 3) / 4 * 4;
  Integrated found;
  const std::vector<NamedValue> forms = reported_forms(model_);
  std::vector<VectorSummary> all = vectors(std::move(summary), random.child("thin"));
  for (size_t k = 0; k < all.size(); ++k) {
    if (!all[k].is_long()) list_elements(all[k], forms[k].second, found.quantities);
    if (all[k].is_long() || k <= model_.quantities.reshaped.size())
      found.vectors.push_back(std::move(all[k]));
  }
  if (kept_.empty()) return found;

  const auto choose = [&](size_t among, size_t wanted) {
    const Vector weights(kept_weights_.begin(), kept_weights_.begin() + among);
    const Indices picked = resample((1 / sum(weights)) * weights, wanted, random);
    return pick(picked, random.permutation(wanted));
  };
  const Indices picked = choose(kept_.size(), count);
  found.parameters = Matrix(kept_[0].theta.size(), count);
  found.values = Matrix(found.quantities.size(), count);
  for (size_t k = 0; k < count; ++k) {
    found.parameters.set_column(k, kept_[picked[k]].theta);
    found.values.set_column(k, kept_[picked[k]].listed);
    found.log_likelihood.push_back(kept_[picked[k]].log_likelihood);
  }
  if (!whole_.empty())
    found.whole = Matrix::from_columns(pick(whole_, choose(whole_.size(), whole_.size())));
  return found;
}

}  // namespace retrodict::impl
