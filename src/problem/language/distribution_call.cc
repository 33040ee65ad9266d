#include "problem/language/distribution_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "distributions/families.h"
#include "problem/language/indexing.h"

namespace retrodict::impl {
namespace {

const Family* find_family(const std::string& name) {
  for (const auto* families : {&continuous_families(), &count_families()}) {
    const auto found = std::ranges::find(*families, name, &Family::name);
    if (found != families->end()) return &*found;
  }
  return nullptr;
}

/// What a value out of the range should have been; empty if it is within.
std::string_view range_missed(double x, Range range) {
  if (!std::isfinite(x)) return "a finite number";
  if (range == Range::positive && x <= 0) return "positive";
  if (range == Range::non_negative && x < 0) return "positive or zero";
  if (range == Range::probability && (x < 0 || x > 1)) return "from 0 to 1";
  if (range == Range::count && (x < 0 || x != std::floor(x))) return "a whole number, 0 or more";
  return "";
}

/// 1 where a value that depends on parameters is within the range.
Node within(Node x, Range range) {
  if (x.is_constant() || range == Range::real) return x.graph().constant(1);
  if (range == Range::positive) return less(0, x);
  return less_equal(0, range == Range::probability ? x * (1 - x) : x);
}

/// `q05` is 0.05 and `q2_5` is 0.025; NaN for any other keyword.
double quantile_level(std::string keyword) {
  if (keyword.size() < 2 || keyword[0] != 'q') return kNaN;
  std::ranges::replace(keyword, '_', '.');
  double percent = 0;
  const char* end = keyword.data() + keyword.size();
  const bool read =
      std::from_chars(keyword.data() + 1, end, percent, std::chars_format::fixed).ptr == end;
  return read && percent > 0 && percent < 100 ? percent / 100 : kNaN;
}

std::string form_of(const Family& family) {
  std::vector<std::string> names;
  names.reserve(family.arguments.size());
  for (const Family::Argument& rule : family.arguments) names.push_back(rule.name);
  return fmt::format("the form is {}({})", family.name, fmt::join(names, ", "));
}

bool always(Node test) {
  return !test.is_constant() || std::ranges::count(test.values(), 1.0) == std::ssize(test.values());
}

Distribution custom_distribution(const CustomDistribution& custom, Graph& graph) {
  const auto node_function = [](const CustomDistribution::Function& function) {
    return [special = std::make_shared<const Special>(
                Special{[function](const double* a, const double*, const double*, double* out,
                                   size_t count) { function(a, out, count); }})](Node x) {
      return call(special, {x});
    };
  };
  const auto bound = [&](double at) { return std::isinf(at) ? Node{} : graph.constant(at); };
  return {.lower = bound(custom.lower),
          .upper = bound(custom.upper),
          .log_density =
              [density = node_function(custom.log_density)](Node x) { return Terms{density(x)}; },
          .tails = [below = node_function(custom.cdf), above = node_function(custom.survival)](
                       Node x) { return Tails{log(below(x)), log(above(x))}; },
          .quantile =
              [left = node_function(custom.quantile),
               right = node_function(custom.inverse_survival)](const Tails& p) {
                return select(less(p.below, p.above), left(exp(p.below)), right(exp(p.above)));
              },
          .centre = node_function(custom.quantile)(graph.constant(0.5))};
}

class CallReader {
 public:
  CallReader(Scope& scope, const Subject& subject) : scope_(scope), subject_(subject) {}

  DistributionCall read(const Expression& call) {
    Distribution distribution = distribution_of(call, false);
    return {std::move(distribution), form_};
  }

 private:
  /// A call's arguments, sorted by kind.
  struct Parts {
    std::vector<const Expression*> positional;
    std::vector<std::pair<double, const Expression*>> quantiles;
    const Expression *lower = nullptr, *upper = nullptr;
  };

  [[noreturn]] void refuse(const SourceLocation& place, std::string_view message) const {
    place.fail(fmt::format("the {} of '{}': {}", subject_.is_prior ? "prior" : "likelihood",
                           subject_.name, message));
  }

