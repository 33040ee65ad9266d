#include "auto/explorer.h"

#include <cmath>

#include "auto/offer.h"
#include "core/linalg.h"
#include "methods/transport/smc.h"
#include "methods/variational/variational.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostModes = 256;
constexpr size_t kMostTemperedDimension = 30;
constexpr size_t kMostTrainedDimension = 32;
constexpr size_t kMostBentDimension = 12;
constexpr size_t kMostOutskirtsDimension = 20;

std::vector<Component> modes_of(const Search& search, std::vector<Diagnostic>& doubts,
                                size_t& count) {
  HeavyModes heavy = heavy_modes(search, kMostModes);
  doubts = std::move(heavy.warnings);
  count = heavy.components.size();
  return std::move(heavy.components);
}

}  // namespace

Explorer::Explorer(const TargetPtr& target, const Context& context, size_t allowance)
    : context_(context),
      search_(search_before_sampling(target, context, true, allowance)),
      goal_(context, target->traits().proper),
      shaper_(search_.target, modes_of(search_, doubts_, heavy_count_), context.thrifty),
      round_size_((context.thrifty ? 100 : 400) + 20 * std::min<size_t>(target->dimension(), 20) +
                  20 * heavy_count_) {}

Pilot Explorer::pilot_for_power(double power) const {
  return history_.pilot(power, context_.random.child("pilot").child(rounds().size()));
}

bool Explorer::should_bend() const {
  const size_t dimension = target()->dimension();
  if (heavy_count_ != 1 || dimension > kMostBentDimension) return false;
  // A fit saves some thousands of draws, and its time grows as the cube of its unknowns.
  const double saved = 16'000 * (target()->traits().nanoseconds + 300.0 * dimension);
  if (context_.thrifty || 8 * std::pow(TriangularMap::unknowns(dimension), 3) < saved) return true;
  if (rounds().size() < 2) return false;
  return dimension <= 7
             ? cost_ > 3
             : cost_ > 8 && history_.curvature(context_.random.child("curves")).bends > 1;
}

double Explorer::refit() {
  const size_t dimension = target()->dimension();
  if (dimension <= kMostOutskirtsDimension) {
    // This power moves a Gaussian's squared radius out by about two of its standard deviations.
    const double power = 1 / (1 + std::sqrt(8.0 / dimension));
    const Pilot flattened = pilot_for_power(power);
    if (should_bend())
      shaper_.refit_bent(flattened, power, context_.random.child("bent").child(rounds().size()));
    const double settled_share = context_.thrifty && shaper_.is_simple() ? 0.08 : 0.15;
    shaper_.refit_outskirts(flattened, power, cost_ > 2.5 ? 0.35 : settled_share);
  }
  return shaper_.refit(pilot_, context_.random.child("refit").child(rounds().size()));
}

double Explorer::draw_round(size_t count) {
  const Random random = context_.random.child("round").child(rounds().size());
  const DensityPtr& proposal = shaper_.proposal();
  const double fresh = count / history_.add_round(*target(), proposal, count, random);
  pilot_ = pilot_for_power(1);
  if (pilot_.empty()) return kInfinity;
  // Earlier rounds may have seen places that this one missed, so they have a say too.
  const Offer offer(Matrix(1, pilot_.weights.size(), proposal->log_density(pilot_.points)),
                    pilot_.log_posterior, pilot_.weights);
  return std::max(fresh, offer.cost({1}));
}

bool Explorer::is_good_enough(double cost) const {
  // Each mode's tails need draws of their own, unless the Laplace fits have done as they are.
  const size_t least = (context_.thrifty ? 100 : 400) * std::min<size_t>(heavy_count_, 30);
  if (history_.size() < least && !laplace_fits_) return false;
  // An odd shape may have more to show, and a thrifty run's rounds count towards its answer.
  const bool odd = !laplace_fits_ && !shaper_.is_simple();
  if (context_.thrifty && odd && history_.size() < 1.5 * std::min(goal_.ess, 2000.0)) return false;
  // Another round must be able to save more draws than it takes.
  const double saving = goal_.draws(cost) - goal_.draws(1.1);
  return cost < (context_.thrifty ? 1.6 : 1.35) &&
         saving < (context_.thrifty ? 1.5 : 4.0) * round_size_;
}

void Explorer::run_rounds(size_t most_rounds) {
  const double unknowns = target()->dimension() * (target()->dimension() + 3) / 2.0;
  double best = kInfinity;
  size_t stalled = 0;
  for (size_t round = 0; round < most_rounds && shaper_.proposal(); ++round) {
    context_.budget.require(1);
    const size_t count =
        std::min(round_size_, std::max<size_t>(context_.budget.remaining() / 2, 1));
    cost_ = draw_round(count);
    laplace_fits_ = rounds().size() == 1 && cost_ < 1.3;
    if (pilot_.empty() && (context_.thrifty || round > 0)) return;
    if (is_good_enough(cost_) || count < round_size_) return;
    round_size_ += round_size_ / 2;
    if (pilot_.empty()) continue;
    stalled = cost_ < 0.8 * best ? 0 : stalled + 1;
    best = std::min(best, cost_);
    const bool affordable = cost_ < 3 && goal_.draws(cost_) < history_.size();
    if (affordable && stalled > 0) return;
    const double foreseen = refit();
    const bool was_near = cost_ < (shaper_.is_simple() ? 2.5 : 1.9);
    // A fit flatters itself on its own points.
    cost_ = foreseen * (1 + unknowns / pilot_.ess);
    if (was_near && is_good_enough(cost_)) return;
    if (stalled > 2) break;
  }
  cost_ = std::max(cost_, best);
}

