#include "problem/language/distribution_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "problem/language/call_arguments.h"
#include "problem/language/vector_laws.h"

namespace retrodict::impl {
namespace {

const Family* find_family(const std::string& name) {
  for (const auto* families : {&continuous_families(), &count_families()}) {
    const auto found = std::ranges::find(*families, name, &Family::name);
    if (found != families->end()) return &*found;
  }
  const VectorLaw* law = find_vector_law(name);
  return law != nullptr ? &law->signature : nullptr;
}

/// 1 where a value that depends on parameters is within the range.
Node within(Node x, Range range) {
  if (x.is_constant() || range == Range::real) return x.graph().constant(1);
  if (range == Range::positive) return less(0, x);
  return less_equal(0, range == Range::probability ? x * (1 - x) : x);
}

bool is_bound(const Expression& operand) {
  return operand.joint == "lower" || operand.joint == "upper";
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

class CallReader : private CallArguments {
 public:
  using CallArguments::CallArguments;

  DistributionCall read(const Expression& call) {
    Distribution distribution = distribution_of(call, false);
    return {std::move(distribution), form};
  }

 private:
  /// An infinite bound is no bound.
  Node bound(const Expression* expression, double open) {
    if (expression == nullptr) return {};
    const Node node = argument(*expression);
    if (node.is_constant() && always(equal(node, open))) return {};
    if (subject.is_prior) check_range(node, {expression->joint}, expression->place);
    return node;
  }

  std::vector<Node> from_quantiles(const Expression& call, const Family& family, CallParts parts) {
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

  Distribution of_family(const Expression& call, const Family& family, const CallParts& parts) {
    if (!parts.quantiles.empty()) return family.make(from_quantiles(call, family, parts));
    require_all(call, family, parts);
    std::vector<Node> arguments;
    for (const Expression* expression : parts.positional) {
      const Family::Argument& rule = family.arguments[arguments.size()];
      check_range(arguments.emplace_back(argument(*expression)), rule, expression->place);
      if (rule.range == Range::probability)
        arguments.back() = scope.states.at_most_one(arguments.back());
      if (rule.range != Range::real)
        arguments.back() = scope.states.at_least_zero(arguments.back());
      valid_ = valid_ * within(arguments.back(), rule.range);
    }
    return family.make(arguments);
  }

  Distribution of_mixture(const Expression& call, const CallParts& parts) {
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
    if (subject.checks_ranges && !always(less(0, add_terms(weights)))) {
      refuse(call.place, "the weights cannot all be 0");
    }
    return mixture(weights, components);
  }

  Distribution of_zero_inflated(const Expression& call, const CallParts& parts) {
    if (parts.positional.size() != 2 ||
        (std::ranges::count(distribution_names(), parts.positional[0]->word) > 0 &&
         parts.positional[0]->kind == Expression::Kind::call))
      refuse(call.place, "the form is zero_inflated(p, distribution)");
    const Node p = argument(*parts.positional[0]);
    check_range(p, {"p", Range::probability}, parts.positional[0]->place);
    valid_ = valid_ * within(p, Range::probability);
    const Distribution base = distribution_of(*parts.positional[1], true);
    if (!base.discrete) {
      refuse(parts.positional[1]->place,
             "zero_inflated takes a distribution of counts, such as poisson(mean)");
    }
    return zero_inflated(p, base);
  }

  Distribution unbounded(const Expression& call, const Family* family, const CallParts& parts) {
    if (family != nullptr && family->make != nullptr) return of_family(call, *family, parts);
    if (!parts.quantiles.empty())
      refuse(call.place, fmt::format("{} takes no quantiles", call.word));
    if (const VectorLaw* law = find_vector_law(call.word)) {
      require_all(call, law->signature, parts);
      return law->read(*this, call, parts.positional);
    }
    if (call.word == "mixture") return of_mixture(call, parts);
    if (call.word == "zero_inflated") return of_zero_inflated(call, parts);
    if (call.word == "censored") {
      if (subject.is_prior)
        refuse(call.place, "censored is for observations; truncate with lower= or upper=");
      if (parts.positional.size() != 1 || (parts.lower == nullptr && parts.upper == nullptr)) {
        refuse(call.place, "the form is censored(distribution, lower=…, upper=…)");
      }
      return distribution_of(*parts.positional[0], true);
    }
    require_bounds_alone(call, parts);
    if (!subject.is_prior) refuse(call.place, "flat is for priors");
    return flat({}, {});
  }

  void require_bounds_alone(const Expression& call, const CallParts& parts) const {
    if (!parts.positional.empty() || !parts.quantiles.empty())
      refuse(call.place, fmt::format("{} takes only lower= and upper=", call.word));
  }

  Distribution of_custom(const Expression& call, const CallParts& parts) const {
    require_bounds_alone(call, parts);
    return custom_distribution(subject.custom->at(call.word), scope.graph());
  }

  Distribution distribution_of(const Expression& call, bool inner) {
    if (call.kind != Expression::Kind::call) {
      refuse(call.place, "this must be a distribution, such as normal(0, 1)");
    }
    if (std::ranges::count(distribution_names(), call.word) == 0 &&
        !subject.custom->contains(call.word)) {
      refuse(call.place, fmt::format("unknown distribution '{}'{}", call.word,
                                     suggestion(call.word == "gaussian" ? "Normal" : call.word,
                                                distribution_names())));
    }
    // The user's own takes no arguments by position, which tells it from one of the same name here.
    const bool custom = subject.custom->contains(call.word) &&
                        (std::ranges::count(distribution_names(), call.word) == 0 ||
                         (call.word != "flat" && !call.word.ends_with("uniform") &&
                          std::ranges::all_of(call.operands, is_bound)));
    const Family* family = custom ? nullptr : find_family(call.word);
    const CallParts parts = sort(call, family);
    Distribution result = custom ? of_custom(call, parts) : unbounded(call, family, parts);
    if (result.discrete && subject.is_prior) {
      refuse(call.place,
             fmt::format("{} is for observations; parameters are continuous", call.word));
    }
    const Node lower = bound(parts.lower, -kInfinity);
    const Node upper = bound(parts.upper, kInfinity);
    if (call.word == "censored") {
      if (lower && upper && subject.checks_ranges && !always(less(lower, upper))) {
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
    if (result.lower && result.upper && !result.discrete && subject.checks_ranges &&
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

  Node valid_ = scope.graph().constant(1);  ///< where the arguments so far are in range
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
    names.insert(names.end(), {"mixture", "zero_inflated", "censored", "flat"});
    for (const VectorLaw& law : vector_laws()) names.push_back(law.signature.name);
    return names;
  }();
  return kNames;
}

}  // namespace retrodict::impl