  Parts sort_arguments(const Expression& call, const Family* family) const {
    std::vector<std::string> names;
    if (family != nullptr) {
      for (const Family::Argument& argument : family->arguments) names.push_back(argument.name);
    }
    Parts parts;
    for (const Expression& operand : call.operands) {
      const std::string& keyword = operand.joint;
      const size_t named = std::ranges::find(names, keyword) - names.begin();
      const Expression** slot = keyword == "lower"   ? &parts.lower
                                : keyword == "upper" ? &parts.upper
                                                     : nullptr;
      if (keyword.empty()) {
        slot = &parts.positional.emplace_back();
      } else if (named < names.size() && (slot == nullptr || parts.positional.size() <= named ||
                                          !parts.positional[named])) {
        parts.positional.resize(std::max(parts.positional.size(), named + 1));
        slot = &parts.positional[named];
      } else if (!std::isnan(quantile_level(keyword))) {
        slot = &parts.quantiles.emplace_back(quantile_level(keyword), nullptr).second;
      }
      if (slot == nullptr) {
        // The nearest argument may mean something else, as `shape` does to `scale`.
        std::string hint = suggestion(keyword, {"lower", "upper"});
        if (hint.empty() && family != nullptr) hint = "; " + form_of(*family);
        refuse(operand.joint_place(),
               fmt::format("{} has no argument '{}'{}", call.word, keyword, hint));
      }
      if (std::exchange(*slot, &operand) != nullptr) {
        refuse(operand.joint_place(), fmt::format("'{}' is given twice", keyword));
      }
    }
    return parts;
  }

  /// An element-wise argument, without the elements whose observations are missing.
  Node argument(const Expression& expression) {
    const Operand value = scope_.evaluate(expression);
    const Node node = value.numbers(expression.place);
    if (subject_.size && node.size() != 1 && node.size() != *subject_.size) {
      refuse(expression.place, fmt::format("the lengths differ: '{}' has length {}, but this is {}",
                                           subject_.name, *subject_.size, value.describe()));
    }
    form_ = spread_together({form_, value}, expression.place);
    refuse_other_order(scope_.names().sources, form_, form_, expression.place);
    if (node.is_constant() && subject_.is_prior) refuse_gaps(value);
    return subject_.kept != nullptr && node.size() > 1 ? gather(node, *subject_.kept) : node;
  }

  void check_range(Node node, const Family::Argument& rule, const SourceLocation& place) const {
    for (size_t i = 0; subject_.checks_ranges && node.is_constant() && i < node.size(); ++i) {
      const std::string_view wanted = range_missed(node.values()[i], rule.range);
      if (wanted.empty()) continue;
      const size_t row = subject_.kept != nullptr && node.size() > 1 ? (*subject_.kept)[i] : i;
      for (const Datum* datum : form_.uses) {
        const Vector& numbers = datum->column.numbers;
        if (row < numbers.size() && std::isnan(numbers[row]))
          datum->fail_at(row, "the value is missing");
        if (row < numbers.size() && std::isinf(numbers[row]) && !std::isfinite(node.values()[i]))
          datum->fail_at(row,
                         fmt::format("the value is infinite, but '{}' must be finite", rule.name));
      }
      refuse(place,
             fmt::format("'{}' must be {}, but it is {}{}", rule.name, wanted, node.values()[i],
                         node.size() > 1 ? fmt::format(" in element {}", row + 1) : ""));
    }
  }

  /// An infinite bound is no bound.
  Node bound(const Expression* expression, double open) {
    if (expression == nullptr) return {};
    const Node node = argument(*expression);
    if (node.is_constant() && always(equal(node, open))) return {};
    if (subject_.is_prior) check_range(node, {expression->joint}, expression->place);
    return node;
  }

