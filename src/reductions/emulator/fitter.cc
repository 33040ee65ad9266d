// Hyperparameters are chosen by a pattern search on what matters: the error in the log-likelihood
// at the runs near the posteriors, each left out in turn.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "importance/weighted_sample.h"
#include "reductions/emulator/emulator.h"

namespace retrodict::impl {
namespace {

/// Positions among the hyperparameters. Those after them stretch one feature each.
enum Hyperparameter : std::uint8_t {
  kLength,
  kInputLogs,
  kOutputLogs,
  kNoise,
  kFarNoise,
  kWhitening,
  kShared
};
/// The steps that each may take from its default, down and up.
constexpr std::array<std::pair<int, int>, kShared + 1> kStepRanges{
    {{-4, 5}, {0, 1}, {0, 1}, {-3, 4}, {-3, 4}, {-1, 1}, {-3, 4}}};
constexpr double kDefaultLength = 4, kLengthStep = 2;  // in radii of the cloud
constexpr double kDefaultNoise = 1e-5, kNoiseStep = 20;
constexpr size_t kLeastCloud = 4;
constexpr double kOutputWeight =
    0.3;  // of an error in the outputs, in sds, against one in the log-likelihood

Matrix gathered(std::span<const ModelRun> runs, const Indices& chosen, Vector ModelRun::* part) {
  Matrix all((runs[chosen[0]].*part).size(), chosen.size());
  for (size_t c = 0; c < chosen.size(); ++c) all.set_column(c, runs[chosen[c]].*part);
  return all;
}

/// The latest drawn runs that worked: the earlier ones may be far from the posteriors. Without
/// enough of those, the search's last runs.
Indices cloud_of(std::span<const ModelRun> runs, size_t dimension) {
  constexpr size_t kLeast = 48, kLeastPerDimension = 4, kMost = 256;
  Indices worked, drawn;
  for (size_t r = 0; r < runs.size(); ++r) {
    if (runs[r].outputs.empty()) continue;
    worked.push_back(r);
    if (runs[r].drawn) drawn.push_back(r);
  }
  const bool enough = drawn.size() >= dimension + kLeastCloud;
  Indices& from = enough ? drawn : worked;
  const size_t count =
      enough ? std::clamp(drawn.size() * 2 / 3, kLeast + kLeastPerDimension * dimension, kMost)
             : 2 * (dimension + kLeastCloud);
  from.erase(from.begin(), from.end() - std::min(count, from.size()));
  return from;
}

/// Whether the likelihood fails once the outputs that keep within a bound are put just beyond it.
OutputBounds bounds_on(const Matrix& cloud, const EmulatorFitter::Likelihood& likelihood) {
  constexpr double kBeyond = 1e-3;
  Matrix tried = Matrix::repeat(cloud.column(cloud.cols() - 1), 3);
  for (size_t i = 0; i < cloud.rows(); ++i) {
    const auto [low, high] = std::ranges::minmax(cloud.row(i));
    if (low >= 0) tried(i, 1) = -kBeyond * high;
    if (low >= 0 && high <= 1) tried(i, 2) = 1 + kBeyond;
  }
  const Vector found = likelihood(tried);
  const auto fails = [&](size_t k) { return std::isfinite(found[0]) && !std::isfinite(found[k]); };
  return {fails(1), fails(2)};
}

/// One set of runs, in each of the charts that the search may ask for.
class Training {
 public:
  Training(std::span<const ModelRun> runs, Indices cloud, const EmulatorPolicy& policy,
           size_t dimension, bool forecasts, const EmulatorFitter::Likelihood& likelihood)
      : runs_(runs),
        cloud_(std::move(cloud)),
        likelihood_(likelihood),
        output_weight_(forecasts ? kOutputWeight : 0) {
    const Matrix inputs = gathered(runs, cloud_, &ModelRun::inputs);
    const Matrix outputs = gathered(runs, cloud_, &ModelRun::outputs);
    // Few inputs keep every axis, even one that only bends with the parameters.
    const size_t axes = inputs.rows() <= policy.most_dimension ? inputs.rows() : dimension;
    const OutputBounds bounds = bounds_on(outputs, likelihood);
    for (const bool logs : {true, false}) {
      input_charts_.push_back(std::make_shared<InputChart>(inputs, logs, axes));
      output_charts_.push_back(
          std::make_shared<OutputChart>(outputs, !logs, policy.most_rank, bounds));
    }
    true_likelihoods_ = likelihood(outputs);
    if (!varies()) return;
    choose_runs(policy.most_training_runs);
    const Matrix all_inputs = gathered(runs, chosen_, &ModelRun::inputs);
    const Matrix all_outputs = gathered(runs, chosen_, &ModelRun::outputs);
    const double level = weighted_quantiles(true_likelihoods_, {}, {0.5})[0];
    leads_ = log_ratios(likelihood(all_outputs), Vector(size(), level));
    for (size_t k = 0; k < 2; ++k) {
      points_.push_back(input_charts_[k]->coordinates(all_inputs));
      held_.push_back(input_charts_[k]->holds(all_inputs));
      values_.push_back(transpose(output_charts_[k]->coordinates(all_outputs)));
    }
    // Another candidate's run may lie where these parameters cannot reach.
    for (size_t r = 0; r < size(); ++r) leads_[r] = held_[0][r] ? leads_[r] : -kInfinity;
  }

