#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "forward/ode/adjoint/adjoint.h"
#include "forward/ode/bdf_solver.h"
#include "forward/ode/coarse.h"
#include "forward/ode/lane_solver.h"
#include "forward/ode/ode_lanes.h"

namespace retrodict::impl {
namespace {

/// Costs, over that of a plain explicit solve.
constexpr double kImplicitCost = 8, kTriggeredCost = 4, kAdjointCost = 6;

class OdeModel : public ForwardModel {
 public:
  explicit OdeModel(OdeSystem system)
      : system_(std::move(system)), members_(system_.dynamics.size()) {
    for (const SolveGroup& group : system_.groups) {
      members_[group.dynamics].push_back(&group);
      nanoseconds_ += explicit_cost(group);
      any_continues_ = any_continues_ || group.continues;
    }
  }

  ForwardTraits traits() const override {
    const bool smooth = std::ranges::none_of(
        system_.dynamics, [](const Dynamics& dynamics) { return dynamics.switches.on_states; });
    // With many groups nearly all of the Jacobian is zero, and a second pass costs less.
    const bool sparse =
        3.0 * system_.inputs * system_.outputs > nanoseconds_ + 6.0 * system_.sensitivities;
    return {.inputs = system_.inputs,
            .outputs = system_.outputs,
            .has_jacobian = smooth,
            .has_adjoint = smooth && (sparse || solves_backwards()),
            .nanoseconds = nanoseconds_,
            .precision = system_.settings.rtol};
  }

  ForwardAnswer run(const Matrix& inputs, bool jacobians, Budget& budget) override {
    SolveBatch batch{system_, inputs, jacobians, budget};
    ForwardAnswer answer;
    answer.failures = solve(batch);
    answer.outputs = std::move(batch.outputs);
    if (!jacobians) return answer;
    answer.jacobians = Matrix(system_.outputs * system_.inputs, inputs.cols());
    each_sensitivity([&](size_t row, size_t output, size_t input) {
      std::ranges::copy(batch.sensitivities.row(row),
                        answer.jacobians.row(output * system_.inputs + input).begin());
    });
    return answer;
  }

  Matrix pull_back(const Matrix& inputs, const Matrix& weights, Budget& budget) override {
    if (!solves_backwards()) return by_sensitivities(inputs, weights, budget);
    Matrix pulled(system_.inputs, inputs.cols());
    // A few points at a time, since each keeps its whole path.
    constexpr size_t kPoints = kLeastOdeLanes;
    parallel_for((inputs.cols() + kPoints - 1) / kPoints, kAdjointCost * kPoints * nanoseconds_,
                 [&](size_t part) {
                   const size_t first = part * kPoints;
                   const size_t count = std::min(kPoints, inputs.cols() - first);
                   pulled.set_columns(first, by_adjoints(inputs.columns(first, count),
                                                         weights.columns(first, count), budget));
                 });
    return pulled;
  }

  std::shared_ptr<ForwardModel> coarse() const {
    // A fifth-order method then takes a third of the steps, and errs by far less than most noise.
    constexpr double kLoosening = 300, kLoosest = 1e-3, kPatience = 0.1;
    OdeSystem system = system_;
    OdeSettings& settings = system.settings;
    settings.rtol = std::max(settings.rtol, std::min(kLoosening * settings.rtol, kLoosest));
    system.patience = kPatience;
    return std::make_shared<OdeModel>(std::move(system));
  }

  std::vector<ForwardSolve> solves() const override {
    std::vector<ForwardSolve> all;
    for (const SolveGroup& group : system_.groups)
      all.push_back({group.directions, group.first_output, system_.outputs_of(group)});
    return all;
  }