  std::vector<Node> from_quantiles(const Expression& call, const Family& family, Parts parts) {
    if (family.from_quantiles == nullptr || parts.quantiles.size() != 2 ||
        !parts.positional.empty()) {
      refuse(call.place, "two quantiles stand for all the arguments of a two-argument family");
    }
    std::ranges::sort(parts.quantiles);
    const QuantilePoint low{argument(*parts.quantiles[0].second), parts.quantiles[0].first};
    const QuantilePoint high{argument(*parts.quantiles[1].second), parts.quantiles[1].first};
    if (low.level == high.level || !always(less(low.x, high.x))) {
      refuse(call.place, "the higher quantile must have the larger value");
    }
    const std::vector<Node> arguments = family.from_quantiles(low, high);
    if (arguments.empty())
      refuse(call.place, fmt::format("{}'s quantiles must be single numbers", call.word));
    const Distribution found = family.make(arguments);
    for (const QuantilePoint& point : {low, high}) {
      if (!always(less(abs(exp(found.tails(point.x).below) - point.level), 1e-6))) {
        refuse(call.place, fmt::format("no {} distribution has these quantiles", call.word));
      }
    }
    return arguments;
  }

  Distribution of_family(const Expression& call, const Family& family, const Parts& parts) {
    if (!parts.quantiles.empty()) return family.make(from_quantiles(call, family, parts));
    if (parts.positional.size() != family.arguments.size() ||
        std::ranges::count(parts.positional, nullptr) > 0) {
      refuse(call.place, form_of(family));
    }
    std::vector<Node> arguments;
    for (const Expression* expression : parts.positional) {
      const Family::Argument& rule = family.arguments[arguments.size()];
      check_range(arguments.emplace_back(argument(*expression)), rule, expression->place);
      if (rule.range == Range::probability)
        arguments.back() = scope_.states.at_most_one(arguments.back());
      if (rule.range != Range::real)
        arguments.back() = scope_.states.at_least_zero(arguments.back());
      valid_ = valid_ * within(arguments.back(), rule.range);
    }
    return family.make(arguments);
  }

  Distribution of_mixture(const Expression& call, const Parts& parts) {
    if (parts.positional.empty() || parts.positional.size() % 2 != 0) {
      refuse(call.place, "the form is mixture(weight, distribution, weight, distribution, …)");
    }
    std::vector<Node> weights;
    std::vector<Distribution> components;
    for (size_t k = 0; k < parts.positional.size(); k += 2) {
      const Expression& weight = *parts.positional[k];
      check_range(weights.emplace_back(argument(weight)), {"weight", Range::non_negative},
                  weight.place);
      components.push_back(distribution_of(*parts.positional[k + 1], true));
      if (components.back().discrete != components[0].discrete) {
        refuse(call.place, "a mixture cannot join counts and continuous values");
      }
    }
    if (subject_.checks_ranges && !always(less(0, add_terms(weights)))) {
      refuse(call.place, "the weights cannot all be 0");
    }
    return mixture(weights, components);
  }

  Distribution of_multi_normal(const Expression& call, const Parts& parts) {
    if (parts.positional.size() != 2)
      refuse(call.place, "the form is multi_normal(mean, covariance)");
    const SourceLocation& place = parts.positional[1]->place;
    const Operand covariance = scope_.evaluate(*parts.positional[1]);
    Node matrix = covariance.numbers(place);
    size_t size = covariance.shape.empty() ? 1 : covariance.shape[0];
    if (matrix.size() != size * size || size != subject_.size.value_or(size)) {
      refuse(place, fmt::format("the covariance must be a square matrix of size {}, not {}",
                                subject_.size.value_or(size), covariance.describe()));
    }
    form_.shape = {size};
    const Node mean = argument(*parts.positional[0]);
    if (const Indices* kept = subject_.kept) {
      Indices cells;
      for (const size_t row : *kept) {
        for (const size_t col : *kept) cells.push_back(row * size + col);
      }
      matrix = gather(matrix, cells);
      size = kept->size();
    }
    check_range(mean, {"mean"}, parts.positional[0]->place);
    check_range(matrix, {"covariance"}, place);
    if (matrix.is_constant()) {
      const Node sd = sqrt(abs(diagonal(matrix, size)));
      if (!always(less_equal(abs(matrix - transpose(matrix, size, size)),
                             1e-6 * matmul(sd, sd, size, 1, size)))) {
        refuse(place, "the covariance must be symmetric");
      }
    }
    Distribution result = multi_normal(mean, matrix, size);
    if (!always(less(0, diagonal(result.factor, size))))
      refuse(place, "the covariance must be positive definite");
    return result;
  }

