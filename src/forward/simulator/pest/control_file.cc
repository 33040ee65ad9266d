#include "forward/simulator/pest/control_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "data/cell.h"
#include "forward/simulator/pest/prior_information.h"

namespace retrodict::impl::pest {
namespace {

using Transform = Parameter::Transform;
using Positions = std::map<std::string, size_t>;

/// PEST++'s default: the bounds are the ends of a 95% interval.
constexpr double kSigmaRange = 4;

/// Sections that are read, and those that only steer PEST's own search.
constexpr std::string_view kUnderstoodSections[] = {"control data",
                                                    "parameter data",
                                                    "observation groups",
                                                    "observation data",
                                                    "model command line",
                                                    "model input",
                                                    "model output",
                                                    "prior information",
                                                    "parameter groups",
                                                    "singular value decomposition",
                                                    "lsqr",
                                                    "automatic user intervention",
                                                    "sensitivity reuse"};

/// PEST++'s options that change the problem or the model's files. The rest steer its methods.
constexpr std::string_view kUnsupportedOptions[] = {"parcov",
                                                    "parcov_filename",
                                                    "parameter_covariance",
                                                    "obscov",
                                                    "obscov_filename",
                                                    "observation_covariance",
                                                    "tie_by_group",
                                                    "ies_par_en",
                                                    "ies_parameter_ensemble",
                                                    "ies_obs_en",
                                                    "ies_observation_ensemble",
                                                    "ies_phi_factor_file",
                                                    "additional_ins_delimiters",
                                                    "tpl_force_decimal",
                                                    "fill_tpl_zeros",
                                                    "opt_dec_var_groups"};

/// How the names of groups start whose members are penalties or inequalities, not measurements.
constexpr std::string_view kConstraintPrefixes[] = {"regul", "l_", "less_", "g_", "greater_"};

std::string new_name(const Field& field, Positions& positions) {
  std::string name = fold_case(field.text);
  if (!positions.emplace(name, positions.size()).second) {
    field.place.fail(fmt::format("{} is listed twice", quote_cell(name)));
  }
  return name;
}

size_t position_of(const Field& name, const Positions& positions, std::string_view kind) {
  const auto found = positions.find(fold_case(name.text));
  if (found == positions.end()) {
    name.place.fail(fmt::format("there is no {} {}", kind, quote_cell(name.text)));
  }
  return found->second;
}

double positive_number(const Field& field) {
  if (field.number() <= 0) field.place.fail("this must be above 0");
  return field.number();
}

void read_bounds(const Record& record, double sigma_range, Parameter& parameter) {
  const bool is_log = parameter.transform == Transform::log;
  const Field& lower = record.at("parlbnd");
  parameter.lower = lower.number();
  parameter.upper = record.at("parubnd").number();
  if (is_log && parameter.lower <= 0) {
    lower.place.fail("a log-transformed parameter needs a lower bound above 0");
  }
  if (parameter.lower >= parameter.upper) lower.place.fail("this must be below the upper bound");
  if (parameter.initial < parameter.lower || parameter.initial > parameter.upper) {
    record.at("parval1").place.fail("the initial value lies outside the bounds");
  }
  const auto scaled = [&](double value) { return is_log ? std::log10(value) : value; };
  const Field* sd = record.find("standard_deviation");
  parameter.centred = {scaled(parameter.initial),
                       sd ? positive_number(*sd)
                          : (scaled(parameter.upper) - scaled(parameter.lower)) / sigma_range};
}

Transform transform_of(const Field& field) {
  constexpr std::string_view kNames[] = {"none", "log", "fixed", "tied"};
  const auto* found = std::ranges::find(kNames, fold_case(field.text));
  if (found == std::end(kNames)) {
    field.place.fail(
        fmt::format("{} is not one of none, log, fixed and tied", quote_cell(field.text)));
  }
  return static_cast<Transform>(found - kNames);
}

class ControlReader {
 public:
  ControlReader(const SourceLocation& file, const OpenFile& open, ControlFile& control)
      : file_(file), sections_(file, open), control_(control) {}

