#pragma once

// A Gaussian q = N(μ + x, H⁻¹) near a field's posterior, and Δ = log(prior × likelihood / q). At
// the offset δ from its centre, C⁻¹ cancels:
//
//   Δ = log likelihood − αᵀδ + ½ |R δ|² − ½ αᵀx − ½ log det S.

#include "problem/field/field_fit.h"

namespace retrodict::impl {

/// Each matrix has a row for each particle.
struct Particles {
  Matrix offsets;                  ///< in the reference's coordinates, as the forces are
  FieldLikelihood::Values values;  ///< without the gradient
  Vector log_ratios;               ///< Δ
  Matrix forces, accelerations;    ///< ∇Δ and H⁻¹ ∇Δ, where they were asked for

  size_t size() const { return log_ratios.size(); }
  /// Puts one of the others in the place of one of its own.
  void take(size_t place, const Particles& others, size_t which);
};

class Reference {
 public:
  /// The model must outlive it.
  Reference(const FieldModel& model, const FieldFit& fit);

  const FieldModel& model() const { return *model_; }
  const Vector& theta() const { return theta_; }
  const Conditional& gaussian() const { return *conditional_; }
  /// Offsets, a row for each.
  Matrix draw(size_t count, const Random& random) const;
  Matrix fields(const Matrix& offsets) const;
  /// Runs the model. Throws Stopped.
  Particles at(Matrix offsets, bool forces) const;

  /// Moves it from the mode towards the Gaussian that is nearest in Kullback-Leibler divergence,
  /// where the gradient's *mean* vanishes (Opper and Archambeau 2009). That takes out the part of Δ
  /// that is linear in δ, which for a rough field is the largest. It takes fewer draws if it is
  /// `thrifty`, or has a forward model. Throws Stopped.
  void refine(const Random& random, bool thrifty = false);

  /// Forms F with F Fᵀ = H⁻¹, if that repays itself within so many moves, as it does where the data
  /// are as many as the elements. Offsets are then F⁻¹ δ. It cannot be refined afterwards.
  void whiten(double moves);

  /// Of its runs of the model.
  struct Tally {
    size_t runs = 0, failed = 0;
    std::string cause;
  };
  mutable Tally tally;

 private:
  struct Averages {
    double log_ratio = 0;
    Vector force;
    Matrix fields;  ///< the first of the draws
  };
  /// Over mirrored pairs of draws.
  Averages averages(size_t count, const Random& random) const;
  /// δ, from offsets.
  Matrix displacements(const Matrix& offsets) const;
  Matrix about_centre(Matrix displacements) const;
  /// At these δ, with forces along δ. It leaves out the offsets and the accelerations.
  Particles with_forces(const Matrix& offsets, bool forces) const;

  const FieldModel* model_;
  Vector theta_;
  FieldModel::Prior prior_;
  Vector offset_, pull_;
  ConditionalPtr conditional_;
  std::shared_ptr<const Matrix> factor_;  ///< F, or null
};

}  // namespace retrodict::impl
