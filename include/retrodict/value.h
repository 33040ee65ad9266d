#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace retrodict {

/// A continuous scalar distribution given by code, for a prior that no built-in family matches.
/// Each function fills its second argument from its first, and may be called from several threads.
struct Distribution {
  using Function = std::function<void(std::span<const double>, std::span<double>)>;
  Function log_density;  ///< normalised
  Function cdf;
  Function quantile;
  Function survival;          ///< 1 − cdf. Optional: it keeps the upper tail accurate.
  Function inverse_survival;  ///< optional, likewise
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

class Value;
/// Named values, in order: a table of a problem file.
using Table = std::vector<std::pair<std::string, Value>>;

/// Whatever may stand to the right of `=` in a problem file, or a Distribution. Copies are cheap.
class Value {
 public:
  template <class Number>
    requires std::integral<Number> || std::floating_point<Number>
  Value(Number number) : Value(static_cast<double>(number)) {}
  Value(double number);
  Value(bool flag);
  Value(const char* text);
  Value(std::string text);
  Value(std::vector<double> numbers);
  Value(std::initializer_list<double> numbers);
  Value(const std::vector<Value>& list);
  Value(const Table& table);
  Value(Distribution distribution);

 private:
  friend class Problem;
  struct Content;
  std::shared_ptr<const Content> content_;
};

/// A built-in family with numbers for its arguments: family("normal", {200, 20}).
Value family(const std::string& name, const std::vector<double>& arguments);

}  // namespace retrodict
