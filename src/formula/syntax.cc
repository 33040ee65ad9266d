#include "formula/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "formula/cursor.h"

namespace retrodict::impl {
namespace {

using Kind = Expression::Kind;
using Symbols = std::array<std::string_view, 6>;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The bytes of the letter that `text` starts with; 0 if it starts with anything else. Beyond
/// ASCII all is a letter but the blocks of punctuation and operators, so that a pasted `−` or `×`
/// is pointed out and not taken into a name.
size_t letter_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return ((lead | 32) >= 'a' && (lead | 32) <= 'z') || lead == '_' ? 1 : 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  char32_t code = lead & (0x7F >> length);
  for (size_t i = 1; i < length; ++i) code = code << 6 | (text[i] & 0x3F);
  const bool letter_like = code == U'µ' || (code >= 0x2080 && code <= 0x209C) ||
                           (code >= 0x2100 && code <= 0x214F) || code == U'々';
  const bool symbol = code < 0xC0 || code == U'×' || code == U'÷' ||
                      (code >= 0x2000 && code <= 0x303F) || (code >= 0xFEFF && code <= 0xFF3F);
  return letter_like || !symbol ? length : 0;
}

size_t name_length(std::string_view text) {
  size_t length = letter_length(text);
  while (length > 0 && length < text.size()) {
    const bool dotted = text[length] == '.' && letter_length(text.substr(length + 1)) > 0;
    const size_t more = is_digit(text[length]) || dotted ? 1 : letter_length(text.substr(length));
    if (more == 0) break;
    length += more;
  }
  return length;
}

class Parser : FormulaCursor {
 public:
  using FormulaCursor::FormulaCursor;

  Expression whole() {
    Expression result = disjunction();
    if (!rest().empty()) unexpected("an operator");
    return result;
  }

 private:
  using Rule = Expression (Parser::*)();

  bool accept(std::string_view symbol) {
    const std::string_view ahead = rest();
    const bool word = letter_length(symbol) > 0;
    if (!ahead.starts_with(symbol) || (word && name_length(ahead) != symbol.size())) return false;
    at_ += symbol.size();
    return true;
  }

  [[noreturn]] void unexpected(std::string_view wanted) {
    const std::string_view ahead = rest();
    if (ahead.empty()) here().fail(fmt::format("the formula ends where {} should be", wanted));
    size_t length = std::max<size_t>(1, name_length(ahead));
    while (length < ahead.size() && (ahead[length] & 0xC0) == 0x80) ++length;
    std::string_view hint;
    if (ahead[0] == '=') hint = "; to compare, write ==";
    if (ahead[0] == '&' || ahead[0] == '|' || ahead[0] == '!') hint = "; write and, or, not";
    if ((ahead[0] & 0x80) != 0 && letter_length(ahead) == 0) {
      hint = "; operators, brackets, quotes and spaces must be the plain ASCII ones";
    } else if (wanted == "an operator" && (letter_length(ahead) > 0 || ahead[0] == '(')) {
      hint = "; a product needs a *";
    }
    here().fail(fmt::format("expected {}, not '{}'{}", wanted, ahead.substr(0, length), hint));
  }

  Expression nested(Rule rule) {
    descend();
    Expression result = (this->*rule)();
    --depth_;
    return result;
  }

  static Expression around(Kind kind, Expression operand) {
    Expression result{.kind = kind, .place = operand.place};
    result.operands.push_back(std::move(operand));
    return result;
  }

  Expression chain(const Symbols& symbols, Rule operand, Rule later = nullptr) {
    Expression result = (this->*operand)();
    for (bool first = true;; first = false) {
      const size_t offset = here().offset;
      const auto* const symbol = std::ranges::find_if(
          symbols, [&](std::string_view known) { return !known.empty() && accept(known); });
      if (symbol == symbols.end()) return result;
      if (first) result = around(Kind::chain, std::move(result));
      Expression& next = result.operands.emplace_back(later ? nested(later) : (this->*operand)());
      next.joint = *symbol == "**" ? "^" : *symbol;
      next.joint_offset = offset;
    }
  }

