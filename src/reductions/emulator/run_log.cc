#include "reductions/emulator/run_log.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg.h"

namespace retrodict::impl {

Matrix inputs_of(const Candidate& candidate, const Matrix& parameters) {
  return candidate.target()->forward()->inputs(parameters);
}

Matrix prior_draws(const Candidate& candidate, size_t count, Random random) {
  const Target& target = *candidate.target();
  return target.to_parameters(target.from_normal(random.normals(target.dimension(), count))).points;
}

Matrix possible_points(const Target& target, const Matrix& parameters) {
  if (parameters.empty()) return {};
  const Vector log_prior = target.log_prior(target.from_parameters(parameters).points);
  Indices possible;
  for (size_t p = 0; p < log_prior.size(); ++p) {
    if (log_prior[p] > -kInfinity) possible.push_back(p);
  }
  return parameters.columns(possible);
}

std::vector<ModelRun> RunLog::take_runs() {
  places_.clear();
  return std::exchange(runs, {});
}

Matrix RunLog::outputs(std::span<const size_t> places) const {
  Matrix all(model_->traits().outputs, places.size(), kNaN);
  for (size_t p = 0; p < places.size(); ++p) {
    if (!runs[places[p]].outputs.empty()) all.set_column(p, runs[places[p]].outputs);
  }
  return all;
}

double RunLog::share_spanned(const Candidate& candidate) const {
  constexpr size_t kProbes = 100;
  const Matrix probes = inputs_of(candidate, prior_draws(candidate, kProbes, Random(0)));
  double least = 1;
  for (size_t i = 0; i < probes.rows(); ++i) {
    double low = kInfinity, high = -kInfinity;
    for (const ModelRun& run : runs) {
      low = std::fmin(low, run.inputs[i]);
      high = std::fmax(high, run.inputs[i]);
    }
    const double inside =
        std::ranges::count_if(probes.row(i), [&](double x) { return x >= low && x <= high; });
    least = std::min(least, inside / kProbes);
  }
  return least;
}

size_t RunLog::add(ModelRun run) {
  if (!all_finite(run.inputs)) {
    runs.push_back({std::move(run.inputs)});
    return runs.size() - 1;
  }
  const auto [place, is_new] = places_.emplace(run.inputs, runs.size());
  if (is_new) runs.push_back(std::move(run));
  return place->second;
}

std::optional<size_t> RunLog::find(const Vector& inputs) const {
  const auto place = all_finite(inputs) ? places_.find(inputs) : places_.end();
  return place == places_.end() ? std::nullopt : std::optional(place->second);
}

Indices RunLog::run(const std::vector<Request>& requests, bool drawn) {
  Indices places = resolve(requests, nullptr);
  for (const size_t place : places) runs[place].drawn = runs[place].drawn || drawn;
  return places;
}

std::vector<Matrix> RunLog::outputs_around(const std::vector<Request>& requests) {
  std::vector<Matrix> all;
  if (!model_->traits().has_jacobian) {
    const Indices places = run(requests, false);
    size_t first = 0;
    for (const Request& request : requests) {
      all.push_back(outputs(std::span(places).subspan(first, request.parameters.cols())));
      first += request.parameters.cols();
    }
    return all;
  }
  std::vector<Request> centres = requests;
  for (Request& centre : centres) centre.parameters = centre.parameters.columns(0, 1);
  std::vector<Matrix> jacobians;
  const Indices places = resolve(centres, &jacobians);
  for (size_t r = 0; r < requests.size(); ++r) {
    const Matrix inputs = inputs_of(*requests[r].candidate, requests[r].parameters);
    const Vector centre = outputs({&places[r], 1}).values();
    Matrix changes = jacobians[r].empty() ? Matrix(centre.size(), inputs.cols())
                                          : jacobians[r] * shifted(inputs, -1.0 * inputs.column(0));
    changes.set_column(0, Vector(centre.size()));
    all.push_back(shifted(std::move(changes), centre));
  }
  return all;
}

Indices RunLog::resolve(const std::vector<Request>& requests, std::vector<Matrix>* jacobians) {
  std::vector<Vector> all, wanted;
  std::vector<std::pair<const Candidate*, Vector>> askers;
  std::map<Vector, size_t> columns;
  for (const auto& [candidate, parameters] : requests) {
    const Matrix inputs = inputs_of(*candidate, parameters);
    for (size_t c = 0; c < inputs.cols(); ++c) {
      const Vector& point = all.emplace_back(inputs.column(c));
      if (!all_finite(point) || (jacobians == nullptr && find(point)) ||
          !columns.emplace(point, wanted.size()).second)
        continue;
      wanted.push_back(point);
      askers.emplace_back(candidate, parameters.column(c));
    }
  }
  budget_.require(wanted.size());
  ForwardAnswer answer;
  if (!wanted.empty())
    answer = model_->run(Matrix::from_columns(wanted), jacobians != nullptr, budget_);
  const size_t fresh = wanted.size() - answer.reused;
  budget_.record({fresh, jacobians != nullptr ? fresh : 0, answer.failures.size(), answer.reused});
  std::vector<bool> failed(wanted.size());
  for (const auto& [column, cause] : answer.failures) {
    failed[column] = true;
    askers[column].first->log_failure(cause, askers[column].second);
  }
  for (size_t c = 0; c < wanted.size(); ++c)
    add({wanted[c], failed[c] ? Vector() : answer.outputs.column(c)});

  Indices places;
  for (Vector& point : all) {
    if (jacobians != nullptr) {
      jacobians->push_back(all_finite(point) ? Matrix(answer.outputs.rows(), point.size(),
                                                      answer.jacobians.column(columns.at(point)))
                                             : Matrix());
    }
    places.push_back(add({std::move(point)}));
  }
  return places;
}

}  // namespace retrodict::impl
