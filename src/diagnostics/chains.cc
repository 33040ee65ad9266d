#include "diagnostics/chains.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

constexpr size_t kShortestChain = 4;
constexpr unsigned kDigitBits = 11;

/// Each chain's first and last half as a row of its own. An odd chain loses its middle draw.
Matrix split_chains(std::span<const double> values, size_t chains) {
  const size_t length = values.size() / chains;
  const size_t half = length / 2;
  Matrix halves(2 * chains, half);
  for (size_t c = 0; c < chains; ++c) {
    const auto chain = values.subspan(c * length, length);
    std::ranges::copy(chain.first(half), halves.row(2 * c).begin());
    std::ranges::copy(chain.last(half), halves.row(2 * c + 1).begin());
  }
  return halves;
}

/// The analysis of variance of chains, given as rows.
class ChainVariance {
 public:
  explicit ChainVariance(Matrix chains) : centred_(std::move(chains)) {
    const double length = centred_.cols();
    Vector means(centred_.rows());
    for (size_t c = 0; c < means.size(); ++c) {
      const double mean = means[c] = sum(centred_.row(c)) / length;
      for (double& value : centred_.row(c)) value -= mean;
    }
    means = means - Vector(means.size(), sum(means) / means.size());
    const double scatter = autocovariance(0);
    within_ = scatter * length / (length - 1);
    pooled_ = scatter + dot(means, means) / (means.size() - 1);
  }

  double rhat() const { return std::sqrt(pooled_ / within_); }

  /// Geyer's initial monotone sequence. Lags are computed as they are needed: chains worth
  /// keeping need a handful, which costs less than a Fourier transform.
  double effective_size() const {
    const double count = centred_.values().size();
    if (pooled_ == 0) return count;
    double even = 1;
    double pair = even + correlation(1);
    double ceiling = kInfinity;
    double time = -1;
    for (size_t lag = 2; lag + 2 < centred_.cols() && pair > 0; lag += 2) {
      ceiling = std::min(ceiling, pair);
      time += 2 * ceiling;
      even = correlation(lag);
      pair = even + correlation(lag + 1);
    }
    if (even > 0 || pair >= 0) time += even;
    return std::isfinite(pooled_) ? count / std::max(time, 1 / std::log10(count)) : kNaN;
  }

 private:
  double autocovariance(size_t lag) const {
    double total = 0;
    for (size_t c = 0; c < centred_.rows(); ++c) {
      total += dot(centred_.row(c).first(centred_.cols() - lag), centred_.row(c).subspan(lag));
    }
    return total / centred_.values().size();
  }
  double correlation(size_t lag) const { return 1 - (within_ - autocovariance(lag)) / pooled_; }

  Matrix centred_;
  double within_ = 0, pooled_ = 0;
};

struct RankedDraw {
  double value;
  std::uint32_t position, key;
};
using RankedDraws = std::vector<RankedDraw>;

/// A key that never falls as the value rises: the top bits of its distance from `middle`.
std::uint32_t coarse_key(double value, double middle) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value - middle) + 0.0F);
  return (bits >> 31 != 0 ? ~bits : bits | 1U << 31) >> (32 - 2 * kDigitBits);
}

/// Two radix passes on coarse keys leave only short runs to be sorted by comparison. That is
/// several times quicker than any comparison sort, which was most of the cost of diagnosis.
RankedDraws in_rising_order(std::span<const double> values) {
  const double middle = std::isfinite(values[0]) ? values[0] : 0;
  RankedDraws ranked(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    ranked[i] = {values[i], static_cast<std::uint32_t>(i), coarse_key(values[i], middle)};
  }
  RankedDraws dealt(values.size());
  for (const unsigned shift : {0U, kDigitBits}) {
    const auto digit = [&](const RankedDraw& draw) {
      return draw.key >> shift & ((1U << kDigitBits) - 1);
    };
    std::array<std::uint32_t, 1U << kDigitBits> starts{};
    for (const RankedDraw& draw : ranked) ++starts[digit(draw)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const RankedDraw& draw : ranked) dealt[starts[digit(draw)]++] = draw;
    ranked.swap(dealt);
  }
  for (auto first = ranked.begin(), last = first; first != ranked.end(); first = last) {
    while (last != ranked.end() && last->key == first->key) ++last;
    if (last - first > 1) std::ranges::sort(first, last, {}, &RankedDraw::value);
  }
  return ranked;
}

