#include "reductions/emulator/campaign.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/mixture.h"
#include "diagnostics/weights.h"
#include "methods/approximation.h"
#include "reductions/emulator/design.h"
#include "reductions/emulator/solution.h"

namespace retrodict::impl {
namespace {

class Campaign {
 public:
  Campaign(const std::vector<CandidatePtr>& candidates, Workshop& workshop, size_t allowance)
      : candidates_(candidates),
        policy_(workshop.policy),
        solver_(workshop.solver),
        log_(workshop.log),
        history_(workshop.history),
        context_(workshop.context),
        budget_(context_.budget),
        key_(input_map_key(*candidates[0])),
        dimension_(target().traits().structure.forward.size()),
        first_spent_(budget_.spent()),
        allowance_(allowance),
        fitter_(policy_, dimension_,
                std::ranges::any_of(candidates, [](auto& one) { return has_forecasts(*one); }),
                budget_),
        verifier_(candidates, policy_) {
    // A search that did not settle is taken up again: its runs are stored, so its starts are free.
    if (history_.search(key_, target().dimension()))
      search_random_ = search_random_.child(history_.size());
    context_.random = context_.random.child(history_.size());
  }

  Reduced run() {
    try {
      recall();
      search();
      while (gave_up_.empty() && advance()) {
      }
    } catch (const Stopped& stop) {
      stop_ = stop;
    }
    return conclude();
  }

 private:
  const Target& target() const { return *candidates_[0]->target(); }
  size_t spent() const { return budget_.spent() - first_spent_; }
  size_t runs_left() const { return allowance_ - std::min(allowance_, spent()); }
  size_t drawn() const { return std::ranges::count(log_.runs, true, &ModelRun::drawn); }
  bool was_tried() const {
    return drawn() > policy_.trial_runs + policy_.trial_runs_per_dimension * dimension_;
  }
  bool can_fall_back() const { return runs_left() >= policy_.least_plain_runs; }

  void decide(std::string step, std::string choice, std::string reason) {
    decisions_.push_back({std::move(step), std::move(choice), std::move(reason)});
    budget_.announce(decisions_.back().line(candidates_.size() > 1
                                                ? fmt::format("{} candidates", candidates_.size())
                                                : candidates_[0]->name));
  }

  /// Of outputs, with the other parameters at their best known values.
  EmulatorFitter::Likelihood likelihood() const {
    Vector point = target().traits().centre;
    for (size_t m = modes_.cols(); m-- > 0;) {
      Vector mode = target().from_parameters(modes_.columns(m, 1)).points.values();
      if (all_finite(mode)) point = std::move(mode);
    }
    return [this, point](const Matrix& outputs) {
      return target().forward()->log_likelihood(Matrix::repeat(point, outputs.cols()), outputs);
    };
  }

  /// Takes in the stored runs. The latest stored rounds verify again, for these priors and data.
  void recall() {
    const std::vector<History::Round> rounds = history_.rounds(key_, target().dimension());
    if (const auto earlier = history_.search(key_, target().dimension())) modes_ = earlier->modes;
    std::map<Vector, Vector> later;
    for (const History::Round& round : rounds) {
      const Matrix inputs = inputs_of(*candidates_[0], round.design.parameters);
      for (size_t p = 0; p < inputs.cols(); ++p) {
        if (all_finite(inputs.column(p))) later[inputs.column(p)];
      }
    }
    // They are held back until their turn, whichever campaign took them in first.
    append(history_.runs, log_.take_runs());
    for (ModelRun& run : std::exchange(history_.runs, {})) {
      const auto place = all_finite(run.inputs) ? later.find(run.inputs) : later.end();
      if (place != later.end()) place->second = std::move(run.outputs);
      if (place == later.end()) log_.add(std::move(run));
    }
    for (size_t r = 0; r < rounds.size(); ++r) {
      const History::Round& round = rounds[r];
      const bool verifies = r + policy_.most_pooled_rounds >= rounds.size() && !round.steps.empty();
      auto emulator = verifies ? fitter_.refit(log_.runs, likelihood(), round.steps) : nullptr;
      const Matrix inputs = inputs_of(*candidates_[0], round.design.parameters);
      Indices places;
      for (size_t p = 0; p < inputs.cols(); ++p) {
        ModelRun run{inputs.column(p), {}, true};
        if (all_finite(run.inputs)) run.outputs = later[run.inputs];
        // One with neither is too old, or was damaged.
        if (!run.outputs.empty() || round.failed[p]) places.push_back(log_.add(std::move(run)));
      }
      if (places.size() == inputs.cols()) verifier_.add(emulator, round.design, log_, places);
    }
    if (!log_.runs.empty())
      decide("emulator", "reuse", fmt::format("{} earlier runs train it", log_.runs.size()));
  }