  Expression prefixed(std::string_view symbol, Rule self, Rule otherwise) {
    const SourceLocation place = here();
    if (!accept(symbol)) return (this->*otherwise)();
    Expression result = around(Kind::prefix, nested(self));
    result.place = place;
    result.word = symbol;
    return result;
  }

  Expression disjunction() { return chain({"or"}, &Parser::conjunction); }
  Expression conjunction() { return chain({"and"}, &Parser::negation); }
  Expression negation() { return prefixed("not", &Parser::negation, &Parser::comparison); }
  Expression comparison() {
    const size_t start = here().offset;
    Expression result = chain({"<=", ">=", "==", "!=", "<", ">"}, &Parser::sum);
    if (result.operands.size() > 2 && result.kind == Kind::chain && result.place.offset == start &&
        result.operands[2].joint.find_first_of("<>=") != std::string::npos) {
      result.operands[2].joint_place().fail("comparisons do not chain: write a < x and x < b");
    }
    return result;
  }
  Expression sum() { return chain({"+", "-"}, &Parser::product); }
  Expression product() { return chain({"*", "/", "@"}, &Parser::signed_power); }
  Expression signed_power() {
    while (accept("+")) {
    }
    return prefixed("-", &Parser::signed_power, &Parser::power);
  }
  Expression power() { return chain({"^", "**"}, &Parser::indexed, &Parser::signed_power); }

  Expression indexed() {
    Expression result = atom();
    for (size_t count = 0; count < 2 && accept("["); ++count) {
      result = around(Kind::index, std::move(result));
      items(result, "]", &Parser::position);
    }
    return result;
  }

  Expression position() {
    Expression first = disjunction();
    if (!accept(":")) return first;
    Expression range = around(Kind::range, std::move(first));
    range.operands.push_back(disjunction());
    return range;
  }

  Expression argument() {
    const size_t offset = here().offset;
    const size_t before = at_;
    const std::string_view keyword = rest().substr(0, name_length(rest()));
    at_ += keyword.size();
    const bool named = !keyword.empty() && !rest().starts_with("==") && accept("=");
    if (!named) at_ = before;
    Expression value = disjunction();
    value.joint = named ? keyword : "";
    value.joint_offset = offset;
    return value;
  }

  void items(Expression& into, std::string_view close, Rule item) {
    while (!accept(close)) {
      into.operands.push_back(nested(item));
      if (accept(",")) continue;
      if (accept(close)) return;
      unexpected(fmt::format("',' or '{}'", close));
    }
  }

  Expression atom() {
    Expression result{.place = here()};
    const std::string_view ahead = rest();
    if (accept("(")) {
      result = nested(&Parser::disjunction);
      if (!accept(")")) unexpected("')'");
    } else if (accept("[")) {
      result.kind = Kind::list;
      items(result, "]", &Parser::disjunction);
    } else if (ahead.starts_with('\'') || ahead.starts_with('"')) {
      const size_t end = ahead.find(ahead[0], 1);
      if (end == std::string_view::npos) result.place.fail("this quote is never closed");
      result.kind = Kind::text;
      result.word = ahead.substr(1, end - 1);
      at_ += end + 1;
    } else if (const size_t length = name_length(ahead); length > 0) {
      result.word = ahead.substr(0, length);
      at_ += length;
      result.kind = accept("(") ? Kind::call : Kind::name;
      if (result.kind == Kind::call) items(result, ")", &Parser::argument);
    } else {
      result.number = number(ahead);
    }
    return result;
  }

  double number(std::string_view ahead) {
    double value = 0;
    const auto [end, error] = std::from_chars(ahead.data(), ahead.data() + ahead.size(), value);
    if (error == std::errc::result_out_of_range) here().fail("this number is out of range");
    if (error != std::errc()) unexpected("a number, a name or '('");
    at_ += end - ahead.data();
    return value;
  }
};

}  // namespace

Expression parse_formula(std::string_view text, const SourceLocation& place) {
  if (text.size() > kMaxFormulaBytes) {
    place.fail(fmt::format("the formula is too long: the limit is {} bytes", kMaxFormulaBytes));
  }
  return Parser(text, place).whole();
}

bool is_formula_name(std::string_view name) {
  return !name.empty() && name_length(name) == name.size() && name != "and" && name != "or" &&
         name != "not";
}

}  // namespace retrodict::impl
