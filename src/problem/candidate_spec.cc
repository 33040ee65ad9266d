#include "problem/candidate_spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "problem/ode_table.h"

namespace retrodict::impl {
namespace {

using Entries = std::vector<const ConfigNode*>;

bool is_reserved(const ConfigNode& entry) {
  return entry.key == "belief" || entry.key == "model" || entry.key == "likelihood" ||
         entry.key == "start";
}

/// Whether a candidate's entry is its own [penalty] or [ode], and no parameter of that name.
bool is_own_section(const ConfigNode& entry) {
  return (entry.key == "penalty" || entry.key == "ode") && entry.kind == ConfigNode::Kind::table &&
         entry.find("dist") == nullptr && entry.find("tune") == nullptr &&
         entry.find("each") == nullptr;
}

void remove_key(Entries& entries, const std::string& key) {
  std::erase_if(entries, [&](const ConfigNode* entry) { return entry->key == key; });
}

void overlay(Entries& entries, const ConfigNode& entry) {
  const auto old = std::ranges::find(entries, entry.key, &ConfigNode::key);
  (old == entries.end() ? entries.emplace_back() : *old) = &entry;
}

Entries section_of(const ConfigNode& root, const ConfigNode& candidate, std::string_view key) {
  Entries entries;
  for (const ConfigNode& entry : root.section(key).table()) entries.push_back(&entry);
  for (const ConfigNode& entry : candidate.section(key).table()) overlay(entries, entry);
  return entries;
}

Candidate::Tunable read_tunable(const ConfigNode& parameter) {
  parameter.allow_only({"tune"});
  const Vector range = parameter.at("tune").numbers();
  if (range.size() != 2 || !(range[0] < range[1]) || !std::isfinite(range[1] - range[0])) {
    parameter.at("tune").place.fail("'tune' must be a finite range, [lower, upper]");
  }
  const double middle =
      range[0] > 0 ? std::sqrt(range[0]) * std::sqrt(range[1]) : (range[0] + range[1]) / 2;
  return {parameter.key, range[0], range[1], middle};
}

CandidateSpec read_spec(const ConfigNode& root, const ConfigNode& candidate) {
  CandidateSpec spec{.name = candidate.key, .family = candidate.key, .place = candidate.key_place};
  if (const ConfigNode* belief = candidate.find("belief")) {
    spec.belief = belief->number();
    if (!(spec.belief > 0 && spec.belief < kInfinity))
      belief->place.fail("'belief' must be a positive number");
  }
  spec.model = section_of(root, candidate, "model");
  spec.likelihood = section_of(root, candidate, "likelihood");
  spec.start = section_of(root, candidate, "start");
  for (const ConfigNode& entry : root.section("penalty").table()) spec.penalties.push_back(&entry);
  for (const ConfigNode& entry : root.section("prior").table()) {
    if (is_reserved(entry)) {
      entry.key_place.fail(
          fmt::format("'{}' is a reserved word, which only a candidate can hold", entry.key));
    }
    if (candidate.section("model").find(entry.key) == nullptr) spec.parameters.push_back(&entry);
  }
  for (const ConfigNode& entry : candidate.table()) {
    if (is_reserved(entry)) continue;
    if (is_own_section(entry)) {
      if (entry.key == "ode") spec.ode = &entry;
      if (entry.key == "penalty") spec.penalties = section_of(root, candidate, "penalty");
      continue;
    }
    overlay(spec.parameters, entry);
    if (candidate.section("model").find(entry.key) == nullptr) remove_key(spec.model, entry.key);
  }
  for (const ConfigNode* parameter : spec.parameters) {
    if (parameter->kind == ConfigNode::Kind::table && parameter->find("tune") != nullptr) {
      spec.tunables.push_back(read_tunable(*parameter));
    }
  }
  return spec;
}

void refuse_too_many(size_t count, const SourceLocation& place) {
  if (count > kMaxCandidates) {
    place.fail(fmt::format("there are too many candidates: the limit is {}", kMaxCandidates));
  }
}

/// One spec for each combination of the values of `each`.
std::vector<CandidateSpec> expand(const CandidateSpec& spec) {
  Entries sweeps = spec.parameters;
  std::erase_if(sweeps, [](const ConfigNode* entry) {
    return entry->kind != ConfigNode::Kind::table || entry->find("each") == nullptr;
  });
  std::ranges::sort(sweeps, {}, &ConfigNode::key);
  std::vector<CandidateSpec> specs{spec};
  for (const ConfigNode* sweep : sweeps) {
    sweep->allow_only({"each"});
    const ConfigNode& list = sweep->at("each");
    const Vector values = list.numbers();
    refuse_too_many(specs.size() * values.size(), list.place);
    const auto is_unfit = [&](double x) {
      return !std::isfinite(x) || std::ranges::count(values, x) > 1;
    };
    if (values.empty() || std::ranges::any_of(values, is_unfit)) {
      list.place.fail("'each' must list finite numbers, each of them once");
    }
    std::vector<CandidateSpec> longer;
    for (const CandidateSpec& shorter : specs) {
      for (const double value : values) {
        longer.push_back(shorter);
        longer.back().belief /= values.size();
        longer.back().each.emplace_back(sweep->key, value);
      }
    }
    specs = std::move(longer);
  }
  for (CandidateSpec& one : specs) {
    std::vector<std::string> settings;
    for (const auto& [name, value] : one.each)
      settings.push_back(fmt::format("{}={}", name, value));
    if (!settings.empty()) one.name += fmt::format("({})", fmt::join(settings, ", "));
  }
  return specs;
}

}  // namespace

std::optional<double> CandidateSpec::setting(const std::string& parameter) const {
  for (const auto& [key, value] : each) {
    if (key == parameter) return value;
  }
  const auto tunable = std::ranges::find(tunables, parameter, &Candidate::Tunable::name);
  return tunable == tunables.end() ? std::nullopt : std::optional(tunable->value);
}

std::vector<CandidateSpec> read_candidate_specs(const ConfigNode& root) {
  static const ConfigNode kOnlyCandidate{.key = "prior"};
  std::vector<CandidateSpec> specs;
  for (const ConfigNode& candidate : root.section("candidates").table()) {
    append(specs, expand(read_spec(root, candidate)));
    refuse_too_many(specs.size(), candidate.key_place);
  }
  if (specs.empty()) specs = expand(read_spec(root, kOnlyCandidate));

  std::map<std::string, size_t> rank;
  std::set<std::string> defined;
  std::set<std::string> names;
  double beliefs = 0;
  for (const CandidateSpec& spec : specs) {
    if (!names.insert(spec.name).second) {
      spec.place.fail(fmt::format("two candidates are called '{}'", spec.name));
    }
    beliefs += spec.belief;
    for (const ConfigNode* entry : spec.parameters) rank.emplace(entry->key, rank.size());
    for (const ConfigNode* entry : spec.model) defined.insert(entry->key);
    for (const ConfigNode* entry : ode_states(root, spec.ode)) defined.insert(entry->key);
  }
  for (const auto& [name, _] : rank) defined.insert(name);
  for (CandidateSpec& spec : specs) {
    spec.belief /= beliefs;
    spec.of_rivals = defined;
    std::ranges::sort(spec.parameters, {},
                      [&](const ConfigNode* entry) { return rank.at(entry->key); });
  }
  return specs;
}

}  // namespace retrodict::impl