  /// Those for which no earlier search speaks: their priors reach beyond its runs, or their
  /// posteriors lie where there are none.
  std::vector<CandidatePtr> unsearched_candidates() {
    const auto earlier = history_.search(key_, target().dimension());
    if (drawn() == 0 || !solve(Effort::rough)) return candidates_;
    std::vector<CandidatePtr> unsearched;
    size_t moved = 0;
    for (size_t k = 0; k < candidates_.size(); ++k) {
      const bool has_moved = solution_->verified[k].unknown > policy_.least_covered;
      moved += has_moved ? 1 : 0;
      if (!earlier || has_moved || log_.share_spanned(*candidates_[k]) < policy_.least_spanned)
        unsearched.push_back(candidates_[k]);
    }
    if (moved == candidates_.size()) {
      for (ModelRun& run : log_.runs) run.drawn = false;
      verifier_.clear();
      solution_.reset();
      history_.keep_move(key_);
    }
    if (earlier) unsearched_ = earlier->unsearched;
    return unsearched;
  }

  void search() {
    const std::vector<CandidatePtr> searched = unsearched_candidates();
    if (searched.empty()) return decide("search", "none", "an earlier one covered these priors");
    search_ = search_in_rounds(searched, log_, runs_left(), policy_, budget_, search_random_);
    Matrix modes;
    for (const auto& [leader, found] : search_->leaders) {
      for (size_t m = 0; m < std::min(found.size(), policy_.most_first_starts); ++m)
        modes.append_columns(
            leader->target()->to_parameters(Matrix::repeat(found[m].point)).points);
    }
    const bool found_none = modes.empty();
    if (!modes_.empty()) modes.append_columns(modes_);
    modes_ = modes.columns(0, std::min(modes.cols(), policy_.most_starts));
    unsearched_ = search_->unsearched;
    if (search_->stopped) throw Stopped(search_->stopped->reason);
    if (found_none && runs_left() < policy_.steps_per_start * (dimension_ + 1))
      throw Stopped(Stopped::Reason::evaluations);
    std::string outcome =
        fmt::format("{} starts ended in {} place{}, after {} runs", search_->starts, search_->ends,
                    search_->ends == 1 ? "" : "s", spent());
    if (!search_->oscillating.empty())
      outcome = "the outputs oscillate as " + search_->oscillating + " varies";
    decide("search", search_->settled ? "settled" : "unsettled", outcome);
    if (search_->settled) history_.keep(key_, History::Search{unsearched_, modes_});
    if (found_none || (!search_->settled && can_fall_back())) gave_up_ = outcome;
    if (gave_up_.empty() && !solution_) train_at_modes();
    is_stale_ = true;
  }

  void train_at_modes() {
    const size_t wanted = round_of(policy_.first_runs_per_dimension * (dimension_ + 2), true);
    const size_t count =
        std::min(wanted, std::max(runs_left() / 2, std::min(runs_left(), 2 * dimension_ + 4)));
    run_round(first_design(*search_, count, policy_, context_.random.child("first").child(rounds_)),
              nullptr);
  }

  /// A whole number of rounds, of about so many runs.
  size_t round_of(double wanted, bool at_least) const {
    const double size = budget_.round_size();
    const double rounds = std::max<double>(wanted, policy_.least_draws) / size;
    return std::min(policy_.most_draws,
                    static_cast<size_t>(
                        size * std::max(1.0, at_least ? std::ceil(rounds) : std::round(rounds))));
  }

  void run_round(Design design, const std::shared_ptr<Emulator>& emulator) {
    ++rounds_;
    is_stale_ = true;
    if (design.parameters.empty()) return;
    const Indices places = log_.run({{candidates_[0].get(), design.parameters}}, true);
    History::Round round{std::move(design)};
    for (const size_t place : places) round.failed.push_back(log_.runs[place].outputs.empty());
    if (emulator) round.steps = fitter_.steps();
    verifier_.add(emulator, round.design, log_, places);
    history_.keep(key_, round);
  }

