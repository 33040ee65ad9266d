#include "reductions/emulator/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/linalg.h"
#include "density/density_mixture.h"
#include "reductions/emulator/climb.h"

namespace retrodict::impl {
namespace {

/// The share of one prior that lies in the bulk of another.
double share_covered(const Candidate& narrow, const Candidate& wide) {
  constexpr size_t kProbes = 64;
  const Target& target = *wide.target();
  const Matrix normals = transpose(
      target.to_normal(target.from_parameters(prior_draws(narrow, kProbes, Random(0))).points));
  const Indices& forward = target.traits().structure.forward;
  double covered = 0;
  for (size_t p = 0; p < kProbes; ++p) {
    const Vector normal = normals.row_block(p, 1).values();
    covered += norm(pick(normal, forward)) < 2 + std::sqrt(forward.size()) ? 1 : 0;
  }
  return covered / kProbes;
}

class Searcher {
 public:
  Searcher(const std::vector<CandidatePtr>& candidates, RunLog& log, size_t allowance,
           const EmulatorPolicy& policy, const Budget& budget, const Random& random)
      : log_(log),
        policy_(policy),
        budget_(budget),
        random_(random),
        dimension_(candidates[0]->target()->traits().structure.forward.size()),
        step_runs_(log.model().traits().has_jacobian ? 1 : dimension_ + 1),
        allowance_(allowance),
        first_spent_(budget.spent()) {
    choose_leaders(candidates);
  }

  void run() {
    const double planned =
        std::min<double>(policy_.search_share * allowance_,
                         policy_.search_runs + policy_.search_runs_per_dimension * dimension_);
    screen(std::min(policy_.screened_pairs, static_cast<size_t>(planned / 8) + 1));
    const size_t climb_runs = policy_.steps_per_start * step_runs_;
    const size_t needed = std::max(policy_.least_starts, 2 * leaders_.size());
    const auto wanted = static_cast<size_t>(std::max(planned - spent(), 0.0)) / climb_runs;
    start(std::max({std::min(wanted, policy_.most_first_starts),
                    std::min(needed, runs_left() / climb_runs), size_t{1}}));
    climb();
    oscillating_ = oscillating_parameter();
    if (dimension_ <= policy_.most_probed_dimension && is_settled() && !is_rugged()) probe_lines();
    while (!is_settled() && !is_rugged() && tracks_.size() < policy_.most_starts) {
      const size_t before = tracks_.size();
      const size_t count = std::min(runs_left() / climb_runs, std::max(needed, before / 2));
      if (count > 0 && pairs_.size() < count && runs_left() > policy_.screened_pairs * 4)
        screen(policy_.screened_pairs);
      start(count);
      if (tracks_.size() == before) break;
      climb();
    }
  }

  SharedSearch result() const {
    SharedSearch found{.starts = tracks_.size(),
                       .settled = is_settled() && !is_rugged(),
                       .oscillating = oscillating_};
    double lone = 0;
    for (size_t l = 0; l < leaders_.size(); ++l) {
      found.leaders.push_back({leaders_[l], modes_of(l)});
      for (const Mode& mode : found.leaders.back().modes) lone += mode.arrivals == 1 ? 1 : 0;
      found.ends += found.leaders.back().modes.size();
    }
    const double starts = std::max<size_t>(found.starts, 1), ends = found.ends;
    found.unsearched = std::min(1.0, std::max(lone, ends * (ends + 1) / starts) / starts);
    return found;
  }

 private:
  struct Point {
    size_t leader;
    Vector point;
    double log_density = -kInfinity;
  };
  struct Track {
    size_t leader;
    Climb climb;
    bool from_start = false;
    size_t arrivals = 1;  ///< 0 once it has joined another
    bool is_active() const { return arrivals > 0 && !climb.has_ended(); }
  };

  size_t spent() const { return budget_.spent() - first_spent_; }
  size_t runs_left() const {
    const auto most = static_cast<size_t>(policy_.longest_search_share * allowance_);
    return most - std::min(most, spent());
  }

