#include "problem/elements.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "distributions/constraint.h"
#include "problem/model.h"

namespace retrodict::impl {
namespace {

using AffineElement = Constraint::Determined;

/// Every element in terms of the model's free ones, and which of them are not free.
struct ElementMap {
  std::vector<AffineElement> elements;
  Indices determined;

  explicit ElementMap(const Model& model) {
    size_t first_free = 0;
    for (const Parameter& parameter : model.parameters) {
      const size_t first = elements.size();
      const Constraint* constraint = parameter.prior.constraint.get();
      elements.resize(first + parameter.whole.size());
      for (size_t i = 0; i < parameter.value.size(); ++i)
        elements[first + (constraint != nullptr ? constraint->free[i] : i)].sources = {first_free +
                                                                                       i};
      for (size_t k = 0; constraint != nullptr && k < constraint->determined.size(); ++k) {
        determined.push_back(first + constraint->determined[k].position);
        AffineElement& element = elements[determined.back()] = constraint->determined[k];
        for (size_t& source : element.sources) source += first_free;
      }
      first_free += parameter.value.size();
    }
  }

  /// The linear part, applied to each column.
  Matrix changes(const Matrix& free) const {
    Matrix all(elements.size(), free.cols());
    for (size_t row = 0; row < all.rows(); ++row) {
      for (const size_t source : elements[row].sources) {
        for (size_t c = 0; c < all.cols(); ++c)
          all(row, c) += elements[row].weight * free(source, c);
      }
    }
    return all;
  }

  Matrix values(const Matrix& free) const {
    if (determined.empty()) return free;
    Matrix all = changes(free);
    for (const size_t row : determined) {
      for (double& value : all.row(row)) {
        value += elements[row].constant;
        if (elements[row].weight < 0 && value < 0)
          value = 0;  // what is left of 1, but for rounding
      }
    }
    return all;
  }

  Matrix covariance(const Matrix& free) const {
    return free.empty() ? free : changes(transpose(changes(free)));
  }
};

void widen_optimum(const ElementMap& map, Optimum& optimum) {
  // An element that is held at 0 adds no error to the rest of its simplex.
  Matrix covariance = optimum.covariance;
  for (size_t i = 0; i < covariance.rows(); ++i) {
    if (optimum.values[i] != 0 || !std::isnan(covariance(i, i))) continue;
    for (size_t j = 0; j < covariance.rows(); ++j) covariance(i, j) = covariance(j, i) = 0;
  }
  covariance = map.covariance(covariance);
  Vector errors(map.elements.size(), kNaN);
  for (size_t i = 0; i < errors.size(); ++i) {
    const Indices& sources = map.elements[i].sources;
    if (sources.size() == 1) {
      errors[i] = optimum.errors[sources[0]];
    } else if (!covariance.empty()) {
      errors[i] = std::sqrt(std::max(covariance(i, i), 0.0));
    }
  }
  for (size_t i = 0; i < covariance.rows(); ++i) {
    if (!std::isnan(errors[i])) continue;
    for (size_t j = 0; j < covariance.rows(); ++j) covariance(i, j) = covariance(j, i) = kNaN;
  }
  optimum.values = map.values(Matrix::repeat(optimum.values)).values();
  optimum.errors = std::move(errors);
  optimum.covariance = std::move(covariance);
}

std::vector<std::string> all_element_names(const Model& model) {
  std::vector<std::string> names;
  for (const Parameter& parameter : model.parameters)
    append(names, parameter.whole.element_names(parameter.name));
  return names;
}

}  // namespace

NamedRows all_elements(const Model& model, const Matrix& parameters) {
  return {all_element_names(model), ElementMap(model).values(parameters)};
}

std::optional<Vector> free_elements(const Parameter& parameter, const Vector& elements) {
  const Constraint* constraint = parameter.prior.constraint.get();
  if (constraint == nullptr) return elements;
  Vector free = pick(elements, constraint->free);
  for (const AffineElement& element : constraint->determined) {
    const double implied = element.constant + element.weight * sum(pick(free, element.sources));
    if (!(std::abs(elements[element.position] - implied) <= kWrittenPrecision)) return std::nullopt;
  }
  return free;
}

void add_determined_elements(const Model& model, CandidateResult& result) {
  const ElementMap map(model);
  if (map.determined.empty()) return;
  result.parameters = all_element_names(model);
  result.determined = map.determined;
  result.covariance = map.covariance(result.covariance);
  for (Optimum& optimum : result.optima) widen_optimum(map, optimum);
}

}  // namespace retrodict::impl
