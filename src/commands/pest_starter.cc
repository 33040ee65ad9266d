#include "commands/pest_starter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "commands/toml_text.h"
#include "data/cell.h"
#include "data/names.h"
#include "forward/simulator/pest/model_folder.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

constexpr const char* kPestProblem =
    R"toml(# Made from {control}. Run this with `retrodict run {problem}`.
# `retrodict check {problem}` reads the templates and instruction files, and starts no model.
{unsupported}title = {title}

[data]
file = {observations}
totals = false
where = "weight > 0"

[simulator]
command = {command}
templates = {templates}
instructions = {instructions}
# Each run gets a copy of these, and a change to one sets the stored runs aside. Remove those that
# the model does not read.
files = {files}
inputs = {inputs}
outputs = {{ {outputs} }}

[simulator.observations]
simulated = "obsnme"
{forecasts}{parameters}
# This takes each weight for 1 / standard deviation. If the weights are only relative, write
# `noise / weight`, and give `noise` a prior in a table [prior].
[likelihood]
obsval = "normal(simulated, 1 / weight)"
{derived}{start}
# The priors to choose between. Bounds that only kept PEST's search in hand make poor priors:
# replace these with what you knew beforehand before you rely on a ranking.
{candidates})toml";

/// On one line where that is short, and else with an item on each.
std::string toml_list(const std::vector<std::string>& items) {
  constexpr size_t kLongestLine = 80;
  const std::string line = fmt::format("[{}]", fmt::join(items, ", "));
  return line.size() <= kLongestLine ? line : fmt::format("[\n  {},\n]", fmt::join(items, ",\n  "));
}

std::string toml_texts(std::vector<std::string> texts) {
  for (std::string& text : texts) text = toml_string(text);
  return toml_list(texts);
}

std::string toml_pairs(const std::vector<FilePair>& pairs) {
  std::vector<std::string> items;
  for (const FilePair& pair : pairs) {
    items.push_back(fmt::format("[{}, {}]", toml_string(pair.own), toml_string(pair.model)));
  }
  return toml_list(items);
}

/// Nothing where there are no entries.
std::string toml_table(std::string_view heading, const std::string& entries) {
  return entries.empty() ? "" : fmt::format("\n{}\n{}", heading, entries);
}

/// To 15 digits, which drops the rounding errors of a product.
std::string toml_number(double value) { return fmt::format("{:.15g}", value); }

std::string observations_csv(const pest::ControlFile& control) {
  const auto cell = [](const std::string& text) {
    std::string quoted = "\"";
    for (const char character : text) quoted.append(character == '"' ? 2 : 1, character);
    return text.find_first_of(",\"#") == std::string::npos ? text : quoted + '"';
  };
  std::string text = "obsnme,obsval,weight,obgnme\n";
  for (const pest::Measurement& each : control.observations) {
    text +=
        fmt::format("{},{},{},{}\n", cell(each.name), each.value, each.weight, cell(each.group));
  }
  return text;
}

std::string flat_prior(const pest::Parameter& parameter) {
  const bool is_log = parameter.transform == pest::Parameter::Transform::log;
  return fmt::format("{}uniform({}, {})", is_log ? "log_" : "", parameter.lower, parameter.upper);
}

std::string normal_prior(const pest::Parameter& parameter, const pest::Preference& belief) {
  const std::string bounds = fmt::format("lower={}, upper={}", parameter.lower, parameter.upper);
  if (parameter.transform != pest::Parameter::Transform::log) {
    return fmt::format("normal({:.10g}, {:.6g}, {})", belief.mean, belief.sd, bounds);
  }
  return fmt::format("lognormal(log({:.10g}), {:.6g}, {})", std::pow(10.0, belief.mean),
                     belief.sd * std::numbers::ln10, bounds);
}

/// Writes the tables that hold PEST's names, each under a name that formulas can spell.
class PestTables {
 public:
  explicit PestTables(const pest::ControlFile& control) : control_(control) {
    for (const pest::Parameter& parameter : control.parameters) {
      names_.push_back(parameter.is_adjustable() ? unused(parameter.name) : "");
    }
    for (const std::string& forecast : control.forecasts) {
      const std::string name = unused(forecast), output = unused("simulated_" + name);
      outputs += fmt::format(", {} = 1", toml_key(output));
      forecasts += fmt::format("{} = [{}]\n", toml_key(output), toml_string(forecast));
      derived += fmt::format("{} = {}\n", toml_key(name), toml_string(output));
    }
  }

  std::vector<std::string> inputs() const {
    std::vector<std::string> inputs = names_;
    std::erase(inputs, "");
    return inputs;
  }

  /// For each space that does not simply take the input of its own name.
  std::string parameters() const {
    std::string entries;
    for (size_t k = 0; k < names_.size(); ++k) {
      const std::string filling = filling_of(k);
      if (filling == toml_string(control_.parameters[k].name)) continue;
      entries += fmt::format("{} = {}\n", toml_key(control_.parameters[k].name), filling);
    }
    return entries;
  }

  /// A search cannot begin on a bound.
  std::string start() const {
    return for_each_input([](const pest::Parameter& each) {
      const bool is_inside = each.lower < each.initial && each.initial < each.upper;
      return is_inside ? toml_number(each.initial) : "";
    });
  }

