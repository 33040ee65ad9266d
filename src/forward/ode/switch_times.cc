#include <algorithm>
#include <cmath>

#include "forward/ode/switches.h"

namespace retrodict::impl {
namespace {

/// Finds where one switch passes its levels, within stretches on which it is smooth.
class Crossings {
 public:
  Crossings(const Switch& watched, OdeFunction::Port& port, const TimeSpan& span,
            std::vector<SwitchTime>& found)
      : watched_(watched), port_(port), span_(span), found_(found) {}

  void search(double from, double to) {
    from += std::max(span_.blur, blur_between(from, from));  // more, on the way to a steady state
    to -= span_.blur;
    if (!(from < to) || full()) return;
    if (watched_.linear) return search_linear(from, to);
    // Uneven, so that no period can hide between the samples.
    const auto samples = static_cast<size_t>(1 + 12 * (to - from) / (span_.end - span_.start));
    for (element_ = 0; element_ < watched_.size; ++element_) {
      Sample left = sample(from);
      for (size_t k = 1; k <= samples; ++k) {
        const double place = k + (k < samples ? 0.8 * std::fmod(k * k * 0.618034, 1) - 0.4 : 0);
        const Sample right = sample(from + (to - from) * place / samples);
        search_curved(left, right, 20, 0);
        left = right;
      }
    }
  }

 private:
  struct Sample {
    double time, value, slope;
  };

  bool full() const { return found_.size() > kMostStops; }

  void run_at(double time) {
    *port_.time = time;
    port_.block.run();
  }
  Sample read(double time) const {
    const size_t at = watched_.first + element_;
    return {time, *port_.results[at], *port_.results[at + watched_.size]};
  }
  Sample sample(double time) {
    run_at(time);
    return read(time);
  }

  void search_linear(double from, double to) {
    run_at(from);
    for (element_ = 0; element_ < watched_.size; ++element_) {
      const Sample left = read(from);
      cross_levels(left, {to, left.value + left.slope * (to - from), left.slope});
    }
  }

  /// Halves the stretch until it looks like a parabola, and splits that at its turning point. A
  /// fast oscillation can look so by chance, but hardly at several lengths in a row.
  void search_curved(const Sample& left, const Sample& right, int halvings, int likenesses) {
    const double length = right.time - left.time, rise = right.value - left.value;
    const double misfit = std::abs(rise - 0.5 * length * (left.slope + right.slope));
    const double size = length * (std::abs(left.slope) + std::abs(right.slope));
    const bool resolved = !(misfit > 0.03 * size + 1e-12 * std::abs(left.value));
    likenesses = resolved ? likenesses + 1 : 0;
    if (likenesses < 4 && halvings > 0 && !full()) {
      const Sample middle = sample(left.time + 0.47 * length);
      search_curved(left, middle, halvings - 1, likenesses);
      search_curved(middle, right, halvings - 1, likenesses);
    } else if (left.slope * right.slope < 0) {
      const Sample turn = solve(left, right, &Sample::slope, 0);
      cross_levels(left, turn);
      cross_levels(turn, right);
    } else {
      cross_levels(left, right);
    }
  }

  void cross_levels(const Sample& left, const Sample& right) {
    if (!std::isfinite(left.value - right.value)) return;
    const auto [low, high] = std::minmax(left.value, right.value);
    if (watched_.levels == Switch::Levels::zero) {
      if (low <= 0 && high > 0) cross(left, right, 0);
    } else if (watched_.levels == Switch::Levels::whole_numbers) {
      const double first = std::ceil(low);
      for (size_t k = 0; first + k < high && !full(); ++k) cross(left, right, first + k);
    } else {
      const auto knots = port_.results.begin() + watched_.first + 2 * watched_.size;
      const auto end = knots + watched_.knots;
      auto knot = std::partition_point(knots, end, [&](const double* x) { return *x < low; });
      for (; knot != end && **knot < high; ++knot) cross(left, right, **knot);
    }
  }

  void cross(const Sample& left, const Sample& right, double level) {
    SwitchTime& crossing = found_.emplace_back();
    crossing.time = watched_.linear ? left.time + (level - left.value) / left.slope
                                    : solve(left, right, &Sample::value, level).time;
    if (!watched_.events) return;
    crossing.value = watched_.first + element_;
    crossing.slope = crossing.value + watched_.size;
  }

  /// False position with the Illinois rule, to well within the blur.
  Sample solve(Sample a, Sample b, double Sample::* part, double level) {
    double gap_a = a.*part - level, gap_b = b.*part - level;
    if (gap_a == 0) return a;
    for (int pass = 0; pass < 100 && gap_b != 0; ++pass) {
      if (std::abs(b.time - a.time) < 0.1 * span_.blur) break;
      const Sample next = sample(b.time - gap_b * (b.time - a.time) / (gap_b - gap_a));
      const double gap = next.*part - level;
      if (!std::isfinite(gap)) break;
      if ((gap < 0) == (gap_b < 0)) {
        gap_a /= 2;
      } else {
        a = b;
        gap_a = gap_b;
      }
      b = next;
      gap_b = gap;
    }
    return b;
  }

  const Switch& watched_;
  OdeFunction::Port& port_;
  const TimeSpan& span_;
  std::vector<SwitchTime>& found_;
  size_t element_ = 0;
};

}  // namespace

bool add_switch_times(const Switches& switches, const Indices& chosen, OdeFunction::Port& port,
                      const TimeSpan& span, std::vector<SwitchTime>& times) {
  for (const size_t index : chosen) {
    const Switch& watched = switches.all[index];
    Crossings crossings(watched, port, span, times);
    const size_t known = times.size();
    double from = span.start;
    for (size_t k = 0; k < known && watched.depth > 0; ++k) {
      const double to = times[k].time;
      crossings.search(from, to);
      from = to;
    }
    crossings.search(from, span.end);
    if (times.size() > kMostStops) return false;
    if (times.size() > known) std::ranges::sort(times, {}, &SwitchTime::time);
  }
  return true;
}

}  // namespace retrodict::impl
