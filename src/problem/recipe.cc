#include "problem/recipe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"

namespace retrodict::impl {
namespace {

using Entries = std::vector<const Entry*>;

bool is_reserved(const Entry& entry) {
  return entry.key == "belief" || entry.key == "model" || entry.key == "likelihood" ||
         entry.key == "start";
}

void remove_key(Entries& entries, const std::string& key) {
  std::erase_if(entries, [&](const Entry* entry) { return entry->key == key; });
}

void overlay(Entries& entries, const Entry& entry) {
  const auto old = std::ranges::find(entries, entry.key, &Entry::key);
  (old == entries.end() ? entries.emplace_back() : *old) = &entry;
}

Entries section_of(const Entry& root, const Entry& candidate, std::string_view key) {
  Entries entries;
  for (const Entry& entry : root.section(key).table()) entries.push_back(&entry);
  for (const Entry& entry : candidate.section(key).table()) overlay(entries, entry);
  return entries;
}

Candidate::Tunable read_tunable(const Entry& parameter) {
  parameter.allow_only({"tune"});
  const Vector range = parameter.at("tune").numbers();
  if (range.size() != 2 || !(range[0] < range[1]) || !std::isfinite(range[1] - range[0])) {
    parameter.at("tune").place.fail("'tune' must be a finite range, [lower, upper]");
  }
  const double middle =
      range[0] > 0 ? std::sqrt(range[0]) * std::sqrt(range[1]) : (range[0] + range[1]) / 2;
  return {parameter.key, range[0], range[1], middle};
}

Recipe read_recipe(const Entry& root, const Entry& candidate) {
  Recipe recipe{.name = candidate.key, .family = candidate.key, .place = candidate.key_place};
  if (const Entry* belief = candidate.find("belief")) {
    recipe.belief = belief->number();
    if (!(recipe.belief > 0 && recipe.belief < kInfinity))
      belief->place.fail("'belief' must be a positive number");
  }
  recipe.model = section_of(root, candidate, "model");
  recipe.likelihood = section_of(root, candidate, "likelihood");
  recipe.start = section_of(root, candidate, "start");
  for (const Entry& entry : root.section("prior").table()) {
    if (is_reserved(entry)) {
      entry.key_place.fail(
          fmt::format("'{}' is a reserved word, which only a candidate can hold", entry.key));
    }
    if (candidate.section("model").find(entry.key) == nullptr) recipe.parameters.push_back(&entry);
  }
  for (const Entry& entry : candidate.table()) {
    if (is_reserved(entry)) continue;
    overlay(recipe.parameters, entry);
    if (candidate.section("model").find(entry.key) == nullptr) remove_key(recipe.model, entry.key);
  }
  for (const Entry* parameter : recipe.parameters) {
    if (parameter->kind == Entry::Kind::table && parameter->find("tune") != nullptr) {
      recipe.tunables.push_back(read_tunable(*parameter));
    }
  }
  return recipe;
}

void refuse_too_many(size_t count, const Place& place) {
  if (count > kMaxCandidates) {
    place.fail(fmt::format("there are too many candidates: the limit is {}", kMaxCandidates));
  }
}

/// One recipe for each combination of the values of `each`.
std::vector<Recipe> expand(const Recipe& recipe) {
  Entries sweeps = recipe.parameters;
  std::erase_if(sweeps, [](const Entry* entry) {
    return entry->kind != Entry::Kind::table || entry->find("each") == nullptr;
  });
  std::ranges::sort(sweeps, {}, &Entry::key);
  std::vector<Recipe> recipes{recipe};
  for (const Entry* sweep : sweeps) {
    sweep->allow_only({"each"});
    const Entry& list = sweep->at("each");
    const Vector values = list.numbers();
    refuse_too_many(recipes.size() * values.size(), list.place);
    const auto is_unfit = [&](double x) {
      return !std::isfinite(x) || std::ranges::count(values, x) > 1;
    };
    if (values.empty() || std::ranges::any_of(values, is_unfit)) {
      list.place.fail("'each' must list finite numbers, each of them once");
    }
    std::vector<Recipe> longer;
    for (const Recipe& shorter : recipes) {
      for (const double value : values) {
        longer.push_back(shorter);
        longer.back().belief /= values.size();
        longer.back().each.emplace_back(sweep->key, value);
      }
    }
    recipes = std::move(longer);
  }
  for (Recipe& one : recipes) {
    std::vector<std::string> settings;
    for (const auto& [name, value] : one.each)
      settings.push_back(fmt::format("{}={}", name, value));
    if (!settings.empty()) one.name += fmt::format("({})", fmt::join(settings, ", "));
  }
  return recipes;
}

}  // namespace

std::optional<double> Recipe::setting(const std::string& parameter) const {
  for (const auto& [key, value] : each) {
    if (key == parameter) return value;
  }
  const auto tunable = std::ranges::find(tunables, parameter, &Candidate::Tunable::name);
  return tunable == tunables.end() ? std::nullopt : std::optional(tunable->value);
}

std::vector<Recipe> read_recipes(const Entry& root) {
  static const Entry kOnlyCandidate{.key = "prior"};
  std::vector<Recipe> recipes;
  for (const Entry& candidate : root.section("candidates").table()) {
    append(recipes, expand(read_recipe(root, candidate)));
    refuse_too_many(recipes.size(), candidate.key_place);
  }
  if (recipes.empty()) recipes = expand(read_recipe(root, kOnlyCandidate));

  std::map<std::string, size_t> rank;
  std::set<std::string> defined;
  std::set<std::string> names;
  double beliefs = 0;
  for (const Recipe& recipe : recipes) {
    if (!names.insert(recipe.name).second) {
      recipe.place.fail(fmt::format("two candidates are called '{}'", recipe.name));
    }
    beliefs += recipe.belief;
    for (const Entry* entry : recipe.parameters) rank.emplace(entry->key, rank.size());
    for (const Entry* entry : recipe.model) defined.insert(entry->key);
  }
  for (const auto& [name, _] : rank) defined.insert(name);
  for (Recipe& recipe : recipes) {
    recipe.belief /= beliefs;
    recipe.of_rivals = defined;
    std::ranges::sort(recipe.parameters, {},
                      [&](const Entry* entry) { return rank.at(entry->key); });
  }
  return recipes;
}

}  // namespace retrodict::impl