/// The distances from the median, in rising order: a merge of the two sides, with no second sort.
RankedDraws folded(const RankedDraws& ranked) {
  const size_t middle = ranked.size() / 2;
  const double median = (ranked[middle - 1].value + ranked[middle].value) / 2;
  RankedDraws distances(ranked.size());
  size_t below = middle;
  size_t above = middle;
  const auto distance = [&](size_t i) {  // an infinite median is at no distance from itself
    return ranked[i].value == median ? 0 : std::abs(ranked[i].value - median);
  };
  for (RankedDraw& next : distances) {
    const bool down =
        above == ranked.size() || (below > 0 && distance(below - 1) < distance(above));
    const size_t taken = down ? --below : above++;
    next = {distance(taken), ranked[taken].position};
  }
  return distances;
}

/// Blom's normal scores of the ranks 1, 1½, 2 … count. Every quantity of a run has the same count.
const Vector& normal_score_table(size_t count) {
  namespace policies = boost::math::policies;
  thread_local Vector scores;
  if (scores.size() != 2 * count - 1) {
    scores.resize(2 * count - 1);
    for (size_t i = 0; i < count; ++i) {
      const double level = (i / 2.0 + 0.625) / (count + 0.25);
      scores[i] =
          -std::numbers::sqrt2 *
          boost::math::erfc_inv(2 * level, policies::policy<policies::promote_double<false>>());
      scores[scores.size() - 1 - i] = -scores[i];
    }
  }
  return scores;
}

/// The draws replaced by the normal scores of their ranks; ties share their mean rank.
Matrix normal_scores(const RankedDraws& ranked, size_t rows) {
  const Vector& table = normal_score_table(ranked.size());
  Matrix scores(rows, ranked.size() / rows);
  for (size_t first = 0, last = 0; first < ranked.size(); first = ++last) {
    while (last + 1 < ranked.size() && ranked[last + 1].value == ranked[first].value) ++last;
    for (size_t i = first; i <= last; ++i) scores.data()[ranked[i].position] = table[first + last];
  }
  return scores;
}

double quantile_effective_size(Matrix halves, const RankedDraws& ranked, double level) {
  // No draw lies strictly between neighbours in rank, so the lower one stands for the quantile.
  const double quantile = ranked[static_cast<size_t>(level * (ranked.size() - 1))].value;
  for (double& value : halves.values()) value = value <= quantile ? 1 : 0;
  return ChainVariance(std::move(halves)).effective_size();
}

double standard_deviation(std::span<const double> values) {
  const double mean = sum(values) / values.size();
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (values.size() - 1));
}

}  // namespace

ChainDiagnostics diagnose_chains(std::span<const double> values, size_t chains) {
  if (chains == 0 || values.size() / chains < kShortestChain) return {};
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return {};
  const Matrix halves = split_chains(values, chains);
  const RankedDraws ranked = in_rising_order(halves.values());
  if (ranked.front().value == ranked.back().value) return {};

  const ChainVariance bulk(normal_scores(ranked, halves.rows()));
  const ChainVariance spread(normal_scores(folded(ranked), halves.rows()));
  const RankedDraws uneven =
      halves.values().size() < values.size() ? in_rising_order(values) : RankedDraws();
  const RankedDraws& all = uneven.empty() ? ranked : uneven;
  return {.rhat = std::fmax(bulk.rhat(), spread.rhat()),
          .bulk_ess = bulk.effective_size(),
          .tail_ess = std::min(quantile_effective_size(halves, all, 0.05),
                               quantile_effective_size(halves, all, 0.95)),
          .mcse = standard_deviation(values) / std::sqrt(ChainVariance(halves).effective_size())};
}

double mean_effective_size(std::span<const double> values, size_t chains) {
  if (chains == 0 || values.size() / chains < kShortestChain) return kNaN;
  return ChainVariance(split_chains(values, chains)).effective_size();
}

}  // namespace retrodict::impl
