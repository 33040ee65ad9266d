#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "support/problems.h"

namespace retrodict::impl {

/// MathML from prefix notation, as in "(times k (minus A 1))". `time` is SBML's symbol, and @f
/// calls the model's function f.
std::string mathml(const std::string& prefix);

// Elements of SBML level 3.
std::string sbml_parameter(const std::string& id, double value);
std::string sbml_compartment(const std::string& id, double size);
std::string sbml_species(const std::string& id, const std::string& attributes,
                         const std::string& compartment = "cell");
std::string sbml_reaction(const std::string& id, const std::string& from, const std::string& to,
                          const std::string& law, const std::string& locals = "");
std::string sbml_rule(const std::string& element, const std::string& id,
                      const std::string& formula);
std::string sbml_event(const std::string& trigger, const std::map<std::string, std::string>& sets,
                       bool initial_value = true, const std::string& more = "");

/// A PEtab problem in a folder of its own. It starts as A → B at the rate k A, from A = 2. In the
/// tables, | stands for a tab.
class PetabCase {
 public:
  explicit PetabCase(int format);
  PetabCase(const PetabCase&) = delete;
  PetabCase& operator=(const PetabCase&) = delete;
  ~PetabCase();

  /// Writes the files, and gives the problem file whose other lines are `toml`.
  Description description(const std::string& toml = "", bool estimates = false) const;
  /// The simulation of each row of the measurement table, for each candidate.
  std::vector<Vector> simulations(const std::string& toml = "") const;
  double log_likelihood() const;
  std::string refusal(const std::string& toml = "") const;
  /// Measures these formulas at these times of one experiment, one formula after another.
  void observe(const std::vector<std::string>& formulas, const Vector& times,
               const std::string& experiment);

  int version;
  std::filesystem::path folder;
  std::map<std::string, std::string> lists;   ///< of the model, as "Species" for listOfSpecies
  std::map<std::string, std::string> tables;  ///< as "conditions"
  std::map<std::string, std::string> files;   ///< whole, in place of any that would be written
};

/// For a candidate with no random parameters.
Vector petab_simulations(const Candidate& candidate);

}  // namespace retrodict::impl