  void read() {
    read_parameters();
    read_observations();
    read_forecasts();
    read_preferences();
    read_commands();
    control_.templates = read_pairs("model input");
    control_.instructions = read_pairs("model output");
    name_the_rest();
  }

 private:
  const Field* option(const std::string& name) const {
    const auto found = sections_.options().find(name);
    return found == sections_.options().end() ? nullptr : &found->second;
  }

  std::vector<Record> required(const std::string& title,
                               const std::vector<std::string>& variables) const {
    std::vector<Record> records = sections_.records(title, variables);
    if (records.empty()) file_.fail(fmt::format("the section '* {}' is missing or empty", title));
    return records;
  }

  void read_parameters() {
    const Field* range = option("par_sigma_range");
    const std::vector<Field> ranges = range ? words_of(*range) : std::vector<Field>();
    const double sigma_range = ranges.empty() ? kSigmaRange : positive_number(ranges[0]);
    std::vector<SourceLocation> places;
    std::map<std::string, Field> parents;
    for (const Record& record :
         required("parameter data", {"parnme", "partrans", "parchglim", "parval1", "parlbnd",
                                     "parubnd", "pargp", "scale", "offset", "dercom"})) {
      const Field &name = record.at("parnme"), &second = record.at("partrans");
      if (name.text.find('=') != std::string::npos || second.text.starts_with('=')) {
        record.place.fail(
            "PEST_HP's secondary parameters are not supported; remove this line, and "
            "write the formula in the problem file's [model]");
      }
      if (record.fields.size() == 2) {  // a tied parameter and its parent
        position_of(name, parameter_positions_, "parameter");
        parents[fold_case(name.text)] = second;
        continue;
      }
      Parameter parameter{new_name(name, parameter_positions_), transform_of(second),
                          record.at("parval1").number()};
      if (parameter.is_adjustable()) read_bounds(record, sigma_range, parameter);
      if (const Field* scale = record.find("scale")) parameter.scale = scale->number();
      if (const Field* offset = record.find("offset")) parameter.offset = offset->number();
      if (const Field* parent = record.find("partied")) parents[parameter.name] = *parent;
      if (const Field* command = record.find("dercom")) has_dercom_ |= command->number() > 1;
      control_.parameters.push_back(std::move(parameter));
      places.push_back(record.place);
    }
    for (size_t k = 0; k < places.size(); ++k) tie(control_.parameters[k], parents, places[k]);
    if (std::ranges::none_of(control_.parameters, &Parameter::is_adjustable)) {
      file_.fail("every parameter is fixed, so there is nothing to estimate");
    }
  }

  void tie(Parameter& parameter, const std::map<std::string, Field>& parents,
           const SourceLocation& place) const {
    if (parameter.transform != Transform::tied) return;
    const auto named = parents.find(parameter.name);
    if (named == parents.end()) place.fail("this parameter is tied, but no parent is named for it");
    parameter.parent = position_of(named->second, parameter_positions_, "parameter");
    const Parameter& parent = control_.parameters[parameter.parent];
    if (!parent.is_adjustable() || parent.initial == 0) {
      named->second.place.fail(
          "a parent must be adjustable, and have an initial value other than 0");
    }
  }

  void read_observations() {
    std::set<std::string> constraints;
    for (const Record& record :
         required("observation data", {"obsnme", "obsval", "weight", "obgnme"})) {
      Measurement read{new_name(record.at("obsnme"), observation_positions_),
                       fold_case(record.at("obgnme").text), record.at("obsval").number(),
                       record.at("weight").number()};
      if (read.weight < 0) record.at("weight").place.fail("a weight cannot be negative");
      const auto starts_group = [&](std::string_view start) {
        return read.group.starts_with(start);
      };
      const bool is_constraint = std::ranges::any_of(kConstraintPrefixes, starts_group) ||
                                 record.find("less_than") || record.find("greater_than");
      if (read.weight > 0 && is_constraint) {
        constraints.insert(read.group);
        read.weight = 0;
      }
      const Field* sd = record.find("standard_deviation");
      if (read.weight > 0 && sd) read.weight = 1 / positive_number(*sd);
      control_.observations.push_back(std::move(read));
    }
    for (const std::string& group : constraints) {
      control_.unsupported.push_back(
          fmt::format("the penalties or inequalities in the group {}: their weights are now 0",
                      quote_cell(group)));
    }
    if (std::ranges::max(control_.observations, {}, &Measurement::weight).weight == 0) {
      file_.fail("no measurement has a weight above 0, so there is nothing to fit");
    }
  }

