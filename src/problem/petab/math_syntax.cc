#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "data/cell.h"
#include "formula/cursor.h"
#include "problem/petab/math.h"

namespace retrodict::impl::petab {
namespace {

size_t identifier_length(std::string_view text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto belongs = [&](char c) {
    return is_digit(c) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z');
  };
  if (text.empty() || is_digit(text[0])) return 0;
  return std::ranges::find_if_not(text, belongs) - text.begin();
}

Math applied(std::string_view operation, Math operand) {
  Math result{
      .kind = Math::Kind::operation, .place = operand.place, .word = std::string(operation)};
  result.operands.push_back(std::move(operand));
  return result;
}

class MathParser : FormulaCursor {
 public:
  using FormulaCursor::FormulaCursor;

  Math whole() {
    Math result = logical();
    if (!rest().empty()) unexpected("an operator");
    return result;
  }

 private:
  using Rule = Math (MathParser::*)();

  bool accept(std::string_view symbol) {
    if (!rest().starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }
  [[noreturn]] void unexpected(std::string_view wanted) {
    if (rest().empty()) here().fail(fmt::format("the formula ends where {} should be", wanted));
    here().fail(fmt::format("expected {}, not {}", wanted, quote_cell(rest())));
  }
  Math nested(Rule rule) {
    descend();
    Math result = (this->*rule)();
    --depth_;
    return result;
  }

  /// From the left. A sum or a product stays flat, however long.
  Math chain(std::initializer_list<std::string_view> symbols, Rule operand) {
    const size_t depth = depth_;
    Math result = (this->*operand)();
    for (std::string_view open;;) {
      const auto* const symbol =
          std::ranges::find_if(symbols, [&](std::string_view known) { return accept(known); });
      if (symbol == symbols.end()) break;
      const std::string_view operation = *symbol == "-" ? "+" : *symbol;
      if (operation != open || (operation != "+" && operation != "*")) {
        descend();
        result = applied(operation, std::move(result));
      }
      open = operation;
      Math next = (this->*operand)();
      result.operands.push_back(*symbol == "-" ? applied("-", std::move(next)) : std::move(next));
    }
    depth_ = depth;
    return result;
  }

  Math logical() { return chain({"&&", "||"}, &MathParser::comparison); }
  Math comparison() { return chain({"<=", ">=", "==", "!=", "<", ">"}, &MathParser::sum); }
  Math sum() { return chain({"+", "-"}, &MathParser::product); }
  Math product() { return chain({"*", "/"}, &MathParser::prefixed); }
  Math prefixed() {
    for (const std::string_view symbol : {"+", "-", "!"}) {
      if (accept(symbol)) return applied(symbol, nested(&MathParser::prefixed));
    }
    Math base = atom();
    if (!accept("^") && !accept("**")) return base;
    Math power = applied("pow", std::move(base));
    power.operands.push_back(nested(&MathParser::prefixed));
    return power;
  }

  Math atom() {
    Math result{.place = here()};
    const std::string_view ahead = rest();
    if (accept("(")) {
      result = nested(&MathParser::logical);
      if (!accept(")")) unexpected("')'");
    } else if (const size_t length = identifier_length(ahead); length > 0) {
      at_ += length;
      result.word = ahead.substr(0, length);
      accept("(") ? read_call(result) : read_name(result);
    } else {
      const auto [end, error] =
          std::from_chars(ahead.data(), ahead.data() + ahead.size(), result.number);
      if (error == std::errc::result_out_of_range) here().fail("this number is out of range");
      if (error != std::errc()) unexpected("a number, a name or '('");
      at_ += end - ahead.data();
    }
    return result;
  }

  void read_call(Math& call) {
    call.kind = Math::Kind::operation;
    do {
      call.operands.push_back(nested(&MathParser::logical));
    } while (accept(","));
    if (!accept(")")) unexpected("',' or ')'");
  }

  static void read_name(Math& name) {
    const std::string word = fold_case(name.word);
    if (word == "true" || word == "false" || word == "inf") {
      name.number = word == "inf" ? kInfinity : word == "true" ? 1 : 0;
    } else {
      name.kind = name.word == "time" ? Math::Kind::time : Math::Kind::name;
    }
  }
};

}  // namespace

Math parse_math(std::string_view text, const SourceLocation& place) {
  if (text.size() > kMaxFormulaBytes)
    place.fail(fmt::format("the formula is too long: the limit is {} bytes", kMaxFormulaBytes));
  return MathParser(text, place).whole();
}

bool is_identifier(std::string_view text) {
  return !text.empty() && identifier_length(text) == text.size();
}

void each_part(const Math& math, const std::function<void(const Math&)>& visit) {
  visit(math);
  for (const Math& operand : math.operands) each_part(operand, visit);
}

}  // namespace retrodict::impl::petab
