#include "data/statistic_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "data/cell.h"

namespace retrodict::impl {
namespace {

constexpr size_t kLabelColumns = 4;  // labels stand at the left
constexpr size_t kComparedColumns = 50;
constexpr size_t kMostStatistics = 16;  // in one block of rows
/// Bounds the work on a large table that has many odd labels.
constexpr size_t kMostComparedCells = 5'000'000;
/// With a label like any other, numbers must agree more closely than they would by this chance.
constexpr double kTellingChance = 0.005;

struct Number {
  double value = 0, unit = 1;  ///< of its last digit
};

std::optional<Number> read_rounded(std::string_view cell, char decimal) {
  std::optional<double> value = read_number(cell, decimal);
  if (!value) value = read_number(cell, ',');
  if (!value || !std::isfinite(*value)) return std::nullopt;
  double digits = 0;  // the number with no point or exponent
  for (const char c : cell.substr(0, cell.find_first_of("eE"))) {
    if (c >= '0' && c <= '9') digits = 10 * digits + (c - '0');
  }
  return Number{*value, digits > 0 ? std::abs(*value) / digits : 1};
}

/// To within its last digit, since the data may have been rounded after the statistic was taken.
/// A whole number, or one of a single digit, is near too many statistics to count as rounded.
bool rounds_to(double statistic, const Number& number) {
  const double size = std::abs(number.value);
  const double slack = std::min(number.unit, (number.unit < 0.5 ? 0.04 : 0.005) * size);
  return std::abs(statistic - number.value) <= slack + 1e-9 * size;
}

/// How a row's numbers compare with the statistics of some others.
struct Agreement {
  bool holds = false;    ///< each is one of those statistics
  bool central = false;  ///< each is a mean, a sum or a deviation, which a datum seldom is
  bool deviation = false;
  bool telling = false;  ///< and that is unlikely to be chance, whatever its label
};

enum Statistic : size_t { kMean, kSum, kDeviation, kPopulationDeviation, kOthers };

/// In the order of `Statistic`, for sorted values.
Vector statistics_of(const Vector& x) {
  const auto n = static_cast<double>(x.size());
  const double total = std::accumulate(x.begin(), x.end(), 0.0), mean = total / n;
  double squares = 0, logs = 0;
  for (const double value : x) {
    squares += (value - mean) * (value - mean);
    logs += std::log(value);
  }
  const double sd = std::sqrt(squares / (n - 1));
  const double median = (x[x.size() / 2] + x[(x.size() - 1) / 2]) / 2;
  return {mean,
          total,
          sd,
          std::sqrt(squares / n),
          n,
          median,
          x.front(),
          x.back(),
          x.back() - x.front(),
          sd * sd,
          sd / std::sqrt(n),
          sd / mean,
          100 * sd / mean,
          std::exp(logs / n)};
}

enum LabelForm : unsigned { kBlank = 1, kValue = 2, kCode = 4, kWord = 8 };

LabelForm form_of(std::string_view cell) {
  if (starts_with_digit(cell)) return kValue;
  if (is_missing(cell)) return kBlank;
  return cell.size() <= 2 || cell.find_first_of("0123456789") != cell.npos ? kCode : kWord;
}

/// Goes through rows in a given order, and compares each odd one with those that came before it.
class StatisticScan {
 public:
  StatisticScan(const Sheet& sheet, const Rows& rows, std::pair<size_t, size_t> span, char decimal,
                const std::function<Naming(std::string_view)>& naming, Indices order)
      : sheet_(sheet),
        rows_(rows),
        left_(span.first),
        width_(std::min(span.second - span.first, kComparedColumns)),
        decimal_(decimal),
        naming_(naming),
        order_(std::move(order)) {}

  /// Adds those it finds, and returns the other rows.
  Indices run(std::vector<StatisticRow>& found) {
    std::vector<std::vector<Member>> blocks;
    size_t odd_data = 0;
    for (size_t i = 0; i < order_.size();) {
      std::vector<Member> block = block_at(i);
      if (block.empty()) block = closing_block_at(i);
      if (block.empty()) {
        odd_data += odd_label(i).has_value();
        take_as_data(i++);
        continue;
      }
      i += block.size();
      since_block_ = data_.size();
      blocks.push_back(std::move(block));
    }
    // Where odd labels are mostly data, a few of them will agree by chance.
    const bool trusted = odd_data <= blocks.size();
    std::vector<bool> taken(order_.size());
    for (const std::vector<Member>& block : blocks) {
      const bool named = std::ranges::count(block, Naming::certain, &Member::naming) > 0;
      if (!trusted && !named && block.back().position + 1 < order_.size()) continue;
      for (const Member& member : block) {
        taken[member.position] = true;
        found.push_back(
            {order_[member.position], left_ + member.column, member.naming != Naming::none});
      }
    }
    Indices rest;
    for (size_t i = 0; i < order_.size(); ++i) {
      if (!taken[i]) rest.push_back(order_[i]);
    }
    return rest;
  }

 private:
  struct Member {
    size_t position = 0, column = 0;
    Naming naming = Naming::none;
  };

  std::string_view cell(size_t i, size_t j) const {
    return i < order_.size() ? sheet_.cell(rows_[order_[i]], left_ + j) : std::string_view();
  }

  void take_as_data(size_t i) {
    if (!data_.empty() && cell(i, 0) != cell(data_.back(), 0)) since_label_ = data_.size();
    for (size_t j = 0; j < kLabelColumns; ++j) forms_[j] |= form_of(cell(i, j));
    data_.push_back(i);
  }

