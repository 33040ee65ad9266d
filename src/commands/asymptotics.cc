#include "commands/asymptotics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/linalg.h"
#include "core/parallel.h"
#include "methods/optimize/standard_errors.h"
#include "modes/search.h"
#include "problem/model.h"
#include "report/warnings.h"
#include "synthetic/gaussian_limit.h"
#include "synthetic/growing_data.h"

namespace retrodict::impl {
namespace {

using GrowthRoute = Asymptotics::Route;
using GrowthKind = Asymptotics::Route::Kind;

constexpr size_t kGrowth = 4;  // of the information, from one step to the next

class LimitStudy {
 public:
  LimitStudy(const Description& description, const RunOptions& options, const Scenario& scenario)
      : description_(description),
        setup_(problem_setup(options)),
        problem_(load_problem(description, setup_)),
        index_(scenario_candidate(problem_, scenario)),
        target_(candidate().target()),
        context_{.budget = *setup_.budget,
                 .random = Random(*options.seed).child("asymptotics"),
                 .thrifty = *options.thrifty},
        found_{.title = problem_.title,
               .candidate = candidate().name,
               .seed = *options.seed,
               .names = target_->traits().names,
               .truth = given_parameters(candidate(), scenario)} {}

  Asymptotics run(const std::vector<std::string>& route_names) {
    refuse_unreduced(candidate());
    refuse_what_cannot_grow();
    const std::vector<GrowthKind> kinds = chosen_routes(route_names);
    try {
      complete_truth();
      check_information();
      found_.distance_now = gaussian_gap(target_, singular(), context_).distance;
      for (const GrowthKind kind : kinds) follow(found_.routes.emplace_back(kind), kinds.size());
    } catch (const Stopped& stop) {
      found_.warnings.push_back(worded(stopped_flag(stop)));
    }
    if (!all_measured_) {
      found_.warnings.push_back(worded(flag("audit-inconclusive", {}, "distances")));
    }
    append(found_.warnings, problem_.model_warnings());
    found_.evaluations = setup_.budget->spent();
    return found_;
  }

 private:
  const Candidate& candidate() const { return *problem_.candidates[index_]; }
  bool singular() const { return !found_.undetermined.empty(); }

  void refuse_what_cannot_grow() const {
    if (target_->dimension() == 0) throw InputError("this candidate has no random parameter");
    const ConfigNode& own = description_.root.section("candidates").section(candidate().family);
    for (const ConfigNode* table : {&description_.root, &own}) {
      if (const ConfigNode* term = table->section("likelihood").find("log_density")) {
        term->key_place.fail("asymptotics draws new data, and a log_density does not say how");
      }
    }
  }

  std::vector<GrowthKind> chosen_routes(const std::vector<std::string>& names) const {
    const TargetTraits& traits = target_->traits();
    std::vector<GrowthKind> kinds;
    for (const std::string& name : names) {
      ConfigNode entry = ConfigNode::of_text(name);
      entry.place = SourceLocation::in_text("--route", name);
      const auto kind = static_cast<GrowthKind>(entry.choice(growth_route_names()));
      if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
    }
    // Where observations feed a recurrence, their mean is not all that matters.
    const bool averages = traits.fixed_noise && !candidate().model()->recurrence.feeds_back();
    if (kinds.empty() && averages) kinds = {GrowthKind::noise, GrowthKind::repeats};
    if (kinds.empty()) kinds = {GrowthKind::observations};
    for (const GrowthKind kind : kinds) {
      if (kind != GrowthKind::observations && !averages) {
        throw InputError(
            "the routes noise and repeats need Gaussian noise of a known size, which feeds no "
            "recurrence; use "
            "--route observations");
      }
      if (kind == GrowthKind::observations && traits.costly) {
        throw InputError(
            "the route observations runs the model once for each experiment, which is "
            "too much for a simulator; with Gaussian noise of a known size, the routes "
            "noise and repeats can serve");
      }
    }
    return kinds;
  }