  /// The widest prior leads those that it covers, and so on with the rest.
  void choose_leaders(std::vector<CandidatePtr> candidates) {
    std::ranges::stable_sort(candidates, std::greater(), [](const CandidatePtr& candidate) {
      return log_prior_width(*candidate->target());
    });
    for (const CandidatePtr& candidate : candidates) {
      const auto leader = std::ranges::find_if(leaders_, [&](const CandidatePtr& wide) {
        return share_covered(*candidate, *wide) > policy_.least_covered;
      });
      if (leader != leaders_.end()) {
        sources_.emplace_back(candidate, leader - leaders_.begin());
      } else if (leaders_.size() < policy_.most_leaders) {
        sources_.emplace(sources_.begin() + leaders_.size(), candidate, leaders_.size());
        leaders_.push_back(candidate);
      }
    }
  }

  /// Runs the model at the points, and gives each its density with the other parameters at their
  /// best.
  void evaluate(std::vector<Point>& points) {
    std::vector<RunLog::Request> requests;
    for (const Point& one : points)
      requests.push_back(request(one.leader, Matrix::repeat(one.point)));
    const Indices places = log_.run(requests, false);
    for (size_t p = 0; p < points.size(); ++p) {
      const Vector& outputs = log_.runs[places[p]].outputs;
      if (outputs.empty()) continue;
      LocalModel model(leaders_[points[p].leader]->target(), points[p].point, outputs);
      points[p].log_density = model.profile(budget_);
      points[p].point = model.point();
    }
  }

  RunLog::Request request(size_t leader, const Matrix& points) const {
    return {leaders_[leader].get(), leaders_[leader]->target()->to_parameters(points).points};
  }

  /// Mirrored pairs from each prior in turn: the two often lie in different basins.
  void screen(size_t pairs) {
    const bool is_first = screened_ == 0;
    std::vector<Point> points;
    for (size_t pair = 0; pair < pairs; ++pair, ++screened_) {
      // Every other pair reaches into a leader's tails, where a second basin is most often.
      const bool reaches = screened_ % 2 == 0;
      const auto& [source, leader] =
          sources_[screened_ / 2 % (reaches ? leaders_.size() : sources_.size())];
      const Target &own = *source->target(), &leading = *leaders_[leader]->target();
      const Matrix normal =
          (reaches ? policy_.reach : 1.0) * random_.child(screened_).normals(own.dimension(), 1);
      for (const double side : {1.0, -1.0}) {
        Matrix point =
            leading.from_parameters(own.to_parameters(own.from_normal(side * normal)).points)
                .points;
        if (!all_finite(point.values())) point = leading.from_normal(side * normal);
        points.push_back({leader, point.values()});
      }
    }
    evaluate(points);
    for (size_t p = 0; p < points.size(); p += 2) {
      if (points[p].log_density < points[p + 1].log_density) std::swap(points[p], points[p + 1]);
      if (points[p].log_density > -kInfinity) pairs_.push_back({points[p], points[p + 1]});
    }
    std::ranges::stable_sort(pairs_, std::greater(),
                             [](auto& pair) { return pair[0].log_density; });
    if (is_first && !pairs_.empty() && step_runs_ > 1)
      precision_ =
          leaders_[pairs_[0][0].leader]->target()->forward()->precision(pairs_[0][0].point);
    for (size_t l = 0; is_first && l < leaders_.size(); ++l) {
      const TargetPtr target = leaders_[l]->target();
      const std::optional<Vector>& given = target->traits().start;
      for (const bool fine : {false, true}) {
        if (given) tracks_.push_back({l, Climb(target, *given, precision_, fine), true});
      }
    }
  }

  void add_track(const Point& from) {
    tracks_.push_back(
        {from.leader, Climb(leaders_[from.leader]->target(), from.point, precision_)});
    started_.push_back(from);
  }

