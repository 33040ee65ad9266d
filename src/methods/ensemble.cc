#include "methods/ensemble.h"

#include <cmath>

#include "core/linalg.h"
#include "methods/approximation.h"

namespace retrodict::impl {
namespace {

bool usable(const Evaluation& found, size_t column) {
  return std::isfinite(found.log_likelihood[column] + found.log_prior[column]) &&
         all_finite(found.gradient.column(column));
}

void copy_point(const Evaluation& from, size_t column, Evaluation& to, size_t place) {
  to.log_likelihood[place] = from.log_likelihood[column];
  to.log_prior[place] = from.log_prior[column];
  to.gradient.set_column(place, from.gradient.column(column));
  to.residuals.set_column(place, from.residuals.column(column));
}

/// Draws from the survivors' Gaussian. Where they are too few to span the space, or `cautious`,
/// each failed point goes half way to one of them instead.
Matrix replacements(const Matrix& failed, const Matrix& survivors, bool cautious, Random& random) {
  if (cautious || survivors.cols() <= 2 * survivors.rows()) {
    Indices partners(failed.cols());
    for (size_t& partner : partners) partner = random.below(survivors.cols());
    return 0.5 * (failed + survivors.columns(partners));
  }
  const Matrix factor = lower_factor(deviations(survivors, 1 / std::sqrt(survivors.cols())));
  return shifted(factor * random.normals(failed.rows(), failed.cols()), column_mean(survivors));
}

}  // namespace

Vector column_mean(const Matrix& points) {
  Vector mean(points.rows());
  for (size_t r = 0; r < mean.size(); ++r) mean[r] = sum(points.row(r)) / points.cols();
  return mean;
}

Matrix deviations(const Matrix& points, double factor) {
  return factor * shifted(points, -1.0 * column_mean(points));
}

Vector squared_lengths(const Matrix& points) {
  Vector lengths(points.cols());
  for (size_t r = 0; r < points.rows(); ++r) {
    const std::span<const double> row = points.row(r);
    for (size_t c = 0; c < row.size(); ++c) lengths[c] += row[c] * row[c];
  }
  return lengths;
}

Matrix matched_normals(size_t dimension, size_t count, Random& random) {
  if (count <= dimension) return random.normals(dimension, count);
  const bool mirrored = count % 2 == 0 && count >= 2 * dimension;
  Matrix normals = random.normals(dimension, mirrored ? count / 2 : count);
  if (mirrored) normals.append_columns(-1.0 * normals);
  const Matrix centred = deviations(normals);
  return solve_lower(lower_factor((1 / std::sqrt(count)) * centred), centred);
}

Evaluation evaluate_survivors(Matrix& members, Random& random,
                              const std::function<Evaluation(const Matrix&)>& evaluate) {
  constexpr size_t kBoldRounds = 4;
  constexpr size_t kRounds = 20;
  Evaluation found = evaluate(members);
  for (size_t round = 0;; ++round) {
    Indices failed;
    Indices alive;
    for (size_t j = 0; j < members.cols(); ++j) (usable(found, j) ? alive : failed).push_back(j);
    if (failed.empty()) return found;
    if (alive.empty()) throw NoFoothold();
    if (round == kRounds) {
      for (size_t place : failed) {
        const size_t twin = alive[random.below(alive.size())];
        members.set_column(place, members.column(twin));
        copy_point(found, twin, found, place);
      }
      return found;
    }
    const Matrix fresh =
        replacements(members.columns(failed), members.columns(alive), round >= kBoldRounds, random);
    const Evaluation again = evaluate(fresh);
    for (size_t i = 0; i < failed.size(); ++i) {
      members.set_column(failed[i], fresh.column(i));
      copy_point(again, i, found, failed[i]);
    }
  }
}

}  // namespace retrodict::impl