bool Explorer::can_temper() const {
  return !tempered_ && !pilot_.empty() && target()->traits().proper &&
         target()->dimension() <= kMostTemperedDimension;
}

bool Explorer::should_temper() const {
  if (!can_temper()) return false;
  if (trained_ && doubts_.empty())
    return !succeeded() && target()->dimension() <= kMostBentDimension;
  return context_.thrifty ? cost_ > 30 : cost_ > 2.5 || !doubts_.empty();
}

void Explorer::check_against_particles() {
  constexpr double kMostNeglected = 0.003;
  if (particles_.empty() || pilot_.empty()) return;
  const Vector log_weights = particle_heights_ - shaper_.proposal()->log_density(particles_);
  const double most = pilot_.log_evidence + std::log(200 * cost_);
  const auto neglected =
      std::ranges::count_if(log_weights, [&](double value) { return value > most; });
  if (neglected > kMostNeglected * particles_.cols()) cost_ = kInfinity;
}

/// Tempering explores on its own, so it can find mass that lies away from every mode.
void Explorer::temper() {
  tempered_ = true;
  const size_t particles = (context_.thrifty ? 200 : 1000) + 50 * target()->dimension();
  particles_ = temper_particles(*target(), particles, context_.random.child("temper"));
  if (particles_.empty()) return;
  const Evaluation values = target()->evaluate(particles_);
  particle_heights_ = values.log_likelihood + values.log_prior;
  shaper_.restart_from(particles_, context_.random.child("particles"));
  round_size_ = std::max(round_size_ / 2, 2 * particles);
  run_rounds(5);
  check_against_particles();
  if (succeeded()) doubts_.clear();
}

bool Explorer::should_train() const {
  const size_t dimension = target()->dimension();
  if (trained_ || pilot_.empty() || search_.modes.empty() || heavy_count_ > 8) return false;
  if (dimension <= 4 || dimension > kMostTrainedDimension) return false;
  if (cost_ <= (context_.thrifty ? 3 : 8)) return false;
  if (context_.thrifty || !target()->traits().exact_gradient) return true;
  // Training takes seconds, in which a chain would be done with a cheap and straight posterior.
  const History::Curvature found = history_.curvature(context_.random.child("curves"));
  return found.bends + found.funnels > 0.3 + 0.02 * dimension;  // beyond chance
}

/// A trained flow follows curves and funnels in more dimensions than a mixture can.
void Explorer::train() {
  trained_ = true;
  Context own = context_;
  own.options = {};
  own.random = context_.random.child("flow");
  const Approximation flow = fit_normalising_flow_from(search_, own);
  if (!flow.density) return;
  shaper_.adopt(flow.density, flow.widened);
  run_rounds(2);
}

/// A hard posterior will take many thousands of runs, so a few starts were a false economy.
void Explorer::search_again() {
  searched_again_ = true;
  Matrix known;
  for (const Mode& mode : search_.modes) known.append_columns(Matrix::repeat(mode.point));
  Search wider =
      find_modes(target(),
                 {.thrifty = true,
                  .starts = 32,
                  .also_from = known,
                  .recentre = false,
                  .most_evaluations = std::min(history_.size(), context_.budget.remaining() / 8)},
                 context_.budget, context_.random.child("search again"));
  HeavyModes heavy = heavy_modes(wider, kMostModes);
  if (heavy.components.size() <= heavy_count_) return;
  search_ = std::move(wider);
  heavy_count_ = heavy.components.size();
  doubts_ = std::move(heavy.warnings);
  shaper_ = Shaper(target(), std::move(heavy.components), true);
  round_size_ /= 4;
  run_rounds(4);
}

void Explorer::try_harder() {
  if (context_.thrifty && cost_ > 3 && !pilot_.empty() && !searched_again_) search_again();
  // With few parameters and a cheap model, tempering is the quicker of the two.
  if (!context_.thrifty && target()->dimension() <= kMostBentDimension && should_temper()) temper();
  if (should_train()) train();
  // Fits that must grow a long way from their modes can grow from one and starve another.
  const bool lost = !tempered_ && doubts_.empty() && shaper_.has_lost_mode(pilot_);
  if (lost) {
    doubts_.push_back(flag("mode-not-weighed", {{"expected", 15.0}, {"found", 0.0}}));
  }
  if (should_temper() || (lost && can_temper())) temper();
  check_against_particles();
}

void Explorer::adapt() {
  // Where the search may have lost modes, tempering follows whatever these rounds find.
  run_rounds(context_.thrifty ? 10 : doubts_.empty() ? 7 : 1);
  if (!doubts_.empty() && !context_.thrifty && !should_temper()) run_rounds(6);
  try_harder();
}

void Explorer::adapt_again(const Vector& parameters) {
  shaper_.reach_for(target()->from_parameters(Matrix::repeat(parameters)).points.values());
  round_size_ *= 2;
  draw_round(std::min(round_size_, std::max<size_t>(context_.budget.remaining() / 2, 1)));
  if (!pilot_.empty()) refit();
  run_rounds(3);
  try_harder();
}

bool Explorer::succeeded() const {
  // A chain pays hundreds of gradients for an effective draw, but it is the safer of the two.
  const double most = target()->traits().exact_gradient && !context_.thrifty ? 12 : 60;
  return !pilot_.empty() && cost_ < most && pilot_.ess > 5 * cost_;
}

std::string Explorer::route() const {
  return std::string(tempered_ ? "smc + " : "") + (shaper_.uses_flow() ? "flow + " : "") +
         "importance";
}

}  // namespace retrodict::impl
