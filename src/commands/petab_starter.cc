#include "commands/petab_starter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "commands/toml_text.h"
#include "problem/petab/definition.h"
#include "problem/petab/import.h"
#include "problem/problem.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

/// The middle half of a parameter's range; empty where that has no ends.
std::string narrower_prior(const petab::TableParameter& parameter) {
  if (!parameter.is_estimated || parameter.bounds.starts_with("flat")) return "";
  const bool by_decades = parameter.bounds.starts_with("log");
  const auto at = [&](double share) {
    if (!by_decades) return std::lerp(parameter.lower, parameter.upper, share);
    return std::exp(std::lerp(std::log(parameter.lower), std::log(parameter.upper), share));
  };
  return fmt::format("{}uniform({:.12g}, {:.12g})", by_decades ? "log_" : "", at(0.25), at(0.75));
}

std::string rival_prior(const petab::Definition& definition) {
  std::string priors, rival;
  bool is_proper = true;
  for (const petab::TableParameter& parameter : definition.parameters) {
    if (!parameter.is_estimated) continue;
    priors += fmt::format("#   {} = \"{}\"\n", parameter.id, parameter.prior);
    is_proper = is_proper && !parameter.prior.starts_with("flat");
    if (const std::string narrower = narrower_prior(parameter); rival.empty() && !narrower.empty())
      rival = fmt::format("{} = \"{}\"\n", parameter.id, narrower);
  }
  if (priors.empty()) return "";
  std::string text =
      "\n# Its priors, on the linear scale. A candidate may replace any of them.\n" + priors;
  if (!is_proper) return text + "# To rank candidates, replace each flat() under [prior].\n";
  return rival.empty() ? text : text + "\n[candidates.narrower]\n" + rival;
}

std::string rival_networks(const petab::Definition& definition) {
  std::string text;
  for (const petab::Variable& variable : definition.variables) {
    if (variable.kind != petab::Entity::Kind::reaction) continue;
    const bool is_named = !variable.name.empty() && variable.name != variable.id;
    text += fmt::format(
        "#\n# [candidates.{}]{}\n# {} = 0\n", toml_key("without_" + variable.public_id),
        is_named ? "  # " + printable_line(variable.name) : "", toml_key(variable.public_id));
  }
  if (text.empty()) return text;
  return "\n# A reaction's identifier stands for its rate. Uncomment a pair to switch one off.\n" +
         text;
}

}  // namespace

std::string petab_starter(const std::filesystem::path& yaml, const std::filesystem::path& problem,
                          const ConfigNode& options) {
  options.allow_only({"encoding"});
  Description description = petab_description(yaml);
  std::string encoding;
  if (const ConfigNode* given = options.find("encoding")) {
    description.root.children.front().set("encoding", *given);
    encoding = ", encoding = " + toml_string(given->text());
  }
  description = with_petab(std::move(description));
  load_problem(description);  // so that what is written runs
  const petab::Definition& definition = *description.petab;
  const std::filesystem::path folder =
      proximate(absolute(yaml).parent_path(), absolute(problem).parent_path());
  return fmt::format("# {}\npetab = {{ file = {}{} }}\n\n[candidates.as_given]\n{}{}",
                     petab_outline(definition),
                     toml_string((folder / yaml.filename()).lexically_normal().string()), encoding,
                     rival_prior(definition), rival_networks(definition));
}

std::string petab_outline(const petab::Definition& definition) {
  return fmt::format("PEtab version {}: {}, {} and {}.", definition.files.version,
                     counted(definition.states.size(), "state"),
                     counted(definition.experiments.size(), "experiment"),
                     counted(definition.measurements.size(), "measurement"));
}

}  // namespace retrodict::impl
