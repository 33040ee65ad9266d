#pragma once

// What the plug-in that holds libSBML and yaml-cpp hands back (plugins/petab). It links none of the
// library, so these are plain data, and it returns a fault where the library would throw.

#include <optional>

#include "core/config_node.h"

namespace retrodict::impl::petab {

/// A formula of a model or of a table.
struct Math {
  enum class Kind {
    number,
    name,
    time,
    operation,  ///< a built-in operator or function, by PEtab's name for it
    function    ///< one that the model defines
  };
  Kind kind = Kind::number;
  SourceLocation place;
  double number = 0;
  std::string word;
  std::vector<Math> operands;
};

/// Anything in a model that has a value. A reaction's is its rate, and a local parameter is called
/// "reaction.parameter".
struct Entity {
  enum class Kind { parameter, compartment, species, reaction };
  Kind kind = Kind::parameter;
  std::string id, name;
  SourceLocation place;
  std::optional<Math> initial;
  std::optional<Math> rule;  ///< an assignment rule or a kinetic law
  std::optional<Math> rate;  ///< a rate rule
  std::optional<Math> flux;  ///< the amount of a species that reactions make in unit time
  std::string compartment;   ///< only for a species whose name stands for a concentration
};

struct FunctionDefinition {
  std::string id;
  std::vector<std::string> arguments;
  Math body;
};

struct ModelEvent {
  std::string id;
  SourceLocation place;
  Math trigger;
  bool fires_at_start = false;  ///< if its trigger holds there
  bool uses_trigger_values = true;
  std::vector<std::pair<std::string, Math>> assignments;
};

struct SbmlModel {
  std::string name;
  std::vector<Entity> entities;
  std::vector<FunctionDefinition> functions;
  std::vector<ModelEvent> events;
};

struct Fault {
  SourceLocation place;
  std::string message;
};

}  // namespace retrodict::impl::petab

extern "C" {
/// Each reads the text of `file`, and gives false once it has filled in `fault`.
bool retrodict_read_sbml(const retrodict::impl::SourceLocation& file,
                         retrodict::impl::petab::SbmlModel& model,
                         retrodict::impl::petab::Fault& fault);
/// Every scalar is text, and a null is an empty list.
bool retrodict_read_yaml(const retrodict::impl::SourceLocation& file,
                         retrodict::impl::ConfigNode& root, retrodict::impl::petab::Fault& fault);
}
