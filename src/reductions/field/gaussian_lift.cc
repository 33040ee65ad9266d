#include "reductions/field/gaussian_lift.h"

#include <algorithm>
#include <cmath>

#include "core/grace.h"
#include "core/linalg.h"
#include "core/parallel.h"
#include "diagnostics/weights.h"
#include "methods/ensemble.h"
#include "reductions/field/collector.h"
#include "reductions/field/determinant.h"
#include "reductions/field/policy.h"

namespace retrodict::impl {
namespace {

using namespace field_policy;

/// Some of the draws, all at one point of the sample.
struct ThetaGroup {
  size_t point, count;
};

/// `count` draws, shared among at most `most` points that are chosen by weight. In random order, so
/// that the first few stand for the whole.
std::vector<ThetaGroup> theta_groups(const Sample& sample, size_t most, size_t count,
                                     Random random) {
  const Indices points = resample(weights_of(sample), most, random);
  std::vector<ThetaGroup> groups;
  for (size_t k = 0; k < most; ++k) {
    if (k == 0 || points[k] != points[k - 1]) groups.push_back({points[k], 0});
    groups.back().count += (k + 1) * count / most - k * count / most;
  }
  return pick(groups, random.permutation(groups.size()));
}

void flag_once(const Stopped& stop, Inference& inference) {
  const Diagnostic stopped = stopped_flag(stop);
  if (std::ranges::count(inference.warnings, stopped.code, &Diagnostic::code) == 0)
    inference.warnings.push_back(stopped);
}

size_t affordable(double work, double each, size_t least, size_t most) {
  return static_cast<size_t>(std::min<double>(std::max<double>(work / each, least), most));
}

class GaussianLift {
 public:
  GaussianLift(const FieldModel& model, const Sample& sample, const FieldFit& first, bool varies,
               const Context& context)
      : model_(model),
        sample_(sample),
        first_(first),
        varies_(varies),
        whole_(FieldCollector::needs_fields(model) ||
               (model.quantities.size > 0 && !model.quantities.has_functionals())),
        costs_(first.conditional->nanoseconds()),
        grace_(context.budget, kReductionGraceSeconds),
        random_(context.random.child("lift")),
        wanted_(4 * static_cast<size_t>(std::ceil(std::clamp(context.ess, 1000.0, 1e6) / 4))),
        collector_(model) {
    if (!varies && whole_) mean_ = first.mean();
  }

  void run(Inference& inference) {
    const size_t count = whole_    ? affordable(kDrawingWork, costs_.draw, kLeastDraws, wanted_)
                         : varies_ ? wanted_
                                   : std::max(wanted_, kLeastCheapDraws);
    const bool refits = varies_ && (whole_ || model_.quantities.size > 0);
    const size_t most =
        refits ? affordable(kDrawingWork, costs_.making, kLeastDraws, count) : count;
    std::optional<VectorSummary> field;
    try {
      draw_all(theta_groups(sample_, most, count, random_.child("groups")), refits);
      if (!varies_ || !whole_ || count < wanted_) field = map_field();
      if (const double draws = first_.conditional->variance_draws(); field && draws > 0) {
        inference.warnings.push_back(note(
            "few-field-draws", {{"draws", draws}, {"percent", 100 / std::sqrt(2 * draws)}}, "map"));
      }
    } catch (const Stopped& stop) {
      flag_once(stop, inference);
      if (!whole_ || collector_.count() == 0) field = unmapped_field();
    }
    const double drawn = std::min<double>(most, collector_.count());
    if (drawn < wanted_ && !inference.flagged())
      inference.warnings.push_back(note("few-field-draws", {{"draws", drawn}}));
    const bool sampled = varies_ && sample_.kind != Sample::Kind::quadrature;
    inference.integrated =
        collector_.finish({std::min(wanted_, collector_.count()),
                           1 / (1 / drawn + (sampled ? 1 / worth_of(inference) : 0)),
                           std::move(field), &first_.conditional->root},
                          random_.child("finish"));
  }

 private:
  Vector theta_at(size_t point) const { return sample_.parameters.column(point); }

  FieldFit fit_at(size_t point) const {
    FieldFit fit = fit_field(model_, theta_at(point));
    if (!fit.conditional)
      throw std::runtime_error("the field has no fit at a posterior draw: " + fit.failure);
    return fit;
  }

  FieldCollector::Batch draw_fields(const FieldFit& fit, const Vector& theta, size_t count,
                                    const Random& random) const {
    const Matrix fields = fit.conditional->draw(count, random) +
                          transpose(Matrix::repeat(varies_ ? fit.mean() : mean_, count));
    FieldLikelihood::Values values{.outputs = Matrix(1, 1, kNaN)};
    if (model_.whole->forward)
      values.outputs = Matrix(1, model_.whole->forward->outputs.size(), kNaN);
    if (model_.likelihood.is_linear() &&
        (!model_.whole->forward || model_.quantities.needs_outputs))
      values = model_.likelihood.evaluate(theta, fields, false);
    return {theta, fields, model_.quantities.at(theta, fields, values.outputs),
            values.log_likelihood};
  }