  bool varies() const {
    return input_charts_[0]->size() > 0 && input_charts_[1]->size() > 0 &&
           output_charts_[0]->varying() > 0;
  }
  size_t size() const { return chosen_.size(); }
  size_t features() const { return input_charts_[0]->size(); }

  struct Trial {
    Emulator::Parts parts;
    double score = kInfinity;
  };
  Trial attempt(const std::vector<int>& steps) const {
    constexpr double kWildest = 1e12, kTypicalSquare = 4, kClearLead = 3;
    Trial trial;
    Emulator::Parts& parts = trial.parts;
    parts.input_chart = input_charts_[steps[kInputLogs]];
    parts.output_chart = output_charts_[steps[kOutputLogs]];
    const double length = kDefaultLength * std::pow(kLengthStep, steps[kLength]);
    parts.features = parts.input_chart->whitening(0.5 + 0.5 * steps[kWhitening]);
    for (size_t i = 0; i < parts.features.rows(); ++i) {
      for (double& entry : parts.features.row(i))
        entry /= length * std::pow(kLengthStep, steps[kShared + i]);
    }
    // The noise is measured against the kernel's quadratic part, so that it means the same at any
    // length. A run whose outputs are far from the cloud's is given more, and cannot bend the fit.
    const double unit = kDefaultNoise / std::pow(1 + length * length, 2);
    const Matrix& values = values_[steps[kOutputLogs]];
    Indices used, tested;
    Vector nuggets;
    for (size_t r = 0; r < size(); ++r) {
      double square = dot(values.row(r), values.row(r)) / parts.output_chart->varying();
      if (!(square < kWildest) || !held_[steps[kInputLogs]][r]) continue;
      if (leads_[r] > kClearLead) square = 0;
      used.push_back(r);
      nuggets.push_back(unit * (std::pow(kNoiseStep, steps[kNoise]) +
                                std::pow(kNoiseStep, steps[kFarNoise]) *
                                    std::pow(std::max(square - kTypicalSquare, 0.0), 2)));
      if (r + cloud_.size() >= size()) tested.push_back(r + cloud_.size() - size());
    }
    if (2 * tested.size() < cloud_.size()) return trial;
    const Matrix kept = transpose(values).columns(used);
    auto kriging = Kriging::fit(parts.features * points_[steps[kInputLogs]].columns(used),
                                transpose(kept), nuggets);
    if (!kriging) return trial;
    parts.kriging = std::move(*kriging);
    judge(trial, kept.columns(used.size() - tested.size(), tested.size()), tested);
    return trial;
  }

  void complete(Emulator::Parts& parts) const {
    const ModelRun& one = runs_[cloud_[0]];
    const double rank = values_[0].cols();
    parts.traits = {.inputs = one.inputs.size(),
                    .outputs = one.outputs.size(),
                    .nanoseconds = size() * (4 + 0.3 * (features() + rank)) +
                                   0.3 * rank * one.outputs.size() + 20.0 * one.inputs.size(),
                    .precision = 1e-8};
    parts.blindness = blindness(parts);
    Indices all = chosen_;
    for (size_t r = 0; r < runs_.size(); ++r) {
      if (runs_[r].outputs.empty() && all_finite(runs_[r].inputs)) all.push_back(r);
    }
    if (all.size() == size()) return;
    parts.neighbours = transpose(
        parts.features * parts.input_chart->coordinates(gathered(runs_, all, &ModelRun::inputs)));
    parts.failed.resize(size(), false);
    parts.failed.resize(all.size(), true);
  }

 private:
  double blindness(const Emulator::Parts& parts) const {
    const size_t best = std::ranges::max_element(leads_) - leads_.begin();
    const ModelRun& run = runs_[chosen_[best]];
    const Matrix features =
        parts.features * parts.input_chart->coordinates(Matrix::repeat(run.inputs));
    const Matrix outputs = parts.output_chart->outputs(parts.kriging.predict(features));
    return std::fmin(leads_[best],
                     likelihood_(Matrix::repeat(run.outputs))[0] - likelihood_(outputs)[0]);
  }