  /// One time in three the best; otherwise the one that lies furthest from the leader's starts so
  /// far.
  std::vector<std::array<Point, 2>>::iterator next_pair(size_t leader) {
    const auto best = std::ranges::find(pairs_, leader, [](auto& two) { return two[0].leader; });
    if (best == pairs_.end() || std::ranges::count(started_, leader, &Point::leader) % 6 < 2)
      return best;
    const TargetTraits& traits = leaders_[leader]->target()->traits();
    const Covariance prior = Covariance::from_sds(traits.scale);
    return std::ranges::max_element(pairs_, {}, [&](const std::array<Point, 2>& pair) {
      double nearest = pair[0].leader == leader ? kInfinity : -1;
      for (const Point& from : started_) {
        if (from.leader != leader || pair[0].leader != leader) continue;
        nearest = std::min(nearest, norm(pick(prior.whiten(from.point - pair[0].point),
                                              traits.structure.forward)));
      }
      return nearest;
    });
  }

  /// From the screened pairs, for each leader in turn that is not yet settled.
  void start(size_t count) {
    const size_t total = std::ranges::count_if(tracks_, std::not_fn(&Track::is_active)) + count;
    std::vector<bool> wanting;
    for (size_t l = 0; l < leaders_.size(); ++l) wanting.push_back(!is_settled(l));
    if (std::ranges::count(wanting, true) == 0) wanting.flip();
    for (size_t l = 0, idle = 0; tracks_.size() < total && idle < leaders_.size();
         l = (l + 1) % leaders_.size()) {
      const auto pair = next_pair(l);
      idle = wanting[l] && pair != pairs_.end() ? 0 : idle + 1;
      if (idle > 0) continue;
      for (const Point& from : *pair) {
        if (from.log_density > -kInfinity && tracks_.size() < total) add_track(from);
      }
      pairs_.erase(pair);
    }
  }

  void climb() {
    for (size_t step = 0; step < policy_.most_steps; ++step) {
      std::vector<Track*> active;
      for (Track& track : tracks_) {
        if (track.is_active()) active.push_back(&track);
      }
      std::ranges::stable_sort(active, std::greater(),
                               [](const Track* track) { return track->climb.log_density(); });
      active.resize(std::min(active.size(), runs_left() / step_runs_));
      if (active.empty() || (step >= policy_.most_settled_steps && is_settled())) return;
      budget_.report("searching", spent() / (2.0 * (spent() + active.size() * step_runs_ * 2)));
      take_step(active);
      merge();
    }
  }

  void take_step(const std::vector<Track*>& active) {
    std::vector<RunLog::Request> stencils;
    for (const Track* track : active)
      stencils.push_back(request(track->leader, track->climb.stencil()));
    const std::vector<Matrix> outputs = log_.outputs_around(stencils);
    for (size_t t = 0; t < active.size(); ++t) {
      active[t]->climb.learn(inputs_of(*stencils[t].candidate, stencils[t].parameters), outputs[t],
                             budget_);
    }
  }

  void merge() {
    for (Track& track : tracks_) {
      for (Track& other : tracks_) {
        if (&other == &track || other.arrivals == 0 || track.arrivals == 0 ||
            other.climb.log_density() < track.climb.log_density() ||
            !track.climb.joins(other.climb))
          continue;
        other.arrivals += std::exchange(track.arrivals, 0);
        other.from_start = other.from_start || track.from_start;
      }
    }
  }