  Distribution unbounded(const Expression& call, const Family* family, const Parts& parts) {
    if (family != nullptr) return of_family(call, *family, parts);
    if (!parts.quantiles.empty())
      refuse(call.place, fmt::format("{} takes no quantiles", call.word));
    if (call.word == "mixture") return of_mixture(call, parts);
    if (call.word == "multi_normal") return of_multi_normal(call, parts);
    if (call.word == "censored") {
      if (subject_.is_prior)
        refuse(call.place, "censored is for observations; truncate with lower= or upper=");
      if (parts.positional.size() != 1 || (parts.lower == nullptr && parts.upper == nullptr)) {
        refuse(call.place, "the form is censored(distribution, lower=…, upper=…)");
      }
      return distribution_of(*parts.positional[0], true);
    }
    if (!parts.positional.empty())
      refuse(call.place, fmt::format("{} takes only lower= and upper=", call.word));
    if (call.word != "flat")
      return custom_distribution(subject_.custom->at(call.word), scope_.graph());
    if (!subject_.is_prior) refuse(call.place, "flat is for priors");
    return flat({}, {});
  }

  Distribution distribution_of(const Expression& call, bool inner) {
    if (call.kind != Expression::Kind::call) {
      refuse(call.place, "this must be a distribution, such as normal(0, 1)");
    }
    if (std::ranges::count(distribution_names(), call.word) == 0 &&
        !subject_.custom->contains(call.word)) {
      refuse(call.place, fmt::format("unknown distribution '{}'{}", call.word,
                                     suggestion(call.word == "gaussian" ? "Normal" : call.word,
                                                distribution_names())));
    }
    const Family* family = find_family(call.word);
    const Parts parts = sort_arguments(call, family);
    Distribution result = unbounded(call, family, parts);
    if (result.discrete && subject_.is_prior) {
      refuse(call.place,
             fmt::format("{} is for observations; parameters are continuous", call.word));
    }
    const Node lower = bound(parts.lower, -kInfinity);
    const Node upper = bound(parts.upper, kInfinity);
    if (call.word == "censored") {
      if (lower && upper && subject_.checks_ranges && !always(less(lower, upper))) {
        refuse(call.place, "the lower limit must be below the upper");
      }
      result = censored(result, lower, upper, valid_);
    } else if (call.word == "flat") {
      result = flat(lower, upper);
    } else if (lower || upper) {
      if (result.discrete || !result.tails) {
        refuse(call.place, "only a continuous scalar distribution can be truncated");
      }
      result = truncated(result, lower, upper);
    }
    if (result.lower && result.upper && !result.discrete && subject_.checks_ranges &&
        !always(less(result.lower, result.upper))) {
      refuse(call.place, "its range is empty: the lower bound must be below the upper");
    }
    if (inner && result.lower && result.upper && !result.discrete) {
      valid_ = valid_ * less(result.lower, result.upper);
    }
    if (inner && (!result.tails || call.word == "censored")) {
      refuse(call.place, fmt::format("{} cannot stand inside another distribution", call.word));
    }
    return result;
  }

  Scope& scope_;
  const Subject& subject_;
  Operand form_;
  Node valid_ = scope_.graph().constant(1);  ///< where the arguments so far are in range
};

}  // namespace

DistributionCall evaluate_distribution(const Expression& call, Scope& scope,
                                       const Subject& subject) {
  return CallReader(scope, subject).read(call);
}

const std::vector<std::string>& distribution_names() {
  static const std::vector<std::string> kNames = [] {
    std::vector<std::string> names;
    for (const auto* families : {&continuous_families(), &count_families()}) {
      for (const Family& family : *families) names.push_back(family.name);
    }
    names.insert(names.end(), {"multi_normal", "mixture", "censored", "flat"});
    return names;
  }();
  return kNames;
}

}  // namespace retrodict::impl
