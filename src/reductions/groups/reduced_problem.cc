#include "reductions/groups/reduced_problem.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"
#include "modes/heavy_modes.h"
#include "problem/submodel.h"
#include "problem/target/model_target.h"
#include "reductions/groups/crossed.h"
#include "reductions/groups/policy.h"
#include "reductions/groups/shared_search.h"

namespace retrodict::impl::groups {
namespace {

/// Those of `positions` that are shared, as positions among the shared parameters.
Indices among_shared(const Indices& positions, const Indices& shared) {
  Indices found;
  for (size_t i = 0; i < shared.size(); ++i) {
    if (std::ranges::binary_search(positions, shared[i])) found.push_back(i);
  }
  return found;
}

/// The shared parameters under their prior alone. Its evaluations are no runs of the model.
TargetPtr shared_prior(const Model& full, const Hierarchy& hierarchy) {
  const std::shared_ptr<Model> model = model_without(full, hierarchy.effects);
  model->budget = std::make_shared<Budget>();
  model->observations.clear();
  model->forward.reset();
  model->log_likelihood = model->extra_log_density = full.graph().constant(0);
  return std::make_shared<ModelTarget>(model, ParameterisationChoice{},
                                       std::make_shared<FailureLog>());
}

}  // namespace

ReducedProblem::ReducedProblem(const Candidate& candidate, Hierarchy given, const Context& own)
    : name(candidate.name),
      hierarchy(std::move(given)),
      context(own),
      meter_(*candidate.model()->budget) {
  build(candidate);
}

void ReducedProblem::build(const Candidate& candidate) {
  const Structure& whole = candidate.target()->traits().structure;
  const Model& full = *candidate.model();
  const std::scoped_lock lock(full.graph().mutex);
  const EffectGraph graph(full, hierarchy);
  setup_.prior = shared_prior(full, hierarchy);
  setup_.random = context.random.child("rule");
  if (hierarchy.kind == Hierarchy::Kind::crossed) {
    setup_.marginal = crossed_marginal(graph, hierarchy.gaussian, meter_);
  } else {
    model_ = std::make_shared<GroupModel>(graph, graph.log_joint, meter_);
    setup_.marginal = std::make_shared<IndependentMarginal>(model_, hierarchy.gaussian);
    if (!hierarchy.shared.empty()) build_scout(graph);
  }
  std::vector<Node> identity = full.likelihood_identity();
  identity.push_back(graph.log_joint);
  setup_.traits.likelihood_id = full.build->identify(identity);
  Structure& structure = setup_.traits.structure = setup_.prior->traits().structure;
  structure.linear.clear();
  structure.hyper = among_shared(whole.hyper, hierarchy.shared_elements);
  structure.rugged = among_shared(whole.rugged, hierarchy.shared_elements);
  structure.stepped = among_shared(whole.stepped, hierarchy.shared_elements);
  structure.magnitudes = whole.magnitudes;
  structure.most_log_likelihood = whole.most_log_likelihood;
}

void ReducedProblem::build_scout(const EffectGraph& graph) {
  const double step = setup_.marginal->step_nanoseconds(hierarchy.shared_elements.size());
  stride_ =
      std::min<double>(step / kScoutingNanoseconds, 1.0 * hierarchy.groups / kLeastScoutingGroups);
  if (stride_ < kLeastStride) stride_ = 1;
  if (stride_ == 1 && !model_->forward()) return;
  const auto model =
      stride_ > 1 ? std::make_shared<GroupModel>(graph, graph.log_joint, meter_, stride_) : model_;
  scout_ = rough_marginal(model);
}

std::shared_ptr<const Marginal> ReducedProblem::rough_marginal(
    const std::shared_ptr<const GroupModel>& model) const {
  std::optional<StandIn> rough;
  if (model->forward())
    rough = {model->rough_solver(), model->forward()->traits().nanoseconds / model->weight()};
  return std::make_shared<IndependentMarginal>(model, hierarchy.gaussian, rough);
}

std::shared_ptr<const MarginalTarget> ReducedProblem::target(Use use) const {
  MarginalTarget::Setup setup = setup_;
  setup.one_stream = use == Use::steady || use == Use::smooth;
  if (setup.rule && use == Use::smooth) setup.rule->smooth = true;
  if (setup.rule && use != Use::near_mode) setup.rule->refits = true;
  return std::make_shared<MarginalTarget>(std::move(setup));
}

std::optional<std::string> ReducedProblem::prepare(Precedent& precedent) {
  if (!setup_.marginal) return "the effects are tied together too densely for a sparse factor";
  context.budget.report("searching " + name, 0);
  find_modes(precedent);
  if (search->modes.empty()) return "the search found no point with a density";
  precedent.names = setup_.prior->traits().names;
  precedent.modes.clear();
  for (size_t k = 0; k < std::min(search->modes.size(), kLeastStarts); ++k)
    precedent.modes.push_back(mode(k));
  survey_anchors();
  if (!has_every_mode && !model_) return "the effects have several modes";
  if (model_ && model_->forward()) emulate(kFinalWidening, wanted_noise() / 2, precedent);
  measure_responses();
  noise = choose_rule();
  if (!(noise < kMostNoise))
    return fmt::format("even with {}, the noise of the integral is {:.2g}",
                       setup_.marginal->describe(*setup_.rule), noise);
  decide("rule", setup_.marginal->describe(*setup_.rule), "the noise of the log integral is {:.2g}",
         noise);
  noise = std::hypot(noise, emulator_error_);
  if (setup_.anchors.size() == 1)
    setup_.rule->corrected_share =
        std::clamp(std::pow(emulator_error_ / kCorrectionNoise, 2), kLeastCorrectedShare, 1.0);
  join_by_ridges(*target(Use::steady), *search);
  search->target = target();
  return std::nullopt;
}

Vector ReducedProblem::mode(size_t rank) const {
  return setup_.prior->to_parameters(Matrix::repeat(search->modes[rank].point)).points.values();
}

Matrix ReducedProblem::starts_from(const Precedent& precedent) const {
  const TargetTraits& traits = setup_.prior->traits();
  Matrix starts;
  if (traits.names.empty()) return starts;
  Vector values = setup_.prior->to_parameters(Matrix::repeat(traits.centre)).points.values();
  for (const Vector& mode : precedent.modes) {
    for (size_t i = 0; i < values.size(); ++i) {
      const auto known = std::ranges::find(precedent.names, traits.names[i]);
      if (known != precedent.names.end()) values[i] = mode[known - precedent.names.begin()];
    }
    const Matrix start = setup_.prior->from_parameters(Matrix::repeat(values)).points;
    if (all_finite(start.values())) starts.append_columns(start);
  }
  return starts;
}

std::shared_ptr<const MarginalTarget> ReducedProblem::approximation(
    std::shared_ptr<const Marginal> marginal) const {
  MarginalTarget::Setup setup = setup_;
  setup.marginal = std::move(marginal);
  return std::make_shared<MarginalTarget>(std::move(setup));
}

void ReducedProblem::take(Search found, const MarginalTarget* warm) {
  search = std::move(found);
  if (search->stopped) meter_.waive();
  std::vector<Anchor> anchors;
  for (const Component& mode :
       heavy_modes(*search, search->stopped ? 1 : kMostAnchoredModes).components) {
    const Vector shared = setup_.prior->to_parameters(Matrix::repeat(mode.mean)).points.values();
    const ConditionalPtr near = warm != nullptr ? warm->nearest(shared) : nullptr;
    anchors.push_back(
        {mode.mean, setup_.marginal->approximate(shared, {}, near.get()).conditional});
  }
  setup_.anchors = std::move(anchors);
  if (search->stopped) throw Stopped(*search->stopped);
}

void ReducedProblem::find_modes(Precedent& precedent) {
  const Matrix given = starts_from(precedent);
  const size_t starts = start_count(scout_ ? *scout_ : *setup_.marginal,
                                    precedent.names == setup_.prior->traits().names);
  const auto first = approximation(scout_ ? scout_ : setup_.marginal);
  Search found = search_shared(first, starts, stride_, given, context.random.child("search"));
  decide("search", stride_ > 1 ? "a sample of the groups" : "starts alone",
         "{} starts found {} mode{}", found.starts, found.modes.size(),
         found.modes.size() == 1 ? "" : "s");
  if (stride_ == 1 || found.modes.empty() || found.stopped)
    return take(std::move(found), stride_ > 1 ? nullptr : first.get());
  keep_rivals(found, stride_, hierarchy.groups);
  take(found, nullptr);
  if (model_->forward() && found.modes.size() == setup_.anchors.size())
    emulate(kFinalWidening * std::sqrt(stride_), kScoutingNoise, precedent);
  const auto second = approximation(emulator_error_ > 0 ? setup_.marginal : rough_marginal(model_));
  take(climb_again(second, std::move(found)), second.get());
}

size_t ReducedProblem::start_count(const Marginal& marginal, bool is_twin) const {
  const double step = marginal.step_nanoseconds(hierarchy.shared_elements.size());
  if (hierarchy.gaussian && step > kLoneStartNanoseconds) return 1;
  const bool may_mirror = model_ && model_->width() > 1 && !hierarchy.gaussian;
  const size_t least = may_mirror ? kLeastNonlinearStarts : kLeastStarts;
  return static_cast<size_t>(std::clamp<double>(kStartsNanoseconds / step,
                                                is_twin ? kLeastLaterStarts : least, kMostStarts));
}

void ReducedProblem::measure_responses() {
  const Mode& mode = search->modes[0];
  if (hierarchy.groups < kLeastRegularGroups || setup_.anchors.size() > 1 || mode.point.empty())
    return;
  Matrix offsets(mode.point.size(), 1);
  offsets.append_columns(mode.covariance.factor());
  const Matrix shared = setup_.prior->to_parameters(shifted(std::move(offsets), mode.point)).points;
  ConditionalPtr& conditional = setup_.anchors[0].conditional;
  const ConditionalPtr responsive = setup_.marginal->with_responses(shared, *conditional);
  has_responses_ = responsive != nullptr;
  if (responsive) conditional = responsive;
}

Matrix ReducedProblem::probes(size_t count, double widening, size_t anchor) const {
  const Mode& mode = search->modes[anchor];
  if (mode.point.empty()) return {0, count};
  const Matrix normals =
      widening * context.random.child("probes").normals(mode.point.size(), count);
  return setup_.prior->to_parameters(shifted(mode.covariance.colour(normals), mode.point)).points;
}

std::shared_ptr<const SolveEmulator> ReducedProblem::train(size_t terms, double widening) const {
  const size_t runs = terms * SolveEmulator::kRunsPerTerm;
  Matrix offsets = context.random.child("training").normals(model_->width(), runs);
  for (size_t c = 0; c < runs; ++c) {  // evenly out to the edge, which steadies a high degree
    const Vector offset = offsets.column(c);
    const double radius =
        (std::sqrt(model_->width()) + kTrainingReach) * std::sqrt((c + 0.5) / runs);
    offsets.set_column(c, radius / norm(offset) * offset);
  }
  const auto emulator = std::make_shared<SolveEmulator>(*model_->forward(), model_->used_outputs());
  for (size_t k = 0; k < setup_.anchors.size(); ++k) {
    const Matrix shared = probes(runs, widening, k);
    for (const GroupFits& fits :
         static_cast<const GroupLayers&>(*setup_.anchors[k].conditional).layers) {
      const Matrix inputs = model_->forward_inputs(shared.rows() > 0 ? shared : Matrix(1, runs),
                                                   fits.points_at(offsets));
      emulator->add_patch(inputs, model_->solver()(inputs));
    }
  }
  return emulator;
}

// A light mode's errors count by its share of the mass.
double ReducedProblem::emulator_noise(const Marginal& emulated) const {
  double variance = 0;
  for (size_t k = 0; k < setup_.anchors.size(); ++k) {
    const Matrix shared = probes(kEmulatorProbes, 1, k);
    Vector corrections(shared.cols());
    parallel_for(shared.cols(), emulated.nanoseconds({}), [&](size_t c) {
      const Integral found =
          emulated.integrate(shared.column(c), *setup_.anchors[k].conditional, {.draws = 1},
                             context.random.child("emulator").child(c));
      corrections[c] = found.log_likelihood > -kInfinity && found.failed_share == 0
                           ? found.correction
                           : kInfinity;
    });
    const double share = std::exp(search->modes[k].log_mass - search->modes[0].log_mass);
    variance += std::min(1.0, std::max(share, kLeastModeWeight)) * dot(corrections, corrections) /
                corrections.size();
  }
  return std::sqrt(variance);
}

void ReducedProblem::emulate(double widening, double most_noise, Precedent& precedent) {
  setup_.marginal = std::make_shared<IndependentMarginal>(model_, false);
  emulator_error_ = 0;
  double least = kInfinity;
  const auto serves = [&](const std::shared_ptr<const SolveEmulator>& emulator) {
    const auto emulated = std::make_shared<IndependentMarginal>(
        model_, false,
        StandIn{[emulator](const Matrix& inputs) { return (*emulator)(inputs); },
                emulator->nanoseconds()});
    const double noise = emulator_noise(*emulated);
    if (noise < std::min(least, std::max(most_noise, kMostWantedNoise))) {
      setup_.marginal = emulated;
      precedent.emulator = emulator;
      least = emulator_error_ = noise;
    }
    return least < most_noise;
  };
  if (precedent.emulator &&
      precedent.emulator->has_shape_of(*model_->forward(), model_->used_outputs()) &&
      serves(precedent.emulator))
    return decide("emulator", "reuse", "its error in the log-likelihood is {:.2g}", least);
  size_t runs = 0;
  for (size_t terms = kFirstTerms; terms <= kMostTerms && !(least < most_noise); terms *= 2) {
    serves(train(terms, widening));
    runs += terms * SolveEmulator::kRunsPerTerm;
  }
  if (least == kInfinity) return decide("emulator", "none", "no polynomial follows the solves");
  decide("emulator", "polynomials", "after {} runs its error in the log-likelihood is {:.2g}", runs,
         least);
}

void ReducedProblem::survey_anchors() {
  for (Anchor& anchor : setup_.anchors) {
    const Vector shared = setup_.prior->to_parameters(Matrix::repeat(anchor.point)).points.values();
    const ModeSurvey survey =
        setup_.marginal->survey(shared, *anchor.conditional, context.random.child("survey"));
    anchor.conditional = survey.conditional;
    has_every_mode = has_every_mode && survey.complete;
  }
}

ModeSurvey ReducedProblem::survey_at(const Matrix& shared) const {
  const std::shared_ptr<const MarginalTarget> anchored = target();
  std::vector<ModeSurvey> surveys(shared.cols());
  parallel_for(shared.cols(), setup_.marginal->survey_nanoseconds(), [&](size_t c) {
    const Vector values = shared.column(c);
    const Random random = context.random.child("resurvey").child(c);
    ConditionalPtr used = anchored->nearest(values);
    if (setup_.rule->surveys)
      used = setup_.marginal->survey(values, *used, random.child("own")).conditional;
    surveys[c] = setup_.marginal->survey(values, *used, random);
  });
  ModeSurvey all;
  for (const ModeSurvey& survey : surveys) {
    all.missed += survey.missed / surveys.size();
    all.complete = all.complete && survey.complete;
  }
  return all;
}

bool ReducedProblem::surveys_once() const {
  return hierarchy.groups >= kLeastRegularGroups && model_->forward() &&
         setup_.marginal->survey_nanoseconds() > kDearSurveyNanoseconds;
}

bool ReducedProblem::survey_everywhere() {
  RuleChoice& rule = *setup_.rule;
  if (rule.surveys || !model_ || setup_.marginal->survey_nanoseconds() > kSurveyNanoseconds)
    return false;
  rule.surveys = rule.refits = true;
  search->target = target();
  return true;
}

void ReducedProblem::wind_up() {
  meter_.waive();
  constexpr size_t kMostHurriedLevel = 4;
  const RuleChoice used = setup_.rule.value_or(RuleChoice());
  setup_.rule = {.level = std::min(used.level, kMostHurriedLevel)};
}

double ReducedProblem::wanted_noise() const {
  return std::min(kNoisePerTolerance * context.tolerance.value_or(kDefaultTolerance),
                  kMostWantedNoise);
}

// Each part's own variance is summed, so a few repeats do where there are many groups.
double ReducedProblem::noise_of(const RuleChoice& rule) const {
  constexpr size_t kPlaces = 4;
  constexpr double kIrrelevantDrop = 40;  // a probe may land beyond a cliff
  const size_t repeats = hierarchy.groups >= kLeastRegularGroups ? 2 : 5;
  const Matrix shared = probes(kPlaces, kFinalWidening);
  std::vector<Vector> parts(kPlaces * repeats);
  Vector heights(parts.size());
  parallel_for(parts.size(), setup_.marginal->nanoseconds(rule), [&](size_t c) {
    Integral found =
        setup_.marginal->integrate(shared.column(c / repeats), *setup_.anchors[0].conditional, rule,
                                   context.random.child("noise").child(c));
    parts[c] = std::move(found.parts);
    heights[c] = found.log_likelihood;
  });
  Vector variances;
  for (size_t place = 0; place < kPlaces; ++place) {
    if (heights[place * repeats] < std::ranges::max(heights) - kIrrelevantDrop) continue;
    double variance = 0;
    for (size_t r = 0; r < repeats; ++r) {
      const double gap =
          norm(parts[place * repeats + r] - parts[place * repeats + (r + 1) % repeats]);
      variance += gap * gap / (2 * repeats);
    }
    if (std::isfinite(variance)) variances.push_back(variance);  // a probe may have no density
  }
  return std::sqrt(sum(variances) / variances.size());
}

double ReducedProblem::choose_rule() {
  RuleChoice& rule = setup_.rule.emplace();
  if (hierarchy.gaussian) return 0;
  const double refitted = raise_level(rule);
  // With no refits the same cost buys more nodes.
  for (RuleChoice plain{.level = rule.level, .refits = false};
       has_responses_ && setup_.marginal->nanoseconds(plain) < setup_.marginal->nanoseconds(rule);
       ++plain.level) {
    const double own = noise_of(plain);
    if (own < std::max(refitted, wanted_noise())) return rule = plain, own;
  }
  return refitted;
}

double ReducedProblem::raise_level(RuleChoice& rule) const {
  for (;; ++rule.level) {
    const double noise = noise_of(rule);
    const double next = setup_.marginal->nanoseconds({.level = rule.level + 1});
    const double wanted = next < kQuietNanoseconds ? kQuietNoise : wanted_noise();
    const double most = noise < kMostNoise / 2 ? kDearRuleNanoseconds : kMostRuleNanoseconds;
    if (!(noise > wanted) || next > most || rule.level == kMostLevel) return noise;
  }
}

}  // namespace retrodict::impl::groups
