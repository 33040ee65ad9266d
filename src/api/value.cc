#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "api/value_content.h"

namespace retrodict {
namespace {

impl::CustomDistribution::Function over_arrays(Distribution::Function function) {
  return [function = std::move(function)](const double* values, double* out, size_t count) {
    function({values, count}, {out, count});
  };
}

void add_upper_tail(Distribution& distribution) {
  const auto complement = [](double p) { return 1 - p; };
  if (!distribution.survival) {
    distribution.survival = [=, cdf = distribution.cdf](auto values, auto out) {
      cdf(values, out);
      std::ranges::transform(out, out.begin(), complement);
    };
  }
  if (!distribution.inverse_survival) {
    distribution.inverse_survival = [=, quantile = distribution.quantile](auto values, auto out) {
      std::vector<double> below(values.size());
      std::ranges::transform(values, below.begin(), complement);
      quantile(below, out);
    };
  }
}

}  // namespace

Value::Value(double number) : content_(new Content{impl::ConfigNode::of(number)}) {}
Value::Value(bool flag) : content_(new Content{impl::ConfigNode::of_flag(flag)}) {}
Value::Value(const char* text) : Value(std::string(text)) {}
Value::Value(std::string text)
    : content_(new Content{impl::ConfigNode::of_text(std::move(text))}) {}
Value::Value(std::initializer_list<double> numbers) : Value(std::vector<double>(numbers)) {}
Value::Value(std::vector<double> numbers)
    : content_(new Content{impl::ConfigNode::of(std::move(numbers))}) {}

Value::Value(const std::vector<Value>& list) {
  Content content{.entry = {.kind = impl::ConfigNode::Kind::list}};
  for (const Value& item : list) {
    content.entry.children.push_back(item.content_->entry);
    content.distributions.merge(std::map(item.content_->distributions));
  }
  content_ = std::make_shared<Content>(std::move(content));
}

Value::Value(const Table& table) {
  Content content;
  for (const auto& [key, item] : table) {
    content.entry.set(key, item.content_->entry);
    content.distributions.merge(std::map(item.content_->distributions));
  }
  content_ = std::make_shared<Content>(std::move(content));
}

Value::Value(Distribution distribution) {
  if (!distribution.log_density || !distribution.cdf || !distribution.quantile) {
    throw InputError("a Distribution needs its log_density, cdf and quantile");
  }
  if (!(distribution.lower < distribution.upper)) {
    throw InputError("a Distribution's lower bound must be below its upper bound");
  }
  add_upper_tail(distribution);
  static std::atomic<size_t> count = 0;
  const std::string name = fmt::format("distribution_{}", ++count);
  Content content{impl::ConfigNode::of_text(name + "()")};
  content.distributions[name] = {.lower = distribution.lower,
                                 .upper = distribution.upper,
                                 .log_density = over_arrays(distribution.log_density),
                                 .cdf = over_arrays(distribution.cdf),
                                 .survival = over_arrays(distribution.survival),
                                 .quantile = over_arrays(distribution.quantile),
                                 .inverse_survival = over_arrays(distribution.inverse_survival)};
  content_ = std::make_shared<Content>(std::move(content));
}

Value family(const std::string& name, const std::vector<double>& arguments) {
  return fmt::format("{}({})", name, fmt::join(arguments, ", "));
}

}  // namespace retrodict
