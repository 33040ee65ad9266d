#include "retrodict/result.h"

#include <fmt/core.h>

#include <algorithm>

#include "commands/petab_tables.h"
#include "commands/run.h"
#include "report/plot_data/gather.h"
#include "report/report.h"

namespace retrodict {
namespace {

/// The position of the item of that name.
template <class Items, class Name>
size_t position_of(const Items& items, std::string_view name, Name name_of, std::string_view what) {
  const auto found = std::ranges::find(items, name, name_of);
  if (found != items.end()) return found - items.begin();
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(std::invoke(name_of, item));
  throw std::out_of_range(
      fmt::format("the result has no {} '{}'{}", what, name, impl::suggestion(name, names)));
}

Estimate to_public(const impl::Estimate& estimate) { return {estimate.value, estimate.error}; }

template <class Holder>
std::vector<Quantity> listed_posterior(const Holder& holder) {
  std::vector<Quantity> copies;
  for (const size_t row : impl::listed_rows(holder.posterior, holder.vectors)) {
    const impl::Quantity& q = holder.posterior[row];
    copies.push_back({q.name, q.mean, q.sd, q.mcse, q.q05, q.q50, q.q95, q.rhat, q.ess});
  }
  return copies;
}

Candidate to_public(const impl::CandidateResult& found) {
  Candidate candidate{.name = found.name,
                      .route = found.route,
                      .prior_belief = found.prior_belief,
                      .posterior_belief = to_public(found.posterior_belief),
                      .log_evidence = to_public(found.log_evidence),
                      .log_bayes_factor = to_public(found.log_bayes_factor),
                      .ess = found.ess,
                      .quantities = listed_posterior(found),
                      .approximate_log_evidence = found.approximate_log_evidence};
  if (found.loo) candidate.loo = {found.loo->elpd, found.loo->se, found.loo->mcse};
  if (found.optima.empty()) return candidate;
  const impl::Optimum& best = found.optima[0];
  for (size_t i = 0; i < best.values.size(); ++i) {
    candidate.optimum.emplace_back(
        found.parameters[i],
        Estimate{best.values[i], i < best.errors.size() ? best.errors[i] : impl::kNaN});
  }
  return candidate;
}

}  // namespace

struct Result::Content {
  impl::Run run;
  std::vector<Warning> warnings;
  std::vector<Candidate> candidates;
  std::vector<Quantity> posterior;

  impl::PlotData plot_data() const {
    return run.plot_data ? *run.plot_data : impl::gather_plot_data(run.problem, run.result);
  }

  size_t position(std::string_view candidate) const {
    return position_of(candidates, candidate, &Candidate::name, "candidate");
  }
};

std::span<const double> Draws::operator[](std::string_view name) const {
  const size_t row = position_of(names, name, std::identity(), "draws of");
  const size_t count = values.size() / names.size();
  return {values.data() + row * count, count};
}

const Quantity& Candidate::posterior(std::string_view name) const {
  return quantities[position_of(quantities, name, &Quantity::name, "posterior for")];
}

Result::Result(impl::Run run) {
  Content content{.run = std::move(run)};
  const impl::Result& result = content.run.result;
  for (const auto& warning : result.warnings)
    content.warnings.push_back({warning.code, warning.message});
  for (const auto& candidate : result.candidates)
    content.candidates.push_back(to_public(candidate));
  content.posterior = listed_posterior(result);
  content_ = std::make_shared<Content>(std::move(content));
}

bool Result::reliable() const { return content_->run.result.reliable(); }
const std::vector<Warning>& Result::warnings() const { return content_->warnings; }
size_t Result::evaluations() const { return content_->run.result.evaluations.model; }
const std::vector<Candidate>& Result::candidates() const { return content_->candidates; }

const Candidate& Result::candidate(std::string_view name) const {
  return content_->candidates[content_->position(name)];
}

const Candidate* Result::selected() const {
  const std::optional<size_t>& selected = content_->run.result.selected;
  return selected ? &content_->candidates[*selected] : nullptr;
}

const Candidate* Result::favoured() const {
  const std::optional<size_t>& favoured = content_->run.result.favoured;
  return favoured ? &content_->candidates[*favoured] : nullptr;
}

const Quantity& Result::posterior(std::string_view name) const {
  const std::vector<Quantity>& all = content_->posterior;
  return all[position_of(all, name, &Quantity::name, "posterior for")];
}

Draws Result::draws(std::string_view candidate) const {
  const impl::CandidateResult& found =
      content_->run.result.candidates[content_->position(candidate)];
  Draws draws{.log_likelihood = found.draws.log_likelihood,
              .log_prior = found.draws.log_prior,
              .chains = found.draws.chains};
  for (const size_t row : impl::drawn_rows(found)) {
    draws.names.push_back(found.posterior[row].name);
    std::ranges::copy(found.draws.values.row(row), std::back_inserter(draws.values));
  }
  if (draws.values.empty()) return {};
  draws.log_likelihood.resize(found.draws.values.cols(), impl::kNaN);
  draws.log_prior.resize(found.draws.values.cols(), impl::kNaN);
  return draws;
}

Elements Result::vector(std::string_view name, std::optional<std::string_view> candidate) const {
  const impl::Result& result = content_->run.result;
  const std::vector<impl::VectorSummary>& all =
      candidate ? result.candidates[content_->position(*candidate)].vectors : result.vectors;
  const impl::VectorSummary& v =
      all[position_of(all, name, &impl::VectorSummary::name, "field or long vector")];
  return {v.shape, v.labels, v.mean, v.sd, v.mcse, v.q05, v.q50, v.q95, v.draws.values()};
}

std::vector<Pointwise> Result::pointwise(std::string_view candidate) const {
  const size_t position = content_->position(candidate);
  const impl::CandidateResult& found = content_->run.result.candidates[position];
  std::vector<Pointwise> all;
  if (found.draws.values.empty()) return all;
  impl::Random unused(0);  // feeds the replicates, which are dropped
  const impl::Matrix parameters = impl::free_rows(found, found.draws.values);
  for (impl::Observed& observed :
       content_->run.problem.candidates[position]->observe(parameters, unused)) {
    if (observed.log_likelihood.empty()) continue;
    all.push_back(
        {observed.name, std::move(observed.data), std::move(observed.log_likelihood.values())});
  }
  return all;
}

std::string Result::text(bool colour) const {
  return impl::result_text(content_->run.result, colour);
}
std::string Result::summary_json() const { return impl::summary_json(content_->run.result); }

std::string Result::report_html() const {
  return impl::report_html(content_->run.result, content_->plot_data());
}

void Result::save(const std::filesystem::path& folder) const {
  impl::write_results(folder, content_->run.result, content_->plot_data(),
                      impl::fitted_petab_tables(content_->run));
}

}  // namespace retrodict