  /// A known word, a label of a new form, or a word that stands alone after a group's rows.
  std::optional<Member> odd_label(size_t i) const {
    std::optional<Member> odd;
    for (size_t j = 0; j < std::min(kLabelColumns, width_) && !data_.empty(); ++j) {
      const std::string_view label = cell(i, j);
      const LabelForm form = form_of(label);
      if (form == kValue || (form == kBlank && j > 0) || label == cell(data_.back(), j)) continue;
      if (form != kBlank && label == cell(i + 1, j)) continue;  // it opens a group
      if (const Naming naming = naming_(label); naming != Naming::none) return Member{i, j, naming};
      const bool ends_group = j == 0 && form == kWord && data_.size() > since_label_ + 1;
      if (!odd && ((forms_[j] & form) == 0 || ends_group)) odd = Member{i, j};
    }
    return odd;
  }

  /// Against the rows of data from `first` on.
  Agreement compare(size_t i, size_t first) {
    bool central = true, compared = false, varies = false, deviation = false, finer = false;
    double chance = 1;
    for (size_t j = 0; j < width_; ++j) {
      const std::optional<Number> number = read_rounded(cell(i, j), decimal_);
      if (!number) continue;
      compared_ += data_.size() - first;
      if (compared_ > kMostComparedCells) return {};
      Vector values;
      double unit = kInfinity;
      for (size_t k = first; k < data_.size(); ++k) {
        const std::optional<Number> other = read_rounded(cell(data_[k], j), decimal_);
        if (other) values.push_back(other->value);
        if (other) unit = std::min(unit, other->unit);
      }
      if (values.empty()) continue;
      // A counter's 3 is also 1 + 2.
      const bool counts_on =
          values.size() > 1 && number->value - values.back() == values.back() - values.end()[-2];
      std::ranges::sort(values);
      const Vector statistics = statistics_of(values);
      const size_t which =
          std::ranges::find_if(statistics, [&](double x) { return rounds_to(x, *number); }) -
          statistics.begin();
      if (which == statistics.size()) return {};
      compared = true;
      central = central && which < kOthers;
      if (values.front() == values.back() || counts_on) continue;
      varies = true;
      deviation = deviation || which == kDeviation;
      if (values.size() < 3) continue;
      finer = finer || number->unit < unit / 2;
      chance *= std::min(1.0, number->unit / (std::max(values.back(), number->value) -
                                              std::min(values.front(), number->value)));
    }
    central = central && varies;
    return {compared, central, central && deviation, central && (finer || chance < kTellingChance)};
  }

  /// The best against the rows since the last statistics, those of the last group, and all.
  Agreement compare(size_t i) {
    Agreement best = compare(i, since_block_ < data_.size() ? since_block_ : 0);
    for (const size_t first : {since_label_, size_t{0}}) {
      if (best.central || first == since_block_ || first + 2 > data_.size()) continue;
      const Agreement other = compare(i, first);
      if (other.holds) best = other;
    }
    return best;
  }

  /// Odd rows that agree. A least or a greatest value counts only beside a mean or the like.
  std::vector<Member> block_at(size_t i) {
    std::vector<Member> block;
    bool anchored = false;
    for (; i < order_.size() && block.size() < kMostStatistics; ++i) {
      const std::optional<Member> member = odd_label(i);
      if (!member) break;
      const Agreement agreement = compare(i);
      const bool certain = member->naming == Naming::certain;
      const bool follows =
          member->naming != Naming::none && anchored &&
          (certain || std::ranges::count(block, Naming::certain, &Member::naming) > 0);
      if (!agreement.holds && !follows) break;
      const bool of_one_row = certain && since_block_ + 1 == data_.size();
      anchored = anchored || of_one_row ||
                 (member->naming == Naming::possible ? agreement.deviation : agreement.central);
      block.push_back(*member);
    }
    return anchored ? block : std::vector<Member>();
  }

  /// The last rows, if all agree and have labels of their own, and the first is telling.
  std::vector<Member> closing_block_at(size_t first) {
    if (first + kMostStatistics < order_.size() || data_.empty()) return {};
    std::vector<Member> block;
    for (size_t i = first; i < order_.size(); ++i) {
      const bool labelled = form_of(cell(i, 0)) == kWord && cell(i, 0) != cell(i - 1, 0);
      const Agreement agreement = labelled ? compare(i) : Agreement();
      if (!(i == first ? agreement.telling : agreement.holds)) return {};
      block.push_back({i});
    }
    return block;
  }

  const Sheet& sheet_;
  const Rows& rows_;
  size_t left_, width_;
  char decimal_;
  const std::function<Naming(std::string_view)>& naming_;
  Indices order_;
  Indices data_;                              ///< positions in `order_`
  size_t since_block_ = 0, since_label_ = 0;  ///< positions in `data_`
  std::array<unsigned, kLabelColumns> forms_{};
  size_t compared_ = 0;
};

}  // namespace

std::vector<StatisticRow> find_statistic_rows(
    const Sheet& sheet, const Rows& rows, std::pair<size_t, size_t> span, char decimal,
    const std::function<Naming(std::string_view)>& naming) {
  Indices order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<StatisticRow> found;
  order = StatisticScan(sheet, rows, span, decimal, naming, std::move(order)).run(found);
  std::ranges::reverse(order);  // statistics may also stand above their data
  StatisticScan(sheet, rows, span, decimal, naming, std::move(order)).run(found);
  std::ranges::sort(found, {}, &StatisticRow::row);
  return found;
}

}  // namespace retrodict::impl
