// The data are assimilated in shares that add up to one (Emerick and Reynolds 2013), in the space
// of the members. With the whitened outputs' deviations Y = U Σ Vᵀ, an element moves by its
// regression on each row of Vᵀ. Those are uncorrelated, so each coefficient can be localised on its
// own: a sample correlation c among N members is shrunk by c² / (c² + 1 / N), after Furrer and
// Bengtsson (2007). That needs no positions for the data.

#include "reductions/field/ensemble.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "linalg/blocked.h"
#include "reductions/field/collector.h"
#include "retrodict/error.h"

namespace retrodict::impl {
namespace {

constexpr size_t kUsualMembers = 100, kUsualRounds = 8;
constexpr double kLocalisation = 1;

Vector mean_row(const Matrix& rows) {
  return (Matrix(1, rows.rows(), 1.0 / rows.rows()) * rows).values();
}

Matrix centred(const Matrix& rows) {
  return rows - transpose(Matrix::repeat(mean_row(rows), rows.rows()));
}

class FieldEnsemble {
 public:
  FieldEnsemble(const FieldModel& model, size_t count, bool localises, const Random& random)
      : model_(model), localises_(localises), random_(random) {
    const FieldModel::Prior prior = model.prior({});
    members_ = centred(prior.covariance->draw(count, random.child("members"))) +
               transpose(Matrix::repeat(prior.mean, count));
  }

  const Matrix& members() const { return members_; }
  const FieldLikelihood::Values& values() const { return values_; }

  /// A member at which the model fails becomes a copy of one at which it works. False if there are
  /// too few of those.
  bool evaluate() {
    values_ = model_.likelihood.evaluate({}, members_, false);
    Indices working, chosen;
    for (size_t k = 0; k < members_.rows(); ++k) {
      if (std::isfinite(values_.log_likelihood[k])) working.push_back(k);
    }
    if (2 * working.size() < members_.rows()) return false;
    for (size_t k = 0; k < members_.rows(); ++k)
      chosen.push_back(std::isfinite(values_.log_likelihood[k]) ? k : working[k % working.size()]);
    if (working.size() < chosen.size()) {
      members_ = transpose(transpose(members_).columns(chosen));
      values_.outputs = transpose(transpose(values_.outputs).columns(chosen));
      values_.log_likelihood = pick(values_.log_likelihood, chosen);
    }
    residuals_ = model_.likelihood.residuals({}, members_, values_.outputs);
    return true;
  }

  double mean_misfit() const {
    return dot(residuals_.values(), residuals_.values()) / residuals_.values().size();
  }

  void assimilate(double share, bool square_root) {
    const size_t count = members_.rows();
    const double root = std::sqrt(count - 1.0);
    const Matrix residuals = std::sqrt(share) * residuals_;
    const SingularValues parts = singular_values((1 / root) * centred(residuals));
    const Matrix along = residuals * parts.right;
    const Vector mean = mean_row(along);
    const Matrix noise = centred(random_.normals(count, mean.size()));
    Matrix moves(count, mean.size());
    for (size_t j = 0; j < mean.size(); ++j) {
      const double s = parts.values[j], gain = s / (1 + s * s);
      for (size_t k = 0; k < count; ++k) {
        moves(k, j) =
            square_root ? -gain * mean[j] + (1 / std::sqrt(1 + s * s) - 1) * root * parts.left(k, j)
                        : gain * (noise(k, j) - along(k, j));
      }
    }
    members_ = std::move(members_) + blocked_product(moves, regressions(parts.left));
  }

 private:
  /// Of each element on each unit column, localised.
  Matrix regressions(const Matrix& columns) const {
    const size_t count = members_.rows();
    const Matrix deviations = (1 / std::sqrt(count - 1.0)) * centred(members_);
    Matrix coefficients = blocked_product(transpose(columns), deviations);
    if (!localises_) return coefficients;
    Vector noise(members_.cols());
    for (size_t k = 0; k < count; ++k) {
      for (size_t i = 0; i < noise.size(); ++i)
        noise[i] += kLocalisation * deviations(k, i) * deviations(k, i) / count;
    }
    for (size_t j = 0; j < coefficients.rows(); ++j) {
      for (size_t i = 0; i < noise.size(); ++i) {
        const double square = coefficients(j, i) * coefficients(j, i);
        coefficients(j, i) *= square > 0 ? square / (square + noise[i]) : 0;
      }
    }
    return coefficients;
  }

  const FieldModel& model_;
  bool localises_;
  Random random_;
  Matrix members_, residuals_;
  FieldLikelihood::Values values_;
};

/// Shares that grow by one ratio and add up to 1, from a first that is small enough for the prior's
/// misfit (Rafiee and Reynolds 2017).
Vector geometric_shares(size_t rounds, double first) {
  if (rounds == 1 || first * rounds >= 1) return Vector(rounds, 1.0 / rounds);
  double ratio = 1 / first;
  for (int k = 0; k < 200; ++k) ratio = std::pow(1 + (ratio - 1) / first, 1.0 / rounds);
  Vector shares{1};
  while (shares.size() < rounds) shares.push_back(ratio * shares.back());
  return (1 / sum(shares)) * shares;
}

}  // namespace

void run_field_ensemble(const FieldModel& model, bool square_root, size_t most_runs,
                        const Context& context, Inference& inference) {
  const ConfigNode& options = context.options;
  const char* rounds_key = square_root ? "iterations" : "rounds";
  options.allow_only({"members", rounds_key, "localise"});
  if (!model.likelihood.has_residuals())
    throw InputError("es-mda and eki need normal noise; use --method auto");
  const size_t count = options.count_or("members", kUsualMembers, 4, 10'000);
  const size_t rounds = options.count_or(
      rounds_key, std::clamp<size_t>(most_runs / count, 2, kUsualRounds + 1) - 1, 1, 10'000);
  FieldEnsemble ensemble(model, count, options.flag_or("localise", true), context.random);
  Trace misfits{"mean squared residual"};
  bool evaluated = false;
  try {
    Vector shares;
    for (size_t round = 0; (evaluated = ensemble.evaluate()); ++round) {
      misfits.values.push_back(ensemble.mean_misfit());
      if (round == rounds) break;
      if (round == 0) shares = geometric_shares(rounds, 1 / misfits.values[0]);
      context.budget.report("assimilating", 1.0 * round / rounds);
      context.budget.require(count);
      ensemble.assimilate(shares[round], square_root);
      evaluated = false;
    }
  } catch (const Stopped& stop) {
    inference.warnings.push_back(stopped_flag(stop));
  }
  if (!evaluated && !inference.flagged()) {
    inference.warnings.push_back(
        flag("field-unverified",
             {{"name", model.parameter.name}, {"cause", ensemble.values().cause}}, "no fit"));
  }
  if (!evaluated) return;
  FieldCollector collector(model);
  collector.add({}, ensemble.members(), ensemble.values());
  inference.route = square_root ? "field eki" : "field es-mda";
  inference.approximate_sample = true;
  inference.sample = {Matrix(0, 1)};
  inference.traces = {std::move(misfits)};
  inference.integrated = collector.finish({count}, context.random.child("finish"));
  inference.warnings.push_back(flag("field-unverified", {{"members", 1.0 * count}}, "ensemble"));
}

}  // namespace retrodict::impl
