#include <charconv>
#include <cmath>

#include "report/formats.h"
#include "report/json.h"
#include "report/report.h"
#include "report/vector_files.h"

namespace retrodict::impl {
namespace {

/// An object of `count` members whose keys are known to differ, so that none is searched for.
template <class Key, class Value>
Json object_of(size_t count, Key key, Value value) {
  Json::object_t members;
  members.reserve(count);
  for (size_t i = 0; i < count; ++i) members.emplace_back(key(i), value(i));
  return members;
}

template <class Value>
Json keyed_by(const std::vector<std::string>& names, Value value) {
  return object_of(names.size(), [&](size_t i) { return names[i]; }, value);
}

Json values_json(const NamedValues& values) {
  Json json = Json::object();
  for (const auto& [name, value] : values) json[name] = value;
  return json;
}

Json quantity_json(const Quantity& quantity) {
  static constexpr std::pair<const char*, double Quantity::*> kFields[] = {
      {"mean", &Quantity::mean}, {"sd", &Quantity::sd},   {"mcse", &Quantity::mcse},
      {"q05", &Quantity::q05},   {"q50", &Quantity::q50}, {"q95", &Quantity::q95},
      {"rhat", &Quantity::rhat}, {"ess", &Quantity::ess}, {"tail_ess", &Quantity::tail_ess}};
  const bool from_chains = !std::isnan(quantity.rhat) || !std::isnan(quantity.ess);
  return object_of(
      from_chains ? 9 : 6, [](size_t i) { return kFields[i].first; },
      [&](size_t i) { return quantity.*kFields[i].second; });
}

Json quantities_json(const std::vector<Quantity>& quantities) {
  return object_of(
      quantities.size(), [&](size_t i) { return quantities[i].name; },
      [&](size_t i) { return quantity_json(quantities[i]); });
}

Json covariance_json(const std::vector<std::string>& names, const Matrix& covariance) {
  return keyed_by(names, [&](size_t row) {
    return keyed_by(names, [&](size_t column) { return covariance(row, column); });
  });
}

void add_optimum(Json& json, const std::vector<std::string>& names, const Optimum& optimum) {
  json["optimum"] = keyed_by(names, [&](size_t i) {
    return Json{{"value", optimum.values[i]},
                {"se", i < optimum.errors.size() ? optimum.errors[i] : kNaN}};
  });
  json["log_likelihood"] = optimum.log_likelihood;
  json["log_prior"] = optimum.log_prior;
}

/// A field is not among an optimum's own values.
void add_listed_mode(Json& optimum, const VectorSummary& field) {
  auto& members = optimum.get_ref<Json::object_t&>();
  for (size_t i = 0; !field.is_long() && i < field.mean.size(); ++i) {
    const std::string subscript = field.labels.empty() ? std::to_string(i + 1) : field.labels[i];
    members.emplace_back(field.name + '[' + subscript + ']',
                         Json{{"value", field.mean[i]}, {"se", field.sd[i]}});
  }
}

Json fit_json(const Fit& fit, const std::vector<std::string>& names) {
  Json covariances = Json::array();
  for (const Matrix& covariance : fit.covariances) {
    Json& rows = covariances.emplace_back(Json::array());
    for (size_t r = 0; r < covariance.rows(); ++r) {
      rows.push_back(Vector(covariance.row(r).begin(), covariance.row(r).end()));
    }
  }
  Json json;
  json["coordinates"] = fit.coordinates;
  json["names"] = names;
  json["weights"] = fit.weights;
  json["means"] = fit.means;
  json["covariances"] = std::move(covariances);
  return json;
}

Json audit_json(const Audit& audit, const std::vector<Quantity>& posterior) {
  Json json =
      values_json({{"distance", audit.distance}, {"pareto_k", audit.pareto_k}, {"ess", audit.ess}});
  json["evaluations"] = audit.evaluations;
  json["posterior"] = quantities_json(posterior);
  return json;
}

/// With room for every member: growing an ordered object copies all that it holds.
Json roomy_object() {
  Json::object_t members;
  members.reserve(32);
  return members;
}

Json vector_json(const VectorSummary& vector, std::optional<size_t> candidate) {
  const VectorPaths paths = paths_of(vector, candidate);
  Json json;
  json["shape"] = vector.shape;
  if (vector.layout && !vector.layout->grid.empty()) json["grid"] = vector.layout->grid;
  json["statistics"] = paths.statistics;
  if (!paths.draws.empty()) json["draws"] = paths.draws;
  if (!paths.labels.empty()) json["labels"] = paths.labels;
  return json;
}

/// `candidate` is the holder's position, or none where it is the whole result.
template <class Holder>
void add_quantities(Json& json, const Holder& holder, std::optional<size_t> candidate) {
  json["posterior"] =
      holder.posterior.empty() && holder.vectors.empty()
          ? Json()
          : quantities_json(pick(holder.posterior, listed_rows(holder.posterior, holder.vectors)));
  for (const VectorSummary& vector : holder.vectors)
    json["vectors"][vector.name] = vector_json(vector, candidate);
  if (!holder.predictions.empty()) json["predictions"] = quantities_json(holder.predictions);
  if (!holder.fitted.empty()) json["fitted"] = quantities_json(holder.fitted);
}

Json candidate_json(const CandidateResult& candidate, size_t position) {
  Json json = roomy_object();
  const auto add_estimate = [&](const std::string& name, const Estimate& estimate) {
    json[name] = estimate.value;
    json[name + "_se"] = estimate.error;
  };
  json["prior_belief"] = candidate.prior_belief;
  add_estimate("posterior_belief", candidate.posterior_belief);
  add_estimate("log_evidence", candidate.log_evidence);
  json["approximate_log_evidence"] = candidate.approximate_log_evidence;
  add_estimate("log_bayes_factor", candidate.log_bayes_factor);
  json["prior_odds_to_win"] = candidate.prior_odds_to_win;
  if (const std::optional<Loo>& loo = candidate.loo) {
    json["loo"] = {
        {"elpd", loo->elpd}, {"se", loo->se}, {"mcse", loo->mcse}, {"refits", loo->refits}};
  }
  json["tuned"] = values_json(candidate.tuned);
  json["ess"] = candidate.ess;
  json["route"] = candidate.route;
  json["approximate_posterior"] = candidate.approximate_posterior;
  json["unsearched"] = candidate.unsearched;
  Json& decisions = json["decisions"] = Json::array();
  for (const Decision& one : candidate.decisions)
    decisions.push_back({{"step", one.step}, {"choice", one.choice}, {"reason", one.reason}});

  const auto& names = candidate.parameters;
  const bool optimised = !candidate.optima.empty();
  const Matrix& covariance = optimised && candidate.posterior.empty()
                                 ? candidate.optima.front().covariance
                                 : candidate.covariance;
  constexpr size_t kLargestCovariance = 200;
  if (covariance.rows() == names.size() && names.size() <= kLargestCovariance) {
    json["covariance"] = covariance_json(names, covariance);
  }
  add_quantities(json, candidate, position);
  if (optimised) {
    add_optimum(json, names, candidate.optima.front());
    for (const VectorSummary& field : candidate.vectors) add_listed_mode(json["optimum"], field);
    Json& others = json["other_optima"] = Json::array();
    for (size_t i = 1; i < candidate.optima.size(); ++i) {
      add_optimum(others.emplace_back(), names, candidate.optima[i]);
    }
  }
  if (candidate.fit)
    json["fit"] = fit_json(*candidate.fit, pick(names, free_parameters(candidate)));
  if (candidate.audit) json["audit"] = audit_json(*candidate.audit, candidate.audit_posterior);
  if (!candidate.diagnostics.empty()) json["diagnostics"] = values_json(candidate.diagnostics);
  for (const Trace& trace : candidate.traces) json["traces"][trace.name] = trace.values;
  return json;
}

void add_accounts(Json& json, const Result& result) {
  Json& warnings = json["warnings"] = Json::array();
  for (const Warning& warning : result.warnings) {
    warnings.push_back(
        {{"code", warning.code}, {"message", warning.message}, {"flags", warning.flags}});
  }
  const Evaluations& spent = result.evaluations;
  json["evaluations"] = {{"model", spent.model},
                         {"gradient", spent.gradient},
                         {"failed", spent.failed},
                         {"reused", spent.reused},
                         {"rounds", spent.rounds}};
  Json& failures = json["failures"] = Json::array();
  for (const Failure& failure : result.failures) {
    failures.push_back({{"cause", failure.cause},
                        {"count", failure.count},
                        {"example", values_json(failure.example)}});
  }
}

}  // namespace

std::string summary_json(const Result& result) {
  const auto& candidates = result.candidates;
  Json json = roomy_object();
  json["format"] = kResultsFormat;
  json["program"] = "retrodict " RETRODICT_VERSION;
  json["title"] = result.title;
  json["method"] = result.method;
  json["seed"] = result.seed;
  if (result.loo_by) json["loo_by"] = *result.loo_by;
  json["seconds"] = result.seconds;
  json["reliable"] = result.reliable();
  add_accounts(json, result);
  json["selected"] = result.selected ? Json(candidates[*result.selected].name) : Json();
  json["favoured"] = result.favoured ? Json(candidates[*result.favoured].name) : Json();
  Json& tied = json["tied_with"] = Json::array();
  for (size_t index : result.tied_with) tied.push_back(candidates[index].name);
  json["candidates"] = object_of(
      candidates.size(), [&](size_t i) { return candidates[i].name; },
      [&](size_t i) { return candidate_json(candidates[i], i); });
  add_quantities(json, result, std::nullopt);
  return json_text(json);
}

std::optional<int> summary_format(std::string_view opening) {
  constexpr std::string_view kBefore = "{\n  \"format\": ",
                             kAfter = ",\n  \"program\": \"retrodict ";
  if (!opening.starts_with(kBefore)) return std::nullopt;
  int format = 0;
  const char* end = opening.data() + opening.size();
  const char* rest = std::from_chars(opening.data() + kBefore.size(), end, format).ptr;
  if (!std::string_view(rest, end).starts_with(kAfter)) return std::nullopt;
  return format;
}

}  // namespace retrodict::impl