  /// False if there is no emulator to be had.
  bool solve(Effort effort) {
    if (!is_stale_ && solution_ && effort == Effort::rough) return true;
    auto emulator = is_stale_ ? fitter_.fit(log_.runs, likelihood()) : solution_->emulator;
    if (!emulator) return false;
    Context context = context_;
    context.random = context.random.child(solves_++);
    solution_ = Solution({candidates_, modes_, verifier_, solver_, policy_, !was_tried()},
                         std::move(emulator), solution_ ? &*solution_ : nullptr, effort, context);
    is_stale_ = false;
    return true;
  }

  /// An emulator's error falls about as fast as its runs rise, or as their root if it is noise.
  double runs_needed() const {
    constexpr double kWorst = 25;
    const double shortfall = solution_ ? solution_->worst_shortfall() : kInfinity;
    const double base = std::max<double>(drawn(), policy_.runs_per_dimension_foreseen * dimension_);
    return std::max<double>(base * (std::sqrt(std::isfinite(shortfall) ? shortfall : kWorst) - 1),
                            policy_.least_draws);
  }

  /// Why the emulator seems unable to work; empty if it does not.
  std::string trouble() const {
    if (solution_->emulator->blindness() > policy_.most_blindness)
      return "the emulator cannot reproduce the run that fits the data best";
    if (solution_->borders_on_failures) return "the model fails on the border of a posterior";
    if (solution_->is_final && solution_->is_flagged())
      return "the emulated posterior is hard to sample";
    if (!was_tried() || drawn() + runs_needed() < policy_.least_plain_runs) return {};
    return fmt::format("after {} runs, the targets seem {:.0f} more away", log_.runs.size(),
                       runs_needed());
  }

  void count_strike(const std::string& cause) {
    strikes_ = cause.empty() ? 0 : strikes_ + 1;
    if (strikes_ >= policy_.patience && can_fall_back()) gave_up_ = cause;
  }

  /// One round. False when there is no more to do.
  bool advance() {
    const bool is_last = runs_left() < policy_.least_last_draws || rounds_ > allowance_;
    if (!solve(Effort::rough)) {
      count_strike("no emulator could be fitted to the runs");
      if (is_last || !search_)
        gave_up_ = can_fall_back() ? "no emulator could be fitted to the runs" : "";
      if (is_last || !search_) return false;
      train_at_modes();
      return true;
    }
    if (solution_->worst_shortfall() <= 1 || is_last) solve(Effort::final);
    const bool is_met = solution_->worst_shortfall() <= 1;
    const std::string cause = trouble();
    count_strike(cause);
    if (is_last || !gave_up_.empty() || (is_met && (cause.empty() || strikes_ >= policy_.patience)))
      return false;

    std::vector<Claimant> claimants;
    double error = 0;
    for (size_t k = 0; k < candidates_.size(); ++k) {
      if (solution_->shortfall(k) <= (is_met ? 0 : 1)) continue;
      claimants.push_back({candidates_[k].get(), &solution_->findings.inferences[k],
                           &solution_->verified[k], solution_->shortfall(k)});
      error = std::max(error, solution_->verified[k].error);
    }
    const double needed = runs_needed();
    size_t count = std::min(round_of(policy_.growth * drawn(), false), runs_left());
    if (spent() == 0) count = std::min(count, static_cast<size_t>(needed));
    decide("emulator", fmt::format("{} more runs", count),
           std::isfinite(error) ? fmt::format("its error in a log evidence is {:.2g}", error)
                                : "no run has verified it yet");
    budget_.report("emulating", spent() / (spent() + std::min<double>(needed, runs_left())));
    run_round(next_design(std::move(claimants), *solution_->emulator, count, policy_,
                          context_.random.child("round").child(rounds_)),
              solution_->emulator);
    return true;
  }

  /// An emulator that nothing has verified may have made up a far better fit than any run gave.
  bool is_solution_plausible() const {
    constexpr double kMostOverLaplace = 20;
    if (!solution_ || !search_ || search_->leaders[0].modes.empty()) return solution_.has_value();
    const auto& [leader, modes] = search_->leaders[0];
    const size_t k = std::ranges::find(candidates_, leader) - candidates_.begin();
    return solution_->is_verified(k) || !(best_log_evidence(solution_->findings.inferences[k]) >
                                          modes[0].log_mass + kMostOverLaplace);
  }

