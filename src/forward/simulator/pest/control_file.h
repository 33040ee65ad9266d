#pragma once

// What a PEST control file says of a model and its data. Names are in lower case.

#include "forward/simulator/model_files.h"
#include "forward/simulator/pest/control_sections.h"

namespace retrodict::impl::pest {

/// A normal belief about a parameter, or about its log10 where it is log-transformed.
struct Preference {
  double mean = 0, sd = 0;
};

struct Parameter {
  enum class Transform { none, log, fixed, tied };
  std::string name;
  Transform transform = Transform::none;
  double initial = 0, lower = 0, upper = 0;
  double scale = 1, offset = 0;  ///< the model is given scale × value + offset
  size_t parent = 0;             ///< of a tied one, by position
  /// About the initial value. As in PEST++, the bounds span `par_sigma_range` standard deviations.
  Preference centred;
  std::optional<Preference> informed;  ///< by the prior information on it alone

  bool is_adjustable() const { return transform <= Transform::log; }
};

struct Measurement {
  std::string name, group;
  double value = 0;
  double weight = 0;  ///< 1 / standard deviation; 0 for one that does not count
};

struct ControlFile {
  ControlFile(const SourceLocation& file, const OpenFile& open);

  std::vector<Parameter> parameters;
  std::vector<Measurement> observations;
  std::vector<std::string> forecasts;  ///< names of observations
  std::vector<Field> commands;         ///< to be run in turn
  std::vector<FilePair> templates, instructions;
  /// What would change PEST's answer but was left out, each as a phrase.
  std::vector<std::string> unsupported;
};

}  // namespace retrodict::impl::pest