  /// From the best ends, two runs far along each parameter that the data bear on. Outputs that
  /// oscillate move far less than their slope foresees, and by a roundabout path.
  std::string oscillating_parameter() {
    constexpr size_t kMostEnds = 3;
    constexpr double kMostDirect = 0.67;  // it is ½ for unrelated outputs, and 1 on a straight path
    constexpr double kReach = 2, kInformed = 0.1;  // of the prior's scale
    std::vector<const Track*> ends;
    for (const Track& track : tracks_) {
      if (track.arrivals > 0 && track.climb.log_density() > -kInfinity) ends.push_back(&track);
    }
    std::ranges::stable_sort(ends, std::greater(),
                             [](auto* end) { return end->climb.log_density(); });
    const bool is_small = dimension_ <= policy_.always_tested_dimension;
    ends.resize(std::min(ends.size(), is_small                        ? kMostEnds
                                      : ends.size() > leaders_.size() ? 1
                                                                      : 0));
    std::vector<RunLog::Request> requests;
    std::vector<std::tuple<const LocalModel*, double, std::string>> tests;
    for (const Track* end : ends) {
      const TargetTraits& traits = leaders_[end->leader]->target()->traits();
      const LocalModel& model = end->climb.model();
      const Covariance covariance = end->climb.mode().covariance;
      for (const size_t j : traits.structure.forward) {
        if (covariance.conditional_sd(j) > kInformed * traits.scale[j]) continue;
        Matrix points = Matrix::repeat(model.point(), 2);
        const double way = std::copysign(kReach * traits.scale[j], traits.centre[j] - points(j, 0));
        points(j, 0) += way / 2;
        points(j, 1) += way;
        requests.push_back(request(end->leader, points));
        tests.emplace_back(&model, model.foreseen_change(points.column(1)), traits.names[j]);
      }
    }
    requests.resize(std::min(requests.size(), runs_left() / 2));
    const Matrix outputs = log_.outputs(log_.run(requests, false));
    for (size_t t = 0; t < requests.size(); ++t) {
      const auto& [model, foreseen, name] = tests[t];
      const Vector near = outputs.column(2 * t), far = outputs.column(2 * t + 1);
      const double first = model->change(model->outputs(), near), second = model->change(near, far);
      const double whole = model->change(model->outputs(), far);
      if (foreseen > policy_.most_wiggles * std::max(first, whole) &&
          whole < kMostDirect * (first + second))
        return name;
    }
    return {};
  }

  /// Lines through the best mode, along each parameter. Their other peaks are climbed.
  void probe_lines() {
    constexpr double kReach = 2.5;  // in the prior's normal scores
    const std::vector<Mode> modes = modes_of(0);
    if (modes.empty() || runs_left() < policy_.probes * policy_.least_runs_per_probe) return;
    const Target& target = *leaders_[0]->target();
    const size_t count = policy_.probes / dimension_;
    Random random = random_.child("probes");
    std::vector<Point> points;
    for (const size_t j : target.traits().structure.forward) {
      Matrix normals =
          Matrix::repeat(target.to_normal(Matrix::repeat(modes[0].point)).values(), count);
      for (size_t p = 0; p < count; ++p)
        normals(j, p) = kReach * (2 * (p + random.uniform()) / count - 1);
      const Matrix line = target.from_normal(normals);
      for (size_t p = 0; p < count; ++p) points.push_back({0, line.column(p)});
    }
    evaluate(points);
    for (size_t p = 0; p < points.size(); ++p) {
      const size_t j = target.traits().structure.forward[p / count];
      const auto is_above = [&](size_t next) {
        const bool mode_between =
            (points[p].point[j] - modes[0].point[j]) * (points[next].point[j] - modes[0].point[j]) <
            0;
        return points[p].log_density >
               (mode_between ? modes[0].log_density : points[next].log_density);
      };
      const bool at_end = p % count == 0 || p % count == count - 1;
      if (at_end ? points[p].log_density > modes[0].log_density
                 : is_above(p - 1) && is_above(p + 1))
        add_track(points[p]);
    }
    for (size_t first = 0; first < points.size(); first += count) {
      const size_t j = target.traits().structure.forward[first / count];
      probe_beyond(points[first], j, -1, modes[0]);
      probe_beyond(points[first + count - 1], j, 1, modes[0]);
    }
    climb();
  }

  double log_likelihood(const Vector& point, double log_density) const {
    return log_density - leaders_[0]->target()->log_prior(Matrix::repeat(point))[0];
  }