  /// The nearest to the cloud, and among those inside it the latest; then the cloud itself.
  void choose_runs(size_t most) {
    constexpr double kCloudRadius = 2;
    for (size_t r = runs_.size(); r-- > 0;) {
      if (!runs_[r].outputs.empty() && !std::ranges::binary_search(cloud_, r)) chosen_.push_back(r);
    }
    if (chosen_.size() + cloud_.size() > most) {
      const InputChart& chart = *input_charts_[0];
      const Matrix points = transpose(
          chart.whitening(1) * chart.coordinates(gathered(runs_, chosen_, &ModelRun::inputs)));
      Indices order(chosen_.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(
          order, {}, [&](size_t c) { return std::fmax(norm(points.row(c)), kCloudRadius); });
      order.resize(most - cloud_.size());
      chosen_ = pick(chosen_, order);
    }
    append(chosen_, cloud_);
  }

  void judge(Trial& trial, const Matrix& values, const Indices& tested) const {
    constexpr double kWorstError = 1e4;
    constexpr double kFarBelow = 25;  // in log-likelihood: the error of such a run matters less
    Emulator::Parts& parts = trial.parts;
    const Kriging::LeftOut left = parts.kriging.left_out(tested.size());
    const Vector emulated = likelihood_(parts.output_chart->outputs(values - left.residuals));
    const double level = weighted_quantiles(true_likelihoods_, {}, {0.5})[0];
    Vector ratios;
    trial.score = (cloud_.size() - tested.size()) * (1 + std::log(kWorstError));
    for (size_t c = 0; c < tested.size(); ++c) {
      const double truth = true_likelihoods_[tested[c]];
      const double below = std::fmax(level - std::max(truth, emulated[c]), 0) / kFarBelow;
      const double gap = truth == emulated[c] ? 0 : std::abs(emulated[c] - truth);
      const double error = std::fmin(gap / (1 + below * below), kWorstError);
      trial.score += error < 1 ? error : 1 + std::log(error);
      trial.score += output_weight_ * std::fmin(norm(left.residuals.column(c)), 1);
      ratios.push_back(error / left.sds[c]);
    }
    parts.error_per_sd = weighted_quantiles(ratios, {}, {0.68})[0];
    parts.tested_sd = weighted_quantiles(left.sds, {}, {0.98})[0];
  }

  std::span<const ModelRun> runs_;
  Indices cloud_, chosen_;
  const EmulatorFitter::Likelihood& likelihood_;
  double output_weight_;
  Vector true_likelihoods_;
  /// Each run's log-likelihood, less the cloud's median. One that leads must not be smoothed away.
  Vector leads_;
  // By the step of the hyperparameter that chooses the chart.
  std::vector<std::shared_ptr<const InputChart>> input_charts_;
  std::vector<std::shared_ptr<const OutputChart>> output_charts_;
  std::vector<Matrix> points_, values_;
  std::vector<std::vector<bool>> held_;
};

}  // namespace

std::shared_ptr<Emulator> EmulatorFitter::fit(std::span<const ModelRun> runs,
                                              const Likelihood& likelihood) {
  return fit(runs, likelihood, true);
}

std::shared_ptr<Emulator> EmulatorFitter::refit(std::span<const ModelRun> runs,
                                                const Likelihood& likelihood,
                                                std::vector<int> steps) {
  steps_ = std::move(steps);
  return fit(runs, likelihood, false);
}

std::shared_ptr<Emulator> EmulatorFitter::fit(std::span<const ModelRun> runs,
                                              const Likelihood& likelihood, bool searches) {
  constexpr double kOperations = 6e8;  // for one fit's search
  constexpr double kLeastTrials = 6, kMostTrials = 40;
  constexpr double kLeastGain = 0.98;
  Indices cloud = cloud_of(runs, dimension_);
  if (cloud.size() < kLeastCloud) return nullptr;
  const double outputs = runs[cloud[0]].outputs.size() * cloud.size();
  const Training training(runs, std::move(cloud), policy_, dimension_, forecasts_, likelihood);
  if (!training.varies()) return nullptr;
  const bool is_first = steps_.empty();
  steps_.resize(kShared + policy_.most_dimension);
  const double size = training.size();
  double trials = std::clamp(kOperations / (size * size * (size / 4 + 60) + 100 * outputs),
                             (is_first ? 3 : 1) * kLeastTrials, kMostTrials);

  Training::Trial best = training.attempt(steps_);
  const auto improves = [&](size_t which, int by) {
    std::vector<int> steps = steps_;
    const auto [low, high] = kStepRanges.at(std::min<size_t>(which, kShared));
    steps[which] += by;
    if (steps[which] < low || steps[which] > high || trials-- <= 0) return false;
    budget_.require(0);
    Training::Trial trial = training.attempt(steps);
    // A singular system is a reason to go on to more noise or a shorter length.
    const bool escapes = best.score == kInfinity && which == kNoise && by > 0;
    if (!(trial.score < kLeastGain * best.score) && !escapes) return false;
    best = std::move(trial);
    steps_ = std::move(steps);
    return true;
  };
  // Each in turn, from where the last fit left off.
  const size_t count = kShared + training.features();
  for (size_t idle = 0; searches && idle < count && trials > 0; ++next_) {
    const size_t which = next_ % count;
    ++idle;
    for (const int by : {1, -1}) {
      while (improves(which, by)) idle = 0;
      if (idle == 0) break;
    }
  }
  if (best.score == kInfinity) return nullptr;
  training.complete(best.parts);
  return std::make_shared<Emulator>(std::move(best.parts));
}

}  // namespace retrodict::impl