  std::string candidates() const {
    std::string text =
        toml_table("# Any value between the bounds.\n[candidates.bounds]",
                   for_each_input([](const auto& each) { return toml_string(flat_prior(each)); })) +
        toml_table("# Near the initial values, as PEST++ assumes.\n[candidates.initial_values]",
                   for_each_input([](const auto& each) {
                     return toml_string(normal_prior(each, each.centred));
                   }));
    const auto is_informed = [](const pest::Parameter& each) { return each.informed.has_value(); };
    if (std::ranges::none_of(control_.parameters, is_informed)) return text;
    return text +
           toml_table(
               "# The equations, with their weights as given.\n[candidates.prior_information]",
               for_each_input([](const pest::Parameter& each) {
                 return toml_string(each.informed ? normal_prior(each, *each.informed)
                                                  : flat_prior(each));
               }));
  }

  std::string outputs, forecasts, derived;  ///< the entries for the forecasts

 private:
  std::string unused(const std::string& wanted) {
    std::string name = name_of_header(wanted);
    if (name.empty()) name = "x";
    while (!taken_.insert(name).second) name += '_';
    return name;
  }

  std::string filling_of(size_t position) const {
    const pest::Parameter& parameter = control_.parameters[position];
    double scale = parameter.scale;
    if (parameter.transform == pest::Parameter::Transform::fixed) {
      return toml_number(scale * parameter.initial + parameter.offset);
    }
    if (parameter.transform == pest::Parameter::Transform::tied) {
      position = parameter.parent;
      scale *= parameter.initial / control_.parameters[position].initial;
    }
    std::string more, input = toml_string(names_[position]);
    if (scale != 1) more += ", scale = " + toml_number(scale);
    if (parameter.offset != 0) more += ", offset = " + toml_number(parameter.offset);
    return more.empty() ? input : fmt::format("{{ input = {}{} }}", input, more);
  }

  /// An entry for each adjustable parameter for which `value` gives one.
  std::string for_each_input(
      const std::function<std::string(const pest::Parameter&)>& value) const {
    std::string entries;
    for (size_t k = 0; k < names_.size(); ++k) {
      const std::string text = names_[k].empty() ? "" : value(control_.parameters[k]);
      if (!text.empty()) entries += fmt::format("{} = {}\n", toml_key(names_[k]), text);
    }
    return entries;
  }

  const pest::ControlFile& control_;
  /// At first the data's columns, the names that the starter uses, and the reserved words.
  std::set<std::string> taken_ = {"obsnme", "obsval", "weight", "obgnme",     "simulated",
                                  "noise",  "and",    "or",     "not",        "pi",
                                  "inf",    "belief", "model",  "likelihood", "start"};
  std::vector<std::string> names_;  ///< of each parameter; empty unless it is adjustable
};

std::vector<std::string> unsupported_parts(const pest::ControlFile& control) {
  std::vector<std::string> parts = control.unsupported;
  for (const pest::Field& command : control.commands) {
    for (const pest::Field& word : pest::words_of(command)) {
      const std::string name = fold_case(word.text);
      if (!name.ends_with(".bat") && !name.ends_with(".exe")) continue;
      parts.push_back(fmt::format("the Windows program {}: see that `command` runs on this system",
                                  quote_cell(word.text)));
    }
  }
  return parts;
}

/// This problem's two files, and those of any that were made there before.
std::set<std::string> starters_in(const std::filesystem::path& problem) {
  std::set<std::string> names = {problem.filename(), pest_observations_file(problem.filename())};
  for (const std::filesystem::path& other :
       std::filesystem::directory_iterator(absolute(problem).parent_path())) {
    if (other.extension() != ".toml" || !exists(pest_observations_file(other))) continue;
    names.insert({other.filename(), pest_observations_file(other.filename())});
  }
  return names;
}

}  // namespace

std::filesystem::path pest_observations_file(std::filesystem::path problem) {
  return problem.replace_extension(".observations.csv");
}

PestStarter pest_starter(const std::filesystem::path& file, const std::filesystem::path& problem) {
  using fmt::arg;
  const std::filesystem::path folder = file.parent_path();
  std::set<std::string> not_the_models = starters_in(problem);
  const pest::ControlFile control(pest::read_file(file, file, {}), [&](const pest::Field& name) {
    not_the_models.insert(name.path());
    return pest::read_file(folder / name.path(), name.path(), name.place);
  });
  const PestTables tables(control);
  const std::vector<std::string> unsupported = unsupported_parts(control);
  std::string comments = unsupported.empty() ? "" : "# Not supported:\n";
  for (const std::string& part : unsupported) comments += "#   " + printable_line(part) + "\n";
  const size_t weighted =
      std::ranges::count_if(control.observations, [](const auto& each) { return each.weight > 0; });

  return {fmt::format(
              kPestProblem, arg("control", printable_line(file.filename().string())),
              arg("problem", printable_line(problem.filename().string())),
              arg("unsupported", comments), arg("title", toml_string(file.stem().string())),
              arg("observations", toml_string(pest_observations_file(problem.filename()).string())),
              arg("command", toml_texts(pest::command_words(control, folder))),
              arg("templates", toml_pairs(control.templates)),
              arg("instructions", toml_pairs(control.instructions)),
              arg("files", toml_texts(pest::files_to_copy(control, file, not_the_models))),
              arg("inputs", toml_texts(tables.inputs())),
              arg("outputs", fmt::format("simulated = {}{}", weighted, tables.outputs)),
              arg("forecasts", tables.forecasts),
              arg("parameters", toml_table("# Spaces that are fixed, tied, scaled or renamed.\n"
                                           "[simulator.parameters]",
                                           tables.parameters())),
              arg("derived", toml_table("[derived]", tables.derived)),
              arg("start", toml_table("[start]", tables.start())),
              arg("candidates", tables.candidates())),
          observations_csv(control), unsupported};
}

}  // namespace retrodict::impl
