#include "problem/target/failure_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "formula/loops/loop.h"
#include "formula/tape.h"

namespace retrodict::impl {
namespace {

constexpr size_t kPointsKept = 512;
constexpr size_t kCausesKept = 20;

/// The operation in which the NaN of `result` began, with its arguments; empty if it has none.
std::optional<std::string> origin_of_nan(Node result, const std::vector<Node>& inputs,
                                         const Matrix& point, const Matrix& outputs) {
  const std::vector<Node> nodes = ancestors({result});
  const std::vector<Matrix> values = Tape(inputs, nodes)({&point, &outputs});
  const auto values_of = [&](Node node) -> const Vector& {
    return values[std::lower_bound(nodes.begin(), nodes.end(), node) - nodes.begin()].values();
  };
  const auto first_nan = [&](Node node) {
    return std::ranges::find_if(values_of(node), [](double x) { return std::isnan(x); }) -
           values_of(node).begin();
  };
  const auto has_nan = [&](Node node) {
    return !node.is_constant() && first_nan(node) < std::ssize(values_of(node));
  };
  if (!has_nan(result)) return std::nullopt;
  std::vector<Node> arguments = result.arguments();
  for (auto next = arguments.end();
       (next = std::ranges::find_if(arguments, has_nan)) != arguments.end();) {
    result = *next;
    arguments = result.arguments();
  }
  if (result.op() == Op::loop) return std::string(result.data().loop->failure());
  if (result.op() == Op::cholesky) return "a covariance that is not positive definite";
  if (result.op() == Op::gather) return "an index out of range";
  if (result.op() == Op::special || result.op() == Op::select) return "an argument out of range";
  const std::string_view name = op_name(result.op());
  if (name.empty()) return "a value that is not finite";
  Vector given;
  for (const Node argument : arguments)
    given.push_back(values_of(argument)[first_nan(result) % argument.size()]);
  return given.size() == 2 && name.size() == 1
             ? fmt::format("{:.4g} {} {:.4g}", given[0], name, given[1])
             : fmt::format("{}({:.4g})", name, fmt::join(given, ", "));
}

std::string trace_cause(const Model& model, const Vector& parameters) {
  const std::scoped_lock lock(model.graph().mutex);
  const Node all = model.build->input("[point]", std::max<size_t>(1, parameters.size()));
  const Matrix point = Matrix::repeat(parameters.empty() ? Vector{0} : parameters);
  const auto of_point = [&](Node node) {
    return substitute({node}, model.parameters_from(all))[0];
  };
  std::vector<std::pair<std::string, Node>> suspects;
  for (const Parameter& parameter : model.parameters) {
    suspects.emplace_back(fmt::format("the prior of '{}'", parameter.name),
                          add_terms(parameter.prior.log_density(parameter.value.node)));
  }
  if (model.penalty) suspects.emplace_back("the penalty", model.penalty);
  Matrix outputs(1, 1);
  Node answer = model.graph().input(1);
  if (model.forward) {
    suspects.emplace_back("an input of the model", model.forward->inputs);
    answer = model.forward->outputs;
    outputs =
        model.forward->model->recall(Tape({all}, {of_point(model.forward->inputs)})({&point})[0]);
  }
  for (const Observation& observation : model.observations) {
    suspects.emplace_back(fmt::format("the likelihood of '{}'", observation.name),
                          observation.log_likelihood);
  }
  suspects.emplace_back("the likelihood", model.log_likelihood);
  for (const auto& [what, node] : suspects) {
    if (const auto origin = origin_of_nan(of_point(node), {all, answer}, point, outputs)) {
      return fmt::format("{} is not a number, because of {}", what, *origin);
    }
  }
  return "the likelihood or an input of the model is not finite";
}

/// Without the decimal numbers in it, which differ from point to point. Whole numbers, such as a
/// line or an exit status, tell causes apart.
std::string kind_of_cause(std::string_view cause) {
  constexpr std::string_view kNumeral = "0123456789.+-EeDd";
  std::string kind;
  for (size_t i = 0; i < cause.size(); ++i) {
    if (cause[i] != '.' || i + 1 == cause.size() || cause[i + 1] < '0' || cause[i + 1] > '9') {
      kind += cause[i];
      continue;
    }
    kind.resize(kind.find_last_not_of("0123456789+- ") + 1);
    kind += '#';
    i = std::min(cause.find_first_not_of(kNumeral, i), cause.size()) - 1;
  }
  return kind;
}

}  // namespace

void FailureLog::add(const std::string& cause, Vector parameters, double log_prior) {
  const std::scoped_lock lock(mutex_);
  const std::string kind = kind_of_cause(cause);
  auto entry = std::ranges::find_if(
      counts_, [&](const auto& other) { return kind_of_cause(other.first) == kind; });
  const bool known = entry != counts_.end();
  if (!known)
    entry = counts_.try_emplace(counts_.size() < kCausesKept ? cause : "other causes").first;
  CauseCount& cause_count = entry->second;
  if (cause_count.count++ == 0 || log_prior > cause_count.log_prior) {
    cause_count.example = parameters;
    cause_count.log_prior = log_prior;
    if (known) {  // the wording is that of the example
      auto node = counts_.extract(entry);
      node.key() = cause;
      counts_.insert(std::move(node));
    }
  }
  if (latest_.size() == kPointsKept) latest_.pop_front();
  latest_.emplace_back(kind, std::move(parameters));
}

std::vector<Failure> FailureLog::failures(const Model& model) const {
  const std::scoped_lock lock(mutex_);
  const std::vector<std::string> names = model.parameter_names();
  std::vector<Failure> failures;
  for (const auto& [cause, cause_count] : counts_) {
    failures.push_back(
        {cause.empty() ? trace_cause(model, cause_count.example) : cause, cause_count.count});
    for (size_t i = 0; i < names.size(); ++i)
      failures.back().example.emplace_back(names[i], cause_count.example[i]);
  }
  return failures;
}

void FailureLog::add_undefined_gradient(Vector parameters, double log_likelihood,
                                        size_t parameter) {
  const std::scoped_lock lock(mutex_);
  ++gradients_.count;
  // Ties go by the point, so that the order in which threads arrive does not matter.
  if (std::tie(log_likelihood, parameters) >
      std::tie(gradients_.log_likelihood, gradients_.example)) {
    gradients_.example = parameters;
    gradients_.log_likelihood = log_likelihood;
    gradients_.parameter = parameter;
  }
  if (latest_gradients_.size() == kPointsKept) latest_gradients_.pop_front();
  latest_gradients_.push_back(std::move(parameters));
}

UndefinedGradients FailureLog::undefined_gradients() const {
  const std::scoped_lock lock(mutex_);
  UndefinedGradients all = gradients_;
  if (all.count > 0)
    all.latest = Matrix::from_columns({latest_gradients_.begin(), latest_gradients_.end()});
  return all;
}

Matrix FailureLog::latest_points(std::string_view but) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Vector> points;
  for (const auto& [kind, point] : latest_) {
    if (but.empty() || kind != but) points.push_back(point);
  }
  return points.empty() ? Matrix() : Matrix::from_columns(points);
}

}  // namespace retrodict::impl
