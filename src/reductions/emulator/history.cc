#include "reductions/emulator/history.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace retrodict::impl {
namespace {

// Each entry is one row: its kind, a key, and its own fields.
constexpr std::string_view kTopic = "emulator-journal 1";
constexpr double kStart = 0, kSearch = 1, kRound = 2, kMove = 3;
constexpr size_t kHead = 2;
constexpr size_t kProbes = 4;

Random mixed(Random hash, const Vector& values) {
  for (const double value : values) hash = hash.child(std::bit_cast<std::uint64_t>(value));
  return hash;
}

/// By the values that the priors and the likelihoods take at some fixed points.
Random problem_hash(const std::vector<CandidatePtr>& candidates, size_t outputs) {
  Random hash(0);
  const Matrix probes(outputs, kProbes, Random(1).uniforms(outputs * kProbes));
  for (const CandidatePtr& candidate : candidates) {
    const Target& target = *candidate->target();
    const Matrix parameters = prior_draws(*candidate, kProbes, Random(0));
    hash = mixed(mixed(hash.child(candidate->name), parameters.values()),
                 inputs_of(*candidate, parameters).values());
    const Matrix points = target.from_parameters(parameters).points;
    hash = mixed(hash, target.forward()->log_likelihood(points, probes));
    if (!target.traits().structure.penalised.empty()) hash = mixed(hash, target.log_prior(points));
  }
  return hash;
}

}  // namespace

double input_map_key(const Candidate& candidate) {
  const std::vector<std::string>& names = candidate.target()->traits().names;
  Random hash(0);
  for (const std::string& name : names) hash = hash.child(name);
  const Matrix probes(names.size(), kProbes, Random(0).uniforms(names.size() * kProbes));
  return mixed(hash, inputs_of(candidate, probes).values()).uniform();
}

History::History(const std::vector<CandidatePtr>& candidates, ForwardModel& model,
                 const Context& context, const EmulatorPolicy& policy)
    : archive_(model.archive()) {
  if (archive_ == nullptr) return;
  Budget& budget = context.budget;
  const ForwardTraits traits = model.traits();
  const double problem = problem_hash(candidates, traits.outputs).uniform();
  const double signature =
      mixed(context.random, {problem, context.tolerance.value_or(0), context.ess,
                             1.0 * budget.remaining(), 1.0 * budget.round_size()})
          .uniform();
  Vector start{kStart, signature, problem, static_cast<double>(archive_->last_run())};
  const auto is_own_start = [&](const Matrix& entry) {
    return entry(0, 0) == kStart && entry(0, 1) == signature;
  };
  // The start is kept first, or a replay would see what another process wrote just before it.
  if (std::ranges::none_of(archive_->recall(kTopic), is_own_start))
    archive_->keep(kTopic, Matrix(1, start.size(), start));
  for (Matrix& entry : archive_->recall(kTopic)) {
    if (is_own_start(entry)) {
      start = entry.values();
      break;
    }
    entries_.push_back(std::move(entry.values()));
  }
  entries_.push_back(start);

  const size_t most = std::min(policy.most_inherited_runs,
                               policy.most_inherited_values / (traits.inputs + traits.outputs));
  const Vector& first = *std::ranges::find_if(
      entries_, [&](const Vector& entry) { return entry[0] == kStart && entry[2] == problem; });
  size_t own = 0;
  for (Archive::Run& run : archive_->runs_until(static_cast<std::int64_t>(start[3]), most)) {
    own += static_cast<double>(run.number) > first[3] ? 1 : 0;
    run.reply.resize(traits.outputs);
    runs.push_back({std::move(run.inputs), std::move(run.reply)});
  }
  // A budget is for all the runs of one problem, however often it is raised.
  own = std::min(own, budget.remaining());
  budget.record({.reused = own});
  budget.inherit(runs.size() - own);
}

void History::write(Vector entry) {
  if (archive_ != nullptr) archive_->keep(kTopic, Matrix(1, entry.size(), entry));
  entries_.push_back(std::move(entry));
}

void History::keep_move(double key) { write({kMove, key, 1.0 * size()}); }

void History::keep(double key, const Search& search) {
  Vector entry{kSearch, key, search.unsearched};
  append(entry, search.modes.values());
  write(std::move(entry));
}

std::optional<History::Search> History::search(double key, size_t dimension) const {
  std::optional<Search> found;
  for (const Vector& entry : entries_) {
    if (entry[0] != kSearch) continue;
    if (!found) found.emplace();
    found->unsearched = entry[kHead];
    const Vector modes(entry.begin() + kHead + 1, entry.end());
    if (entry[1] == key) found->modes = Matrix(dimension, modes.size() / dimension, modes);
  }
  return found;
}

void History::keep(double key, const Round& round) {
  Vector entry{kRound, key, 1.0 * round.failed.size(), 1.0 * round.design.log_proposal.size()};
  append(entry, round.design.parameters.values());
  append(entry, round.design.log_proposal);
  entry.insert(entry.end(), round.failed.begin(), round.failed.end());
  entry.insert(entry.end(), round.steps.begin(), round.steps.end());
  write(std::move(entry));
}

std::vector<History::Round> History::rounds(double key, size_t dimension) const {
  std::vector<Round> found;
  for (const Vector& entry : entries_) {
    if (entry[0] == kMove && entry[1] == key) found.clear();
    if (entry[0] != kRound || entry[1] != key) continue;
    const auto count = static_cast<size_t>(entry[kHead]);
    const auto parameters = entry.begin() + kHead + 2, proposal = parameters + dimension * count;
    const auto failed = proposal + static_cast<size_t>(entry[kHead + 1]), steps = failed + count;
    found.push_back(
        {{Matrix(dimension, count, Vector(parameters, proposal)), Vector(proposal, failed)},
         {failed, steps},
         {steps, entry.end()}});
  }
  return found;
}

}  // namespace retrodict::impl
