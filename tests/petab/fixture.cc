#include "fixture.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "problem/model.h"
#include "problem/petab/definition.h"

namespace retrodict::impl {
namespace {

std::string mathml_leaf(const std::string& word) {
  if (word == "time")
    return R"(<csymbol definitionURL="http://www.sbml.org/sbml/symbols/time">t</csymbol>)";
  const bool is_number = word.find_first_of("-0123456789") == 0;
  return fmt::format("<{0}>{1}</{0}>", is_number ? "cn" : "ci", word);
}

std::string model_text(const std::map<std::string, std::string>& lists) {
  std::string text = R"(<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2"><model id="m">
)";
  for (const char* list : {"FunctionDefinitions", "Compartments", "Species", "Parameters",
                           "InitialAssignments", "Rules", "Constraints", "Reactions", "Events"}) {
    if (lists.contains(list))
      text += fmt::format("<listOf{0}>{1}</listOf{0}>\n", list, lists.at(list));
  }
  return text + "</model></sbml>\n";
}

}  // namespace

std::string mathml(const std::string& prefix) {
  std::string spaced, text;
  for (const char c : prefix) spaced += c == ')' ? std::string(" ) ") : std::string(1, c);
  std::istringstream words(spaced);
  std::vector<std::string> open;
  for (std::string word; words >> word;) {
    if (word == ")") {
      text += "</" + open.back() + ">";
      open.pop_back();
    } else if (word[0] != '(') {
      text += mathml_leaf(word);
    } else {
      word.erase(0, 1);
      const bool wraps = word.starts_with("piece") || word == "otherwise" || word == "lambda" ||
                         word == "bvar" || word == "degree" || word == "logbase";
      text += "<" + open.emplace_back(wraps ? word : "apply") + ">";
      if (word == "rateOf" || word == "delay") {
        text += fmt::format(
            R"(<csymbol definitionURL="http://www.sbml.org/sbml/symbols/{0}">{0}</csymbol>)", word);
      } else if (!wraps) {
        text += word[0] == '@' ? mathml_leaf(word.substr(1)) : "<" + word + "/>";
      }
    }
  }
  return R"(<math xmlns="http://www.w3.org/1998/Math/MathML">)" + text + "</math>";
}

std::string sbml_parameter(const std::string& id, double value) {
  return fmt::format(R"(<parameter id="{}" value="{}" constant="false"/>)", id, value);
}

std::string sbml_compartment(const std::string& id, double size) {
  return fmt::format(R"(<compartment id="{}" size="{}" constant="false"/>)", id, size);
}

std::string sbml_species(const std::string& id, const std::string& attributes,
                         const std::string& compartment) {
  std::string all = attributes;
  for (const char* flag : {"hasOnlySubstanceUnits", "boundaryCondition", "constant"}) {
    if (all.find(flag) == std::string::npos) all += fmt::format(" {}='false'", flag);
  }
  return fmt::format(R"(<species id="{}" compartment="{}" {}/>)", id, compartment, all);
}

std::string sbml_reaction(const std::string& id, const std::string& from, const std::string& to,
                          const std::string& law, const std::string& locals) {
  const auto side = [](const char* list, const std::string& species) {
    if (species.empty()) return std::string();
    return fmt::format(
        R"(<listOf{0}><speciesReference id="n_{1}_{0}" species="{1}" stoichiometry="1" constant="true"/></listOf{0}>)",
        list, species);
  };
  return fmt::format(
      R"(<reaction id="{}" reversible="false">{}{}<kineticLaw>{}{}</kineticLaw></reaction>)", id,
      side("Reactants", from), side("Products", to), mathml(law),
      locals.empty() ? "" : "<listOfLocalParameters>" + locals + "</listOfLocalParameters>");
}

std::string sbml_rule(const std::string& element, const std::string& id,
                      const std::string& formula) {
  return fmt::format(R"(<{0} {1}="{2}">{3}</{0}>)", element,
                     element == "initialAssignment" ? "symbol" : "variable", id, mathml(formula));
}

std::string sbml_event(const std::string& trigger, const std::map<std::string, std::string>& sets,
                       bool initial_value, const std::string& more) {
  std::string assignments;
  for (const auto& [id, formula] : sets) assignments += sbml_rule("eventAssignment", id, formula);
  return fmt::format(
      R"(<event useValuesFromTriggerTime="true"><trigger initialValue="{}" persistent="true">{}</trigger>{})"
      "<listOfEventAssignments>{}</listOfEventAssignments></event>",
      initial_value, mathml(trigger), more, assignments);
}

PetabCase::PetabCase(int format) : version(format) {
  static int count = 0;
  folder = fmt::format("{}petab-{}-{}", testing::TempDir(), getpid(), ++count);
  std::filesystem::create_directories(folder);
  lists = {{"Compartments", sbml_compartment("cell", 1)},
           {"Species", sbml_species("A", "initialConcentration='2'") +
                           sbml_species("B", "initialConcentration='0'")},
           {"Parameters", sbml_parameter("k", 9) + sbml_parameter("u", 1)},
           {"Reactions", sbml_reaction("decay", "A", "B", "(times k u A)")}};
  tables["parameters"] =
      "parameterId|parameterScale|lowerBound|upperBound|nominalValue|estimate\nk|log10|0.01|100|0."
      "5|1\n";
  tables["conditions"] = version == 1 ? "conditionId\ne\n" : "conditionId|targetId|targetValue\n";
  tables["experiments"] = "experimentId|time|conditionId\ne|0\n";
  tables["mappings"] = "petabEntityId|modelEntityId\n";
  observe({"A"}, {1}, "e");
}

PetabCase::~PetabCase() { std::filesystem::remove_all(folder); }

void PetabCase::observe(const std::vector<std::string>& formulas, const Vector& times,
                        const std::string& experiment) {
  std::string &observables = tables["observables"], &measurements = tables["measurements"];
  observables = "observableId|observableFormula|noiseFormula\n";
  measurements = fmt::format(
      "observableId|time|measurement|{}\n",
      version == 1 ? "simulationConditionId|preequilibrationConditionId" : "experimentId");
  for (size_t k = 0; k < formulas.size(); ++k) {
    observables += fmt::format("y{}|{}|1\n", k, formulas[k]);
    for (const double time : times)
      measurements += fmt::format("y{}|{}|1|{}\n", k, time, experiment);
  }
}

Description PetabCase::description(const std::string& toml, bool estimates) const {
  constexpr std::string_view kShared =
      "condition_files: [conditions.tsv], observable_files: [observables.tsv], "
      "measurement_files: [measurements.tsv]";
  std::map<std::string, std::string> all = files;
  all.emplace("model.xml", model_text(lists));
  all.emplace(
      "problem.yaml",
      version == 1
          ? fmt::format("format_version: 1\nparameter_file: parameters.tsv\n"
                        "problems: [{{sbml_files: [model.xml], {}}}]\n",
                        kShared)
          : fmt::format("{{format_version: 2.0.0, parameter_files: [parameters.tsv], {},\n"
                        " model_files: {{m: {{language: sbml, location: model.xml}}}},\n"
                        " experiment_files: [experiments.tsv], mapping_files: [mappings.tsv]}}",
                        kShared));
  for (auto [name, text] : tables) {
    std::ranges::replace(text, '|', '\t');
    all.emplace(name + ".tsv", text);
  }
  for (const auto& [name, text] : all) std::ofstream(folder / name, std::ios::binary) << text;
  return parse_description(
      fmt::format("petab = {{ file = 'problem.yaml', estimate = {} }}\n{}", estimates, toml),
      "problem.toml", folder);
}

Vector petab_simulations(const Candidate& candidate) {
  const petab::Definition& definition = *candidate.model()->build->description.petab;
  Vector values(definition.measurements.size());
  Random random(0);
  for (const Observed& observed : candidate.observe(Matrix(0, 1), random)) {
    const std::string id = observed.name.substr(0, observed.name.find('.'));
    const Indices& rows = definition.observables[definition.observable_at.at(id)].measurements;
    for (size_t k = 0; k < rows.size(); ++k) values[rows[k]] = observed.centre(k, 0);
  }
  return values;
}

std::vector<Vector> PetabCase::simulations(const std::string& toml) const {
  std::vector<Vector> all;
  for (const CandidatePtr& candidate : load_problem(description(toml)).candidates)
    all.push_back(petab_simulations(*candidate));
  return all;
}

double PetabCase::log_likelihood() const {
  return load_problem(description())
      .candidates[0]
      ->target()
      ->evaluate(Matrix(0, 1))
      .log_likelihood[0];
}

std::string PetabCase::refusal(const std::string& toml) const {
  try {
    load_problem(description(toml, true));
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

}  // namespace retrodict::impl
