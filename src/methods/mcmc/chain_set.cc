#include "methods/mcmc/chain_set.h"

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/chains.h"

namespace retrodict::impl::mcmc {
namespace {

constexpr double kMapInertia = 2;      // points that the old frame counts for
constexpr double kWeightInertia = 20;  // and the old weights
constexpr size_t kFewestFramePoints = 20;
constexpr size_t kMostFittingDraws = 2000;  // bounds the memory where there are many parameters
constexpr double kLeastStartShare = 1e-3;
constexpr double kHighestAcceptance = 0.99;

/// The Laplace fit under the plan's metric: fitted to draws of that Gaussian where it is not dense.
AffineMap first_frame(const Component& mode, Metric metric, Random random) {
  if (metric == Metric::dense) return {mode.mean, mode.covariance.factor()};
  AffineMap diagonal(mode.mean, mode.covariance.sds(), {}, {});
  if (metric == Metric::diagonal) return diagonal;
  Matrix offsets = mode.covariance.colour(random.normals(mode.mean.size(), 100));
  const Matrix scores = -1.0 * mode.covariance.solve(offsets);
  return map_from_scores(shifted(std::move(offsets), mode.mean), scores, metric, diagonal, 1e-3)
      .value_or(diagonal);
}

std::vector<Chart> first_charts(const std::vector<Component>& modes, const ChainPlan& plan,
                                const Random& random) {
  if (plan.fixed_frame) return {{*plan.fixed_frame}};
  std::vector<Chart> charts;
  charts.reserve(modes.size());
  for (const Component& mode : modes) {
    charts.push_back({first_frame(mode, plan.metric, random), mode.weight});
  }
  return charts;
}

size_t draw_index(const Vector& chances, double uniform) {
  size_t index = 0;
  for (; index + 1 < chances.size(); ++index) {
    uniform -= chances[index];
    if (uniform < 0) break;
  }
  return index;
}

/// The harmonic mean over the coordinates.
double typical_effective_size(const ChainDraws& draws) {
  double inverse = 0;
  for (size_t i = 0; i < draws.points.rows(); ++i) {
    inverse += 1 / mean_effective_size(draws.points.row(i), draws.chains);
  }
  return draws.points.rows() / inverse;
}

}  // namespace

ChainSet::ChainSet(const TargetPtr& target, const std::vector<Component>& modes, ChainPlan plan,
                   size_t capacity, const Random& random)
    : plan_(std::move(plan)),
      state_{.preconditioner =
                 MixturePreconditioner(target, first_charts(modes, plan_, random.child("frames")),
                                       plan_.kernel->uses_gradient()),
             .walkers = std::vector<Walker>(plan_.chains),
             .step = plan_.step,
             .noise = Noise(random.child("moves")),
             .history = ChainRecord(plan_.chains, capacity)} {}

void ChainSet::start(const std::vector<Component>& modes, const Matrix& points) {
  if (points.empty()) return scatter(modes);
  const Matrix whitened = state_.preconditioner.charts()[0].map.whiten(points);
  for (size_t c = 0; c < plan_.chains; ++c) state_.walkers[c] = {0, whitened.column(c)};
  state_.preconditioner.evaluate(state_.walkers);
}

// Every mode that may matter gets a chain: if it is heavier than it looks, that chain stays there
// and the diagnostics see it. A start where the Laplace fit is far too wide is drawn inwards.
void ChainSet::scatter(const std::vector<Component>& modes) {
  const size_t dimension = modes[0].mean.size();
  const size_t occupied = std::ranges::count_if(
      modes, [](const Component& mode) { return mode.weight >= kLeastStartShare; });
  const auto mode_of = [&](size_t chain) { return chain % std::max<size_t>(occupied, 1); };
  const auto scattered = [&](size_t chain, double spread) {
    const Component& mode = modes[mode_of(chain)];
    Vector normals(dimension);
    state_.noise.fill_normal(normals);
    const size_t chart = plan_.fixed_frame ? 0 : mode_of(chain);
    const Matrix point(dimension, 1, mode.mean + spread * mode.covariance.colour(normals));
    return Walker{chart, state_.preconditioner.charts()[chart].map.whiten(point).values()};
  };

  std::vector<Walker> peaks;
  for (size_t c = 0; c < plan_.chains; ++c) peaks.push_back(scattered(c, 0));
  state_.preconditioner.evaluate(peaks);
  state_.walkers = peaks;
  Indices waiting(plan_.chains);
  for (size_t c = 0; c < plan_.chains; ++c) waiting[c] = c;
  for (double spread = 1; !waiting.empty() && spread > 1e-4; spread *= 0.6) {
    std::vector<Walker> trials;
    for (const size_t c : waiting) trials.push_back(scattered(c, spread));
    state_.preconditioner.evaluate(trials);
    Indices refused;
    for (size_t i = 0; i < trials.size(); ++i) {
      if (trials[i].log_density > peaks[waiting[i]].log_density - (dimension + 10.0)) {
        state_.walkers[waiting[i]] = trials[i];
      } else {
        refused.push_back(waiting[i]);
      }
    }
    waiting = refused;
  }
}

void ChainSet::advance(size_t transitions) {
  state_.history.make_room(transitions);
  if (state_.preconditioner.charts().size() == 1) return plan_.kernel->advance(state_, transitions);
  for (size_t t = 0; t < transitions; ++t) {
    plan_.kernel->advance(state_, 1);
    jump_between_modes();
    redraw_charts();
  }
}

void ChainSet::tune(size_t transitions) {
  forget();
  state_.step.start_tuning();
  advance(transitions);
  state_.step.freeze();
}

void ChainSet::forget() {
  state_.history.clear();
  state_.counts = {};
}

bool ChainSet::shorten_steps() {
  const double acceptance = state_.step.acceptance();
  if (!plan_.may_shorten_steps || acceptance >= kHighestAcceptance) return false;
  state_.step.aim_at(1 - (1 - acceptance) / 3);
  return true;
}

ChainDraws ChainSet::fitting_draws() const {
  return state_.history.scored_draws(state_.preconditioner,
                                     plan_.metric == Metric::dense ? SIZE_MAX : kMostFittingDraws);
}

std::vector<Chart> ChainSet::fitted_charts(Metric metric) const {
  const ChainDraws all = fitting_draws();
  const bool scored = state_.preconditioner.with_gradient();
  const double ess = scored ? kNaN : typical_effective_size(all);
  std::vector<Chart> charts = state_.preconditioner.charts();
  for (size_t k = 0; k < charts.size(); ++k) {
    Indices members;
    for (size_t i = 0; i < all.size(); ++i) {
      if (all.charts[i] == k) members.push_back(i);
    }
    Chart& chart = charts[k];
    chart.weight = (members.size() + kWeightInertia * chart.weight) / (all.size() + kWeightInertia);
    if (members.size() < kFewestFramePoints) continue;
    const Matrix points = all.points.columns(members);
    const auto map = scored ? map_from_scores(points, all.scores.columns(members), metric,
                                              chart.map, kMapInertia)
                            : map_from_points(points, ess * members.size() / all.size(), chart.map);
    if (map) chart.map = *map;
  }
  return charts;
}

void ChainSet::adapt_frames() {
  if (plan_.fixed_frame) return forget();
  const Matrix points = present_points();
  state_.preconditioner.set_charts(fitted_charts(plan_.metric));
  forget();
  for (size_t c = 0; c < plan_.chains; ++c) {
    Walker& walker = state_.walkers[c];
    walker.position =
        state_.preconditioner.charts()[walker.chart].map.whiten(points.columns(c, 1)).values();
  }
  state_.preconditioner.evaluate(state_.walkers);
}

// A Metropolis move to the same whitened point of another chart. Half of the proposals ignore the
// weights, which may be wrong.
void ChainSet::jump_between_modes() {
  const std::vector<Chart>& charts = state_.preconditioner.charts();
  Vector chances;
  for (const Chart& chart : charts) chances.push_back((chart.weight + 1.0 / charts.size()) / 2);
  Indices jumping;
  std::vector<Walker> trials;
  for (size_t c = 0; c < plan_.chains; ++c) {
    const size_t chart = draw_index(chances, state_.noise.uniform());
    if (chart == state_.walkers[c].chart) continue;
    jumping.push_back(c);
    trials.push_back({chart, state_.walkers[c].position});
  }
  if (trials.empty()) return;
  state_.preconditioner.evaluate(trials);
  for (size_t i = 0; i < trials.size(); ++i) {
    Walker& walker = state_.walkers[jumping[i]];
    const double ratio = std::exp(trials[i].log_density - walker.log_density) *
                         chances[walker.chart] / chances[trials[i].chart];
    if (state_.noise.uniform() < ratio) walker = std::move(trials[i]);
  }
}

// A Gibbs draw of the chart with the point held still, which lets a chain walk between modes that
// touch.
void ChainSet::redraw_charts() {
  const Matrix points = present_points();
  const Matrix log_shares = state_.preconditioner.log_responsibilities(points);
  std::vector<Walker*> moved;
  for (size_t c = 0; c < plan_.chains; ++c) {
    const size_t chart = draw_index(exp_each(log_shares.column(c)), state_.noise.uniform());
    Walker& walker = state_.walkers[c];
    if (chart == walker.chart) continue;
    walker = {chart,
              state_.preconditioner.charts()[chart].map.whiten(points.columns(c, 1)).values()};
    moved.push_back(&walker);
  }
  if (!moved.empty()) state_.preconditioner.evaluate(moved);
}

Matrix ChainSet::present_points() const {
  std::vector<Vector> positions;
  Indices charts;
  for (const Walker& walker : state_.walkers) {
    positions.push_back(walker.position);
    charts.push_back(walker.chart);
  }
  return state_.preconditioner.place(Matrix::from_columns(positions), charts);
}

}  // namespace retrodict::impl::mcmc