  /// Where the data fit better at the end of a line than at the mode, they may have a mode of their
  /// own far out in the prior, as when a unit is wrong.
  void probe_beyond(const Point& end, size_t j, double side, const Mode& mode) {
    constexpr std::array kScores{4.0, 5.5, 7.0, 8.5, 10.5, 13.0};
    constexpr double kClearGain = 3;  // in log-likelihood
    const double at_mode = log_likelihood(mode.point, mode.log_density);
    if (!(log_likelihood(end.point, end.log_density) > at_mode)) return;
    const Target& target = *leaders_[0]->target();
    Matrix normals =
        Matrix::repeat(target.to_normal(Matrix::repeat(end.point)).values(), kScores.size());
    for (size_t p = 0; p < kScores.size(); ++p) normals(j, p) = side * kScores[p];
    const Matrix line = target.from_normal(normals);
    std::vector<Point> points;
    for (size_t p = 0; p < line.cols(); ++p) points.push_back({0, line.column(p)});
    evaluate(points);
    const auto gain = [&](const Point& one) {
      return one.log_density > -kInfinity ? log_likelihood(one.point, one.log_density) - at_mode
                                          : 0;
    };
    const Point best = std::ranges::max(points, {}, gain);
    if (gain(best) > kClearGain) add_track(best);
  }

  std::vector<Mode> modes_of(size_t leader) const {
    std::vector<Mode> modes;
    for (const Track& track : tracks_) {
      if (track.leader != leader || track.arrivals == 0 || track.climb.log_density() == -kInfinity)
        continue;
      modes.push_back(track.climb.mode());
      modes.back().arrivals = track.arrivals;
      modes.back().from_start = track.from_start;
    }
    std::ranges::stable_sort(modes, std::greater(), &Mode::log_mass);
    return modes;
  }

  /// The best mode was reached twice, and new places are not turning up all the time.
  bool is_settled(size_t leader) const {
    const std::vector<Mode> modes = modes_of(leader);
    double starts = 0, lone = 0, weighty_arrivals = 0, weighty_lone = 0;
    for (const Mode& mode : modes) {
      starts += mode.arrivals;
      const bool is_lone = mode.arrivals == 1 && !mode.from_start;
      lone += is_lone && mode.converged ? 1 : 0;
      if (mode.log_mass < modes[0].log_mass - policy_.weighty) continue;
      weighty_arrivals += mode.arrivals;
      weighty_lone += is_lone ? 1 : 0;
    }
    return weighty_arrivals > weighty_lone &&
           weighty_lone <= policy_.most_lone_weighty * weighty_arrivals &&
           lone <= policy_.most_lone * starts;
  }
  bool is_settled() const {
    for (size_t l = 0; l < leaders_.size(); ++l) {
      if (!is_settled(l)) return false;
    }
    return tracks_.size() >= policy_.least_starts;
  }
  bool is_rugged() const {
    if (!oscillating_.empty()) return true;
    return dimension_ <= policy_.most_probed_dimension &&
           std::cmp_greater(std::ranges::count(modes_of(0), true, &Mode::converged),
                            policy_.most_optima);
  }

  RunLog& log_;
  const EmulatorPolicy& policy_;
  const Budget& budget_;
  Random random_;
  size_t dimension_, step_runs_, allowance_, first_spent_;
  std::vector<CandidatePtr> leaders_;
  std::vector<std::pair<CandidatePtr, size_t>> sources_;  ///< of starts, each with its leader
  size_t screened_ = 0;
  std::vector<std::array<Point, 2>> pairs_;  ///< not yet started from, the best first
  std::vector<Track> tracks_;
  std::vector<Point> started_;
  double precision_ = log_.model().traits().precision;
  std::string oscillating_;
};

}  // namespace

SharedSearch search_in_rounds(const std::vector<CandidatePtr>& candidates, RunLog& log,
                              size_t allowance, const EmulatorPolicy& policy, const Budget& budget,
                              const Random& random) {
  Searcher searcher(candidates, log, allowance, policy, budget, random);
  try {
    searcher.run();
    return searcher.result();
  } catch (const Stopped& stop) {
    SharedSearch found = searcher.result();
    found.stopped = stop;
    return found;
  }
}

}  // namespace retrodict::impl