  void read_forecasts() {
    const Field* names = option("forecasts") ? option("forecasts") : option("predictions");
    if (!names) return;
    std::set<size_t> seen;
    for (const Field& name : words_of(*names, ", \t")) {
      const size_t position = position_of(name, observation_positions_, "observation");
      if (seen.insert(position).second) control_.forecasts.push_back(fold_case(name.text));
    }
  }

  void read_preferences() {
    std::vector<std::string> joint;
    for (const PriorEquation& equation : read_prior_information(sections_)) {
      if (equation.weight == 0) continue;
      if (equation.terms.size() > 1) {
        joint.push_back(equation.label);
        continue;
      }
      const auto& [factor, name, is_log] = equation.terms[0];
      Parameter& parameter =
          control_.parameters[position_of(name, parameter_positions_, "parameter")];
      if (!parameter.is_adjustable() || factor == 0) continue;
      if (is_log != (parameter.transform == Transform::log)) {
        name.place.fail("write log(name) for a log-transformed parameter, and for no other");
      }
      // Several equations multiply, so their precisions add.
      const Preference before = parameter.informed.value_or(Preference{0, kInfinity});
      const double known = std::pow(before.sd, -2), added = std::pow(equation.weight * factor, 2);
      parameter.informed = {
          (known * before.mean + added * equation.value / factor) / (known + added),
          1 / std::sqrt(known + added)};
    }
    if (joint.empty()) return;
    control_.unsupported.push_back(
        fmt::format("prior information that joins several parameters: {}{}", quote_cell(joint[0]),
                    joint.size() > 1 ? fmt::format(" and {} more", joint.size() - 1) : ""));
  }

  void read_commands() {
    control_.commands = sections_.lines("model command line");
    if (control_.commands.empty())
      file_.fail("the section '* model command line' is missing or empty");
    if (!has_dercom_ || control_.commands.size() == 1) return;
    control_.commands.resize(1);
    control_.unsupported.emplace_back("commands for derivatives (DERCOM): only the first is run");
  }

  std::vector<FilePair> read_pairs(const std::string& title) const {
    std::vector<FilePair> pairs;
    for (const Record& record : required(title, {"pest_file", "model_file"})) {
      const Field& model = record.at("model_file");
      if (!stays_inside(model.path()) || model.text.find(":\\") == 1) {
        model.place.fail(
            "each run gets a copy of the control file's folder, so the model's files must be "
            "inside it, and be named from there");
      }
      pairs.push_back({record.at("pest_file").path(), model.path(), record.place});
    }
    return pairs;
  }

  void name_the_rest() {
    for (const Record& group :
         sections_.records("observation groups", {"obgnme", "covfle", "last"})) {
      // A number there is a target for regularisation, and the file comes after it.
      const Field* file = group.find("last") ? group.find("last") : group.find("covfle");
      if (!file || number_of(file->text)) continue;
      control_.unsupported.push_back(
          fmt::format("the covariance matrix {}: the weights of the group {} stand in for it",
                      quote_cell(file->text), quote_cell(group.at("obgnme").text)));
    }
    for (const std::string& title : sections_.titles()) {
      if (std::ranges::count(kUnderstoodSections, title) > 0) continue;
      control_.unsupported.push_back("the section " + quote_cell("* " + title));
    }
    for (const auto& [name, value] : sections_.options()) {
      if (std::ranges::count(kUnsupportedOptions, name) == 0) continue;
      control_.unsupported.push_back("the option " + quote_cell(name));
    }
  }

  const SourceLocation& file_;
  ControlSections sections_;
  ControlFile& control_;
  Positions parameter_positions_, observation_positions_;
  bool has_dercom_ = false;
};

}  // namespace

ControlFile::ControlFile(const SourceLocation& file, const OpenFile& open) {
  ControlReader(file, open, *this).read();
}

}  // namespace retrodict::impl::pest
