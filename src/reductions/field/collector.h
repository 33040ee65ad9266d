#pragma once

#include "contract/inference.h"
#include "diagnostics/vector_accumulator.h"
#include "problem/field/field_model.h"

namespace retrodict::impl {

/// Gathers weighted draws of a field and of its quantities as they come, in bounded memory.
class FieldCollector {
 public:
  explicit FieldCollector(const FieldModel& model);

  /// Whether a result lists the field's elements or predicts from them, and so needs whole draws.
  static bool needs_fields(const FieldModel& model);

  /// At one θ. Each matrix has a row for each draw.
  struct Batch {
    Vector theta;
    Matrix fields;  ///< empty where only the quantities were drawn
    Matrix quantities;
    Vector log_likelihood;  ///< may be empty
    Vector weights;         ///< empty for equal ones
  };
  void add(const Batch& batch);
  /// The same, from the forward model's outputs.
  void add(const Vector& theta, const Matrix& fields, const FieldLikelihood::Values& values,
           const Vector& weights = {});
  size_t count() const { return count_; }

  struct Summary {
    size_t draws = 0;  ///< to list
    /// The independent draws that all are worth, where that is less than their weights say.
    double ess = kInfinity;
    /// The field's own statistics and thinned draws, where they are known better than from these.
    std::optional<VectorSummary> field;
    const LinearMap* root = nullptr;  ///< shows which elements are observed
  };
  Integrated finish(Summary summary, Random random) const;

 private:
  struct Kept {
    Vector theta, listed;
    double log_likelihood;
  };
  std::vector<VectorSummary> vectors(Summary summary, const Random& random) const;

  const FieldModel& model_;
  bool lists_field_, predicts_;
  Indices listed_quantities_;
  std::optional<VectorAccumulator> field_;
  VectorAccumulator quantities_;
  size_t count_ = 0;
  double weight_ = 0, squared_weight_ = 0;
  std::vector<Kept> kept_;
  Vector kept_weights_;
  std::vector<Vector> whole_;  ///< the first of those, with all the parameters
};

}  // namespace retrodict::impl