  /// What the user does not give is taken from the heaviest mode of the real posterior.
  void complete_truth() {
    if (!all_finite(found_.truth)) {
      const Search search = find_modes(target_, {.policy = search_policy(context_.thrifty)},
                                       context_.budget, context_.random.child("truth"));
      if (search.modes.empty()) {
        throw InputError("the posterior has no mode to take as the truth; give one with --at");
      }
      const Matrix mode =
          search.target->to_parameters(Matrix::repeat(search.modes[0].point)).points;
      for (size_t i = 0; i < found_.truth.size(); ++i) {
        if (std::isnan(found_.truth[i])) found_.truth[i] = mode(i, 0);
      }
    }
    if (complete_from_prior(*target_, found_.truth, context_.random).empty()) {
      throw InputError(
          "--at: a value lies outside its prior's range, or on its edge, and no "
          "amount of data makes the posterior Gaussian there");
    }
  }

  void check_information() {
    Indices all(found_.truth.size());
    std::iota(all.begin(), all.end(), 0);
    Vector steps = found_.truth;
    for (double& step : steps) step = 1e-5 * (step == 0 ? 1 : std::abs(step));
    const Uncertainty uncertainty = uncertainty_at(
        *target_->variant({.own_parameters = true, .with_prior = false}), found_.truth, all, steps);
    for (const Vector& direction : uncertainty.level_directions) {
      found_.undetermined.push_back(
          finding_text(not_identified_note(direction, found_.truth, found_.names)));
    }
  }

  /// Adds steps until the posterior is as good as Gaussian, averaging over several data sets.
  void follow(GrowthRoute& route, size_t route_count) {
    constexpr double kCloseEnough = 0.01;
    const bool separate = route.kind == GrowthKind::observations;
    const size_t most_steps = !separate ? 11 : target_->traits().nanoseconds < 1000 ? 5 : 4;
    const size_t replicates = context_.thrifty ? 2 : 4;
    const Random random = context_.random.child(static_cast<size_t>(route.kind));
    const auto load = [this](const std::map<std::string, Vector>& observations) {
      ProblemSetup setup = setup_;
      setup.observations = observations;
      return load_problem(description_, setup).candidates[index_]->target();
    };
    std::vector<GrowingData> data;
    data.reserve(replicates);
    for (size_t r = 0; r < replicates; ++r) {
      data.emplace_back(route.kind, candidate(), found_.truth, load, random.child(r));
    }
    for (size_t step = 0, size = 1; step < most_steps; ++step, size *= kGrowth) {
      Vector distances;
      size_t fewest_modes = std::numeric_limits<size_t>::max();
      for (size_t r = 0; r < replicates; ++r) {
        context_.budget.report(growth_route_names()[static_cast<size_t>(route.kind)],
                               (found_.routes.size() - 1 + 1.0 * step / most_steps) / route_count);
        const GaussianGap gap = gaussian_gap(data[r].grow_to(size), singular(),
                                             {.budget = context_.budget,
                                              .random = random.child(r).child(step),
                                              .thrifty = context_.thrifty || separate});
        distances.push_back(gap.distance);
        fewest_modes = std::min(fewest_modes, gap.modes);
        all_measured_ = all_measured_ && gap.measured;
      }
      const double mean = sum(distances) / replicates;
      const double error =
          norm(distances - Vector(replicates, mean)) / std::sqrt(replicates * (replicates - 1.0));
      route.steps.push_back({size, {mean, error}, fewest_modes});
      route.rate = closing_rate(route.steps);
      if (mean < kCloseEnough && step >= 3) return;
    }
  }

  const Description& description_;
  ProblemSetup setup_;
  Problem problem_;
  size_t index_;
  TargetPtr target_;
  Context context_;
  Asymptotics found_;
  bool all_measured_ = true;
};

}  // namespace

Asymptotics study_asymptotics(const Description& description, const RunOptions& options,
                              const Scenario& scenario, const std::vector<std::string>& routes) {
  RunOptions complete = complete_options(description, options);
  if (complete.on_progress) {
    // The searches and audits inside a step report their own progress, which would jump about.
    complete.on_progress = [outer = complete.on_progress](const Progress& progress) {
      if (std::ranges::count(growth_route_names(), progress.stage) > 0) outer(progress);
    };
  }
  Asymptotics found;
  with_threads(*complete.threads,
               [&] { found = LimitStudy(description, complete, scenario).run(routes); });
  return found;
}

}  // namespace retrodict::impl
