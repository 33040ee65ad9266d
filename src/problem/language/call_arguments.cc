#include "problem/language/call_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "distributions/rows.h"
#include "problem/language/indexing.h"

namespace retrodict::impl {
namespace {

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

}  // namespace

std::string_view range_missed(double x, Range range) {
  if (!std::isfinite(x)) return "a finite number";
  if (range == Range::positive && x <= 0) return "positive";
  if (range == Range::non_negative && x < 0) return "positive or zero";
  if (range == Range::probability && (x < 0 || x > 1)) return "from 0 to 1";
  if (range == Range::count && (x < 0 || x != std::floor(x))) return "a whole number, 0 or more";
  return "";
}

bool always(Node test) {
  return !test.is_constant() || std::ranges::count(test.values(), 1.0) == std::ssize(test.values());
}

void CallArguments::refuse(const SourceLocation& place, std::string_view message) const {
  place.fail(fmt::format("the {} of '{}': {}", subject.is_prior ? "prior" : "likelihood",
                         subject.name, message));
}

CallParts CallArguments::sort(const Expression& call, const Family* family) const {
  std::vector<std::string> names;
  if (family != nullptr) {
    for (const Family::Argument& argument : family->arguments) names.push_back(argument.name);
  }
  CallParts parts;
  for (const Expression& operand : call.operands) {
    const std::string& keyword = operand.joint;
    const size_t named = std::ranges::find(names, keyword) - names.begin();
    const Expression** slot = keyword == "lower"   ? &parts.lower
                              : keyword == "upper" ? &parts.upper
                                                   : nullptr;
    if (keyword.empty()) {
      slot = &parts.positional.emplace_back();
    } else if (named < names.size() &&
               (slot == nullptr || parts.positional.size() <= named || !parts.positional[named])) {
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

void CallArguments::require_all(const Expression& call, const Family& family,
                                const CallParts& parts) const {
  if (parts.positional.size() != family.arguments.size() ||
      std::ranges::count(parts.positional, nullptr) > 0) {
    refuse(call.place, form_of(family));
  }
}

/// In the prior of a matrix, a vector serves every row, unless it has an element for each group.
Operand CallArguments::over_declared_rows(Operand value, const SourceLocation& place) const {
  if (!subject.is_matrix() || value.shape.size() != 1 || value.size() == 1) return value;
  const bool by_group = same_labels(value.labels, subject.groups);
  const size_t width = subject.width > 0 ? subject.width : value.size();
  if (!by_group && value.size() != width) {
    refuse(place, fmt::format("each row has {} elements, but this is {}", width, value.describe()));
  }
  check_size(static_cast<double>(subject.rows) * width, place);
  return {.node = by_group ? fill_rows(value.node, width) : repeat_row(value.node, subject.rows),
          .shape = {subject.rows, width},
          .uses = value.uses};
}

Node CallArguments::argument(const Expression& expression) {
  Operand value = scope.evaluate(expression);
  value.numbers(expression.place);
  value = over_declared_rows(std::move(value), expression.place);
  const Node node = value.node;
  if (subject.size && node.size() != 1 && node.size() != *subject.size) {
    refuse(expression.place, fmt::format("the lengths differ: '{}' has length {}, but this is {}",
                                         subject.name, *subject.size, value.describe()));
  }
  form = spread_together({form, value}, expression.place);
  refuse_other_order(scope.names().sources, form, form, expression.place);
  if (node.is_constant() && subject.is_prior) refuse_gaps(value);
  return subject.kept != nullptr && node.size() > 1 ? gather(node, *subject.kept) : node;
}

void CallArguments::check_range(Node node, const Family::Argument& rule,
                                const SourceLocation& place) const {
  for (size_t i = 0; subject.checks_ranges && node.is_constant() && i < node.size(); ++i) {
    const std::string_view wanted = range_missed(node.values()[i], rule.range);
    if (wanted.empty()) continue;
    const size_t row = subject.kept != nullptr && node.size() > 1 ? (*subject.kept)[i] : i;
    for (const Datum* datum : form.uses) {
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

}  // namespace retrodict::impl
