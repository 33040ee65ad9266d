#pragma once

// What a run found. A number that is not known is NaN. Looking up a name that the result does not
// have throws std::out_of_range.

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace retrodict {

namespace impl {
struct Run;
}

struct Estimate {
  double value;
  double error;  ///< one standard error
};

/// The posterior of a parameter or a derived quantity.
struct Quantity {
  std::string name;
  double mean, sd;
  double mcse;  ///< the Monte Carlo error of the mean
  double q05, q50, q95;
  double rhat, ess;  ///< from Markov chains only
};

struct Warning {
  std::string code, message;
};

/// Equally weighted draws: `chains` runs of equal length, one after another.
struct Draws {
  std::vector<std::string> names;
  std::vector<double> values;  ///< all draws of the first name, then of the next
  std::vector<double> log_likelihood, log_prior;
  std::size_t chains = 0;

  std::span<const double> operator[](std::string_view name) const;
};

/// The posterior of a field, or of a vector with over 5,000 elements, element by element.
struct Elements {
  std::vector<std::size_t> shape;
  std::vector<std::string> labels;  ///< empty where the elements have only positions
  std::vector<double> mean, sd, mcse, q05, q50, q95;
  std::vector<double> draws;  ///< a thinned set: the whole of one draw, then the next
};

/// The log-likelihood of each element of one observed name, at each draw.
struct Pointwise {
  std::string name;
  std::vector<double> data;            ///< NaN where missing
  std::vector<double> log_likelihood;  ///< all draws for the first element, then for the next
};

/// Leave-one-out cross-validation.
struct Loo {
  double elpd;  ///< the sum of the log densities of the observations, each given all the others
  double se;    ///< its standard error over the data
  double mcse;  ///< its Monte Carlo error; NaN where the score is only approximate
};

struct Candidate {
  std::string name;
  std::string route;  ///< the algorithm that gave the answer
  double prior_belief;
  Estimate posterior_belief, log_evidence;
  Estimate log_bayes_factor;  ///< against the selected candidate
  double ess;
  std::vector<Quantity> quantities;
  /// From `mle` and `map`, in place of a posterior.
  std::vector<std::pair<std::string, Estimate>> optimum;
  /// Where `log_evidence` is NaN because its error is unknown, this may hold a rough figure.
  double approximate_log_evidence;
  std::optional<Loo> loo;  ///< where Options::loo asked for it

  const Quantity& posterior(std::string_view name) const;
};

/// Copies are cheap and never change.
class Result {
 public:
  explicit Result(impl::Run run);

  /// False where a check failed: the warnings say which, and what to try.
  bool reliable() const;
  const std::vector<Warning>& warnings() const;
  /// The points at which the model was run.
  std::size_t evaluations() const;

  const std::vector<Candidate>& candidates() const;
  const Candidate& candidate(std::string_view name) const;
  /// The candidate of highest posterior belief; null where the method does not rank.
  const Candidate* selected() const;
  /// The one that the best figures favour, approximate or not; `selected`, where that exists.
  const Candidate* favoured() const;
  /// Averaged over the candidates by posterior belief.
  const Quantity& posterior(std::string_view name) const;
  Draws draws(std::string_view candidate) const;
  /// Under one candidate; or, with none, averaged by posterior belief and without draws.
  Elements vector(std::string_view name, std::optional<std::string_view> candidate = {}) const;

  /// What the command prints. `colour` adds a terminal's codes.
  std::string text(bool colour = false) const;
  /// The content of summary.json, which has every figure of the run.
  std::string summary_json() const;

  // These three may call a simulator's function again, unless it is costly.

  /// For each observed name whose elements are independent.
  std::vector<Pointwise> pointwise(std::string_view candidate) const;
  std::string report_html() const;
  /// Writes summary.json, draws.csv and report.html. It replaces only files that retrodict wrote.
  void save(const std::filesystem::path& folder) const;

 private:
  struct Content;
  std::shared_ptr<const Content> content_;
};

}  // namespace retrodict