  /// With no emulator, a leader has its Laplace fits.
  Findings laplace_findings() const {
    Findings findings(candidates_.size());
    for (Inference& inference : findings.inferences) inference.route = "emulator";
    for (size_t l = 0; search_ && l < search_->leaders.size(); ++l) {
      const auto& [leader, modes] = search_->leaders[l];
      if (modes.empty()) continue;
      Inference& inference =
          findings.inferences[std::ranges::find(candidates_, leader) - candidates_.begin()];
      const Mixture fit({{1, modes[0].point, modes[0].covariance}});
      inference.sample = {
          leader->target()
              ->to_parameters(matched_draws(fit, reported_points(context_), context_.random))
              .points};
      inference.approximate_sample = true;
      inference.approximate_log_evidence = modes[0].log_mass;
    }
    return findings;
  }

  std::vector<Diagnostic> flags(size_t k) const {
    std::vector<Diagnostic> found;
    const bool is_met = solution_ && solution_->is_final && solution_->shortfall(k) <= 1;
    const bool is_unsettled = search_ && !search_->settled;
    const double for_search = is_unsettled ? policy_.least_starts * policy_.steps_per_start *
                                                 (dimension_ + 1) / policy_.longest_search_share
                                           : 0;
    const auto rounded = [](double runs) { return 10 * std::ceil(runs / 10); };
    if (stop_ && stop_->reason != Stopped::Reason::evaluations) {
      found.push_back(stopped_flag(*stop_));
    } else if (!is_met) {
      const double more = std::min<double>(runs_needed(), policy_.least_plain_runs) + for_search;
      found.push_back(flag("budget-spent", {{"more", rounded(more)}}, "emulator"));
    }
    if (is_unsettled && !search_->oscillating.empty())
      found.push_back(flag("too-many-modes", {{"name", search_->oscillating}}, "oscillating"));
    else if (is_unsettled && !search_->stopped)
      found.push_back(flag("too-many-modes",
                           {{"starts", 1.0 * search_->starts},
                            {"found", 1.0 * search_->ends},
                            {"more", rounded(for_search)}},
                           "starts"));
    if (solution_ && solution_->borders_on_failures)
      found.push_back(flag("failures-near-posterior", {}, "emulator"));
    return found;
  }

  Reduced conclude() const {
    Reduced reduced(candidates_.size());
    if (gave_up_.empty())
      reduced.findings = is_solution_plausible() ? solution_->corrected() : laplace_findings();
    for (size_t k = 0; k < candidates_.size(); ++k) {
      Inference& inference = reduced.findings.inferences[k];
      inference.decisions.insert(inference.decisions.begin(), decisions_.begin(), decisions_.end());
      reduced.starts[k] = possible_points(*candidates_[k]->target(), modes_);
      reduced.verdicts[k] = {gave_up_.empty(), gave_up_};
      if (!gave_up_.empty()) {
        reduced.notes[k] = {note("not-emulated", {{"reason", gave_up_}})};
        continue;
      }
      append(inference.warnings, flags(k));
      inference.unsearched = unsearched_;
      reduced.verdicts[k].reason = "there is no emulator";
      if (!is_solution_plausible()) continue;
      const Verified& check = solution_->verified[k];
      reduced.verdicts[k].reason = fmt::format(
          "{:.0f} effective runs put the emulator's error at {:.2g}", check.effective, check.error);
      if (!verifier_.gaps(k).empty())
        inference.traces.push_back({kVerificationTrace, verifier_.gaps(k)});
      reduced.stand_ins[k] = candidates_[k]->with_stand_in(solution_->emulator, nullptr);
    }
    return reduced;
  }

  const std::vector<CandidatePtr>& candidates_;
  const EmulatorPolicy& policy_;
  const RouteSolver& solver_;
  RunLog& log_;
  History& history_;
  Context context_;
  Budget& budget_;
  Random search_random_ = context_.random.child("search");
  double key_;
  size_t dimension_, first_spent_, allowance_;
  EmulatorFitter fitter_;
  Verifier verifier_;

  std::optional<SharedSearch> search_;
  Matrix modes_;  ///< as parameters, the best first
  double unsearched_ = kNaN;
  std::optional<Solution> solution_;
  bool is_stale_ = true;  ///< there are runs that the solution's emulator lacks
  size_t rounds_ = 0, solves_ = 0, strikes_ = 0;
  std::string gave_up_;  ///< why plain sampling is to take over
  std::optional<Stopped> stop_;
  std::vector<Decision> decisions_;
};

}  // namespace

Reduced run_campaign(const std::vector<CandidatePtr>& candidates, Workshop& workshop,
                     size_t allowance) {
  return Campaign(candidates, workshop, allowance).run();
}

}  // namespace retrodict::impl