  FieldCollector::Batch draw_functionals(const FieldFit& fit, const Vector& theta, size_t count,
                                         Random random) const {
    if (model_.quantities.size == 0) return {theta, {}, Matrix(count, 0)};
    const bool linear = !fit.data.empty();
    const auto [map, values] =
        model_.quantities.functionals(theta, linear ? fit.prior.mean : fit.mean());
    const auto [shift, covariance] =
        fit.conditional->marginal(map, linear ? fit.data : Vector(fit.conditional->root.rows()));
    const Matrix root = symmetric_spectrum(covariance).map([](double variance) {
      return std::sqrt(std::max(variance, 0.0));
    });
    const Matrix normals =
        varies_ ? random.normals(map.rows(), count) : matched_normals(map.rows(), count, random);
    return {theta,
            {},
            model_.quantities.at_functionals(theta,
                                             transpose(shifted(root * normals, values + shift)))};
  }

  /// Small groups go side by side on the threads, and a large one in pieces.
  void draw_all(const std::vector<ThetaGroup>& groups, bool refits) {
    constexpr double kMostPrivateNanoseconds = 1e8;
    const size_t piece = whole_ ? fields_at_once(model_.size()) : kLeastCheapDraws;
    const bool in_order = model_.whole->forward || costs_.making > kMostPrivateNanoseconds;
    for (size_t first = 0, last = 0; first < groups.size(); first = last) {
      size_t count = groups[last++].count;
      while (!in_order && last < groups.size() && last - first < 64 &&
             count + groups[last].count <= piece)
        count += groups[last++].count;
      std::vector<FieldCollector::Batch> batches(last - first);
      parallel_for(batches.size(), refits ? costs_.making : 1, [&](size_t k) {
        const auto [point, wanted] = groups[first + k];
        const FieldFit fit = refits ? fit_at(point) : first_;
        for (size_t done = 0; done < wanted; done += piece) {
          if (first > 0 || done > 0) grace_.limit().require(0);
          if (done > 0) collector_.add(batches[k]);  // such a group is alone
          const Random random = random_.child(point).child(done);
          const size_t size = std::min(piece, wanted - done);
          batches[k] = whole_ ? draw_fields(fit, theta_at(point), size, random)
                              : draw_functionals(fit, theta_at(point), size, random);
        }
      });
      for (const FieldCollector::Batch& batch : batches) collector_.add(batch);
    }
  }

  /// The mixture of the Gaussians at a few θ.
  VectorSummary map_field() const {
    const size_t size = model_.size();
    const size_t most = varies_ ? affordable(kMappingWork, costs_.making + costs_.variances,
                                             kLeastComponents, kMostComponents)
                                : 1;
    const size_t shown = affordable(kMappingWork, costs_.draw, 4, thinned_draws(size));
    VectorSummary field{.sd = Vector(size), .mcse = Vector(size), .draws = Matrix(0, size)};
    VectorAccumulator means(size);
    size_t done = 0;
    for (const auto& [point, count] : theta_groups(sample_, most, most, random_.child("maps"))) {
      grace_.limit().require(0);
      const FieldFit fit = varies_ ? fit_at(point) : first_;
      field.mean = fit.mean();
      for (size_t k = 0; most > 1 && k < count; ++k) means.add(field.mean);
      field.sd =
          std::move(field.sd) + (1.0 * count / most) * fit.conditional->variances(grace_.limit());
      const size_t own = (done += count) * shown / most - field.draws.rows();
      if (own == 0) continue;
      field.draws.append_rows(fit.conditional->draw(own, random_.child("shown").child(point)) +
                              transpose(Matrix::repeat(field.mean, own)));
    }
    VectorSummary among{.mean = field.mean, .sd = Vector(size), .mcse = Vector(size)};
    if (most > 1) means.finish(among, random_);
    field.mean = std::move(among.mean);
    field.mcse = std::move(among.mcse);
    for (size_t i = 0; i < size; ++i)
      field.sd[i] = std::sqrt(field.sd[i] + among.sd[i] * among.sd[i]);
    field.set_normal_quantiles();
    return field;
  }

  /// All that there is time for.
  VectorSummary unmapped_field() const {
    const Vector unknown(model_.size(), kNaN);
    VectorSummary field{.mean = first_.mean(), .sd = unknown, .mcse = unknown};
    field.set_normal_quantiles();
    return field;
  }

  const FieldModel& model_;
  const Sample& sample_;
  const FieldFit& first_;
  bool varies_;  ///< the fit, with θ
  bool whole_;   ///< whole fields are drawn for the quantities
  Conditional::Costs costs_;
  Grace grace_;
  Random random_;
  size_t wanted_;
  Vector mean_;
  FieldCollector collector_;
};

}  // namespace

void lift_gaussian(const FieldModel& model, const FieldFit* shared, const Context& context,
                   Inference& inference) {
  const Sample& sample = inference.sample;
  if (shared != nullptr) return GaussianLift(model, sample, *shared, false, context).run(inference);
  const Vector weights = weights_of(sample);
  try {
    const FieldFit first = fit_field(
        model, sample.parameters.column(std::ranges::max_element(weights) - weights.begin()));
    if (!first.conditional) return;
    refine_determinant(*first.conditional, context, inference);
    GaussianLift(model, sample, first, true, context).run(inference);
  } catch (const Stopped& stop) {
    flag_once(stop, inference);
  }
}

VectorSummary summary_of_fit(const FieldModel& model, const FieldFit& fit) {
  VectorSummary field{.name = model.parameter.name,
                      .shape = model.parameter.whole.shape,
                      .mean = fit.mean(),
                      .sd = fit.conditional->variances(Budget()),
                      .mcse = Vector(model.size(), kNaN),
                      .layout = model.layout};
  for (double& sd : field.sd) sd = std::sqrt(sd);
  if (model.parameter.whole.labels) field.labels = *model.parameter.whole.labels;
  field.set_normal_quantiles();
  return field;
}

}  // namespace retrodict::impl