  Matrix run_apart(const Matrix& inputs, Budget& budget) override {
    SolveBatch batch{system_, inputs, false, budget};
    batch.outputs = Matrix(system_.outputs, inputs.cols());
    batch.outcomes.assign(system_.groups.size() * inputs.cols(), Outcome::open);
    for (const SolveGroup& group : system_.groups) {
      for (const size_t input : group.directions) {
        for (size_t point = 0; point < inputs.cols(); ++point) {
          if (std::isnan(inputs(input, point)))
            batch.outcome({&group, point}) = Outcome::not_a_number;
        }
      }
    }
    run_solvers(batch, false);
    if (any_continues_) run_solvers(batch, true);
    for (const SolveGroup& group : system_.groups) {
      for (size_t point = 0; point < inputs.cols(); ++point) {
        if (batch.outcome({&group, point}) == Outcome::solved) continue;
        for (size_t k = 0; k < system_.outputs_of(group); ++k)
          batch.outputs(group.first_output + k, point) = kNaN;
      }
    }
    return std::move(batch.outputs);
  }

 private:
  bool solves_backwards() const { return !system_.dynamics.empty() && system_.dynamics[0].adjoint; }

  Matrix by_sensitivities(const Matrix& inputs, const Matrix& weights, Budget& budget) const {
    SolveBatch batch{system_, inputs, true, budget};
    solve(batch);
    Matrix pulled(system_.inputs, inputs.cols());
    each_sensitivity([&](size_t row, size_t output, size_t input) {
      for (size_t c = 0; c < inputs.cols(); ++c) {
        const double weight = weights(output, c);
        if (weight != 0) pulled(input, c) += weight * batch.sensitivities(row, c);
      }
    });
    return pulled;
  }

  /// CVODES leaves no path, so its points take the sensitivities.
  Matrix by_adjoints(const Matrix& inputs, const Matrix& weights, Budget& budget) const {
    SolveBatch batch{system_, inputs, false, budget};
    batch.paths.resize(system_.groups.size() * inputs.cols());
    solve(batch);
    Indices traced, others;
    for (size_t point = 0; point < inputs.cols(); ++point) {
      const bool has_paths = std::ranges::all_of(system_.groups, [&](const SolveGroup& group) {
        const Solve solve{&group, point};
        return batch.outcome(solve) == Outcome::solved && batch.path(solve).on_lanes;
      });
      (has_paths ? traced : others).push_back(point);
    }
    Matrix pulled = pull_back_along_paths(batch, traced, weights);
    if (others.empty()) return pulled;
    const Matrix rest = by_sensitivities(inputs.columns(others), weights.columns(others), budget);
    for (size_t k = 0; k < others.size(); ++k) pulled.set_column(others[k], rest.column(k));
    return pulled;
  }

  double explicit_cost(const SolveGroup& group) const {
    const double steps = 50.0 + 4 * (group.events.size() + group.fixed_switch_times.size());
    const double stage = system_.dynamics[group.dynamics].rates.nanoseconds() + system_.states;
    const double factor =
        (group.settles() ? kImplicitCost : 1) * (group.triggered.empty() ? 1 : kTriggeredCost);
    return 6 * steps * stage * factor + 5.0 * system_.outputs_of(group);
  }

  template <class Visit>
  void each_sensitivity(Visit visit) const {
    size_t row = 0;
    for (const SolveGroup& group : system_.groups) {
      for (const size_t input : group.directions) {
        for (size_t k = 0; k < system_.outputs_of(group); ++k) {
          visit(row++, group.first_output + k, input);
        }
      }
    }
  }

  std::vector<std::pair<size_t, std::string>> solve(SolveBatch& batch) const {
    const size_t points = batch.inputs.cols();
    batch.outputs = Matrix(system_.outputs, points);
    if (batch.derivatives) batch.sensitivities = Matrix(system_.sensitivities, points);
    batch.outcomes.assign(system_.groups.size() * points, Outcome::open);
    run_solvers(batch, false);
    if (any_continues_) run_solvers(batch, true);

    const std::vector<Outcome>& outcomes = batch.outcomes;
    std::vector<std::pair<size_t, std::string>> failures;
    for (size_t point = 0; point < points; ++point) {
      for (size_t at = point; at < outcomes.size(); at += points) {
        if (outcomes[at] == Outcome::solved) continue;
        failures.emplace_back(point, cause_of(outcomes[at]));
        batch.outputs.set_column(point, Vector(system_.outputs, kNaN));
        break;
      }
    }
    return failures;
  }

