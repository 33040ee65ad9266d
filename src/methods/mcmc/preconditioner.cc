#include "methods/mcmc/preconditioner.h"

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl::mcmc {
namespace {

/// Each column of `batch` mapped by its own chart: map(frame, columns).
template <class Map>
Matrix map_by_chart(const std::vector<Chart>& charts, const Matrix& batch, const Indices& labels,
                    Map map) {
  if (charts.size() == 1) return map(charts[0].map, batch);
  Matrix result(batch.rows(), batch.cols());
  for (size_t k = 0; k < charts.size(); ++k) {
    Indices members;
    for (size_t c = 0; c < labels.size(); ++c) {
      if (labels[c] == k) members.push_back(c);
    }
    if (members.empty()) continue;
    const Matrix mapped = map(charts[k].map, batch.columns(members));
    for (size_t c = 0; c < members.size(); ++c) result.set_column(members[c], mapped.column(c));
  }
  return result;
}

}  // namespace

MixturePreconditioner::MixturePreconditioner(TargetPtr target, std::vector<Chart> charts,
                                             bool with_gradient)
    : target_(std::move(target)), charts_(std::move(charts)), with_gradient_(with_gradient) {}

Mixture MixturePreconditioner::mixture() const {
  std::vector<Component> components;
  components.reserve(charts_.size());
  for (const Chart& chart : charts_) {
    components.push_back({chart.weight, chart.map.centre(), chart.map.covariance()});
  }
  return Mixture(std::move(components));
}

void MixturePreconditioner::evaluate(std::vector<Walker>& walkers) {
  std::vector<Walker*> pointers;
  pointers.reserve(walkers.size());
  for (Walker& walker : walkers) pointers.push_back(&walker);
  evaluate(pointers);
}

void MixturePreconditioner::evaluate(std::span<Walker* const> walkers) {
  const size_t dimension = walkers.front()->position.size();
  if (whitened_.cols() != walkers.size()) {
    whitened_ = points_ = gradients_ = Matrix(dimension, walkers.size());
  }
  for (size_t c = 0; c < walkers.size(); ++c) whitened_.set_column(c, walkers[c]->position);
  if (charts_.size() > 1) return evaluate_across_charts(walkers);

  const AffineMap& map = charts_[0].map;
  map.place(whitened_, points_);
  const Evaluation evaluation =
      target_->evaluate(points_, with_gradient_ ? Target::Extra::gradient : Target::Extra::none);
  if (with_gradient_) map.whiten_gradients(evaluation.gradient, gradients_);
  hand_out(evaluation, walkers);
}

void MixturePreconditioner::evaluate_across_charts(std::span<Walker* const> walkers) {
  Indices labels;
  for (const Walker* walker : walkers) labels.push_back(walker->chart);
  points_ = place(whitened_, labels);
  Evaluation evaluation =
      target_->evaluate(points_, with_gradient_ ? Target::Extra::gradient : Target::Extra::none);
  const Matrix log_shares = log_responsibilities(points_);
  if (with_gradient_) {
    // ∇ log rₖ = Σⱼ rⱼ Aⱼ⁻ᵀ zⱼ − Aₖ⁻ᵀ zₖ. The chart's own term is added once whitened.
    for (size_t j = 0; j < charts_.size(); ++j) {
      const auto log_share = log_shares.row(j);
      if (largest(log_share) < -40) continue;
      const Vector share = exp_each({log_share.begin(), log_share.end()});
      const Matrix pull = charts_[j].map.place_gradients(charts_[j].map.whiten(points_));
      for (size_t i = 0; i < pull.rows(); ++i) {
        for (size_t c = 0; c < pull.cols(); ++c) evaluation.gradient(i, c) += share[c] * pull(i, c);
      }
    }
    const auto whiten = [](const AffineMap& map, const Matrix& gradients) {
      Matrix whitened = gradients;
      map.whiten_gradients(gradients, whitened);
      return whitened;
    };
    gradients_ = map_by_chart(charts_, evaluation.gradient, labels, whiten) - whitened_;
  }
  hand_out(evaluation, walkers);
  for (size_t c = 0; c < walkers.size(); ++c) {
    const double log_share = log_shares(labels[c], c);
    walkers[c]->log_density += std::isnan(log_share) ? -kInfinity : log_share;
  }
}

void MixturePreconditioner::hand_out(const Evaluation& evaluation,
                                     std::span<Walker* const> walkers) const {
  for (size_t c = 0; c < walkers.size(); ++c) {
    Walker& walker = *walkers[c];
    walker.log_likelihood = evaluation.log_likelihood[c];
    walker.log_posterior = walker.log_likelihood + evaluation.log_prior[c];
    walker.log_density = walker.log_posterior + charts_[walker.chart].map.log_determinant();
    if (!with_gradient_) continue;
    walker.gradient.resize(gradients_.rows());
    double total = 0;
    for (size_t i = 0; i < gradients_.rows(); ++i) total += walker.gradient[i] = gradients_(i, c);
    if (!std::isfinite(total)) walker.log_density = -kInfinity;
  }
}

Matrix MixturePreconditioner::place(const Matrix& whitened, const Indices& charts) const {
  return map_by_chart(charts_, whitened, charts, [](const AffineMap& map, const Matrix& batch) {
    Matrix points(batch.rows(), batch.cols());
    map.place(batch, points);
    return points;
  });
}

Matrix MixturePreconditioner::place_gradients(const Matrix& whitened, const Indices& charts) const {
  return map_by_chart(charts_, whitened, charts, [](const AffineMap& map, const Matrix& batch) {
    return map.place_gradients(batch);
  });
}

Matrix MixturePreconditioner::log_responsibilities(const Matrix& points) const {
  Matrix terms(charts_.size(), points.cols());
  for (size_t k = 0; k < charts_.size(); ++k) {
    const Matrix whitened = charts_[k].map.whiten(points);
    const auto term = terms.row(k);
    std::ranges::fill(term, std::log(charts_[k].weight) - charts_[k].map.log_determinant());
    for (size_t i = 0; i < whitened.rows(); ++i) {
      for (size_t c = 0; c < term.size(); ++c) term[c] -= whitened(i, c) * whitened(i, c) / 2;
    }
  }
  for (size_t c = 0; c < terms.cols(); ++c) {
    const double total = log_sum_exp(terms.column(c));
    for (size_t k = 0; k < terms.rows(); ++k) terms(k, c) -= total;
  }
  return terms;
}

}  // namespace retrodict::impl::mcmc