  /// On the groups that continue others, or on the rest.
  void run_solvers(SolveBatch& batch, bool continuing) const {
    for (size_t k = 0; k < system_.dynamics.size(); ++k) {
      const Dynamics& dynamics = system_.dynamics[k];
      if (system_.settings.solver != OdeSettings::Solver::stiff)
        run_lanes(batch, dynamics, open_solves(batch, k, continuing, false), false);
      const std::vector<Solve> stiff = open_solves(batch, k, continuing, true);
      if (dynamics.jacobian) {
        run_lanes(batch, dynamics, stiff, true);
      } else {
        run_bdf(batch, dynamics, stiff);
      }
    }
  }

  /// An explicit method cannot take the long steps that show a state to be steady. A solve that
  /// continues a failed one stays open, since its point has failed already.
  std::vector<Solve> open_solves(SolveBatch& batch, size_t dynamics, bool continuing,
                                 bool implicit) const {
    std::vector<Solve> solves;
    for (const SolveGroup* group : members_[dynamics]) {
      if (group->continues.has_value() != continuing || (group->settles() && !implicit)) continue;
      const SolveGroup* source = continuing ? &system_.groups[*group->continues] : nullptr;
      for (size_t point = 0; point < batch.inputs.cols(); ++point) {
        if (source != nullptr && batch.outcome({source, point}) != Outcome::solved) continue;
        if (batch.outcome({group, point}) == Outcome::open) solves.push_back({group, point});
      }
    }
    return solves;
  }

  void run_lanes(SolveBatch& batch, const Dynamics& dynamics, const std::vector<Solve>& solves,
                 bool implicit) const {
    SolveQueue queue{dynamics, implicit};
    for (const Solve& solve : solves) {
      const size_t directions = batch.derivatives ? solve.group->directions.size() : 0;
      if (directions == 0) queue.tasks.push_back({solve});
      for (size_t k = 0; k < directions; ++k) queue.tasks.push_back({solve, k});
    }
    // Every share draws on the one queue: the first to start keep their lanes full to the end.
    const size_t shares = std::clamp<size_t>(queue.tasks.size() / 48, 1, 256);
    const double each = nanoseconds_ / system_.groups.size() * (batch.derivatives ? 2 : 1) *
                        (implicit ? kImplicitCost : 1);
    parallel_for(shares, each * queue.tasks.size() / shares,
                 [&](size_t) { solve_on_lanes(batch, queue); });
  }

  static void run_bdf(SolveBatch& batch, const Dynamics& dynamics,
                      const std::vector<Solve>& solves) {
    parallel_ranges(solves.size(), 2e6, [&](size_t first, size_t last) {
      BdfSolver solver(batch, dynamics);
      for (size_t k = first; k < last; ++k) {
        batch.budget.require(0);
        if (!batch.paths.empty()) batch.path(solves[k]) = {};
        batch.outcome(solves[k]) = solver.solve(solves[k]);
      }
    });
  }

  OdeSystem system_;
  std::vector<std::vector<const SolveGroup*>> members_;  ///< of each Dynamics
  double nanoseconds_ = 0;
  bool any_continues_ = false;
};

}  // namespace

std::shared_ptr<ForwardModel> ode_model(OdeSystem system) {
  return std::make_shared<OdeModel>(std::move(system));
}

std::shared_ptr<ForwardModel> coarse_ode(const ForwardModel& model) {
  const auto* ode = dynamic_cast<const OdeModel*>(&model);
  return ode == nullptr ? nullptr : ode->coarse();
}

}  // namespace retrodict::impl
