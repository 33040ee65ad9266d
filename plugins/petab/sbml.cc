// An SBML document of any level as an SbmlModel. What would change a simulation, and has no place
// in that, is refused.

#include <sbml/SBMLTypes.h>
#include <sbml/extension/SBasePlugin.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>

#include "core/limits.h"
#include "mathml.h"

namespace retrodict::impl::petab {
namespace {

/// libSBML recurses without a limit, both into elements and along the terms of a sum.
void refuse_unsafe_xml(const SourceLocation& file) {
  constexpr size_t kMostTerms = 5'000;
  const std::string_view text = file.source->text;
  struct Open {
    bool is_apply = false;
    size_t terms = 0;  ///< its own so far, and those of the sums around it
  };
  std::vector<Open> open(1);
  for (size_t at = text.find('<'); at < text.size(); at = text.find('<', at + 1)) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("<!DOCTYPE"))
      throw Refusal(file.after(at), "a DOCTYPE is not supported in an SBML file");
    if (rest.starts_with("<!") || rest.starts_with("<?")) {
      at = text.find(rest[1] == '?' ? "?>" : rest.starts_with("<!--") ? "-->" : "]]>", at);
      if (at == std::string_view::npos) return;
    } else if (rest.starts_with("</")) {
      if (open.size() > 1) open.pop_back();
    } else {
      const std::string_view tag = rest.substr(0, rest.find_first_of("<>", 1));
      if (open.back().is_apply) ++open.back().terms;
      if (open.size() > 2 * kMaxNesting || open.back().terms > kMostTerms)
        throw Refusal(file.after(at), "this is nested too deep, or has too many terms");
      if (!tag.ends_with('/'))
        open.push_back({tag.find("apply") != std::string_view::npos, open.back().terms});
    }
  }
}

class SbmlReader {
 public:
  explicit SbmlReader(const SourceLocation& file) : file_(file) {
    const std::string& text = file.source->text;
    for (size_t at = 0; (at = text.find('\n', at)) != std::string::npos;) lines_.push_back(++at);
  }

  SbmlModel read() {
    refuse_unsafe_xml(file_);
    const std::unique_ptr<SBMLDocument> document(readSBMLFromString(file_.source->text.c_str()));
    check(*document);
    const Model& model = *document->getModel();
    result_.name = model.isSetName() ? model.getName() : model.getId();
    for (unsigned k = 0; k < model.getNumFunctionDefinitions(); ++k)
      add_function(*model.getFunctionDefinition(k));
    for (unsigned k = 0; k < model.getNumCompartments(); ++k)
      add_compartment(*model.getCompartment(k));
    for (unsigned k = 0; k < model.getNumSpecies(); ++k) add_species(*model.getSpecies(k), model);
    for (unsigned k = 0; k < model.getNumParameters(); ++k)
      add_parameter(*model.getParameter(k), "");
    for (unsigned k = 0; k < model.getNumReactions(); ++k) add_reaction(*model.getReaction(k));
    for (unsigned k = 0; k < model.getNumInitialAssignments(); ++k) {
      const InitialAssignment& assignment = *model.getInitialAssignment(k);
      if (assignment.isSetMath())
        entity(assignment.getSymbol(), assignment).initial = formula_of(assignment);
    }
    for (unsigned k = 0; k < model.getNumRules(); ++k) add_rule(*model.getRule(k));
    for (unsigned k = 0; k < model.getNumEvents(); ++k) add_event(*model.getEvent(k));
    if (model.getNumConstraints() > 0) refuse(*model.getConstraint(0), "a constraint");
    return std::move(result_);
  }

 private:
  /// The first text of that line.
  SourceLocation line_at(unsigned line) const {
    const std::string& text = file_.source->text;
    const size_t start = lines_[std::clamp<size_t>(line, 1, lines_.size()) - 1];
    return file_.after(std::min(text.find_first_not_of(" \t", start), text.size()));
  }
  SourceLocation place_of(const SBase& element) const { return line_at(element.getLine()); }

  [[noreturn]] void refuse(const SBase& element, const std::string& what) const {
    throw Refusal(place_of(element), what + " is not supported in an SBML model");
  }

  template <class Element>
  Math formula_of(const Element& element, const Renames& renames = {}) const {
    return from_mathml(element.getMath(), place_of(element), renames);
  }

  /// Published models have faulty notes, and leave out attributes on which no simulation depends.
  static bool is_harmless(const SBMLError& error) {
    const auto is_missing = [&](const std::string& attribute) {
      return error.getMessage().find("attribute '" + attribute + "' is missing") !=
             std::string::npos;
    };
    const unsigned id = error.getErrorId();
    const bool is_of_notes = (id >= MissingAnnotationNamespace && id <= MultipleAnnotations) ||
                             (id >= NotesNotInXHTMLNamespace && id <= OnlyOneNotesElementAllowed);
    return !(error.isError() || error.isFatal()) || is_of_notes || id == RequiredPackagePresent ||
           is_missing("constant") || is_missing("fast") || is_missing("reversible");
  }

  /// Antimony declares comp in models that have no submodels, where it changes nothing.
  void refuse_packages(SBMLDocument& document) const {
    const XMLNamespaces* spaces = document.getNamespaces();
    const bool has_submodels = file_.source->text.find("listOfSubmodels") != std::string::npos;
    for (int k = 0; document.getLevel() >= 3 && spaces != nullptr && k < spaces->getLength(); ++k) {
      const std::string uri = spaces->getURI(k), prefix = spaces->getPrefix(k);
      if (prefix.empty() || uri.ends_with("/core") || !document.getPackageRequired(uri)) continue;
      if (has_submodels || uri.find("/comp/") == std::string::npos)
        refuse(document, "the package '" + prefix + "'");
    }
  }

  void check(SBMLDocument& document) const {
    refuse_packages(document);
    for (unsigned k = 0; k < document.getNumErrors(); ++k) {
      const SBMLError& error = *document.getError(k);
      if (is_harmless(error)) continue;
      std::string message = error.getMessage();
      while (message.ends_with('\n')) message.pop_back();
      // The last line is the one about this element, where there is such.
      const std::string last = message.substr(message.rfind('\n') + 1);
      message = last.starts_with("Reference:") ? error.getShortMessage() : last;
      message.erase(0, message.find_first_not_of(' '));
      throw Refusal(line_at(error.getLine()), "this is not valid SBML: " + message);
    }
    if (document.getModel() == nullptr) throw Refusal(file_, "the file holds no SBML model");
  }

  Entity& add(Entity::Kind kind, const std::string& id, const SBase& element) {
    positions_.emplace(id, result_.entities.size());
    return result_.entities.emplace_back(Entity{kind, id, element.getName(), place_of(element)});
  }

  Entity& entity(const std::string& id, const SBase& user) {
    const auto found = positions_.find(id);
    if (found == positions_.end()) throw Refusal(place_of(user), "the model has no '" + id + "'");
    return result_.entities[found->second];
  }

  void add_function(const ::FunctionDefinition& function) {
    if (function.getBody() == nullptr) return;
    FunctionDefinition own{
        function.getId(), {}, from_mathml(function.getBody(), place_of(function))};
    for (unsigned k = 0; k < function.getNumArguments(); ++k) {
      const ASTNode* argument = function.getArgument(k);
      const char* name = argument != nullptr ? argument->getName() : nullptr;
      own.arguments.emplace_back(name != nullptr ? name : "");
    }
    result_.functions.push_back(std::move(own));
  }

  void add_compartment(const Compartment& compartment) {
    Entity& own = add(Entity::Kind::compartment, compartment.getId(), compartment);
    if (compartment.isSetSize() || compartment.getLevel() == 1)
      own.initial = number_at(compartment.getSize(), own.place);
  }

  void add_species(const Species& species, const Model& model) {
    entity(species.getCompartment(), species);
    const Compartment* home = model.getCompartment(species.getCompartment());
    if (home == nullptr) throw Refusal(place_of(species), "a species must lie in a compartment");
    Entity& own = add(Entity::Kind::species, species.getId(), species);
    const bool is_amount =
        species.getHasOnlySubstanceUnits() || home->getSpatialDimensionsAsDouble() == 0;
    if (!is_amount) own.compartment = home->getId();
    const Math size = name_at(home->getId(), own.place);
    if (species.isSetInitialAmount()) {
      own.initial = number_at(species.getInitialAmount(), own.place);
      if (!is_amount) own.initial = operation_on("/", {*own.initial, size});
    } else if (species.isSetInitialConcentration()) {
      own.initial = number_at(species.getInitialConcentration(), own.place);
      if (is_amount) own.initial = operation_on("*", {*own.initial, size});
    }
    if (species.getBoundaryCondition() || species.getConstant()) return;
    conversions_[own.id] = species.isSetConversionFactor() ? species.getConversionFactor()
                                                           : model.getConversionFactor();
  }

  void add_parameter(const Parameter& parameter, const std::string& prefix) {
    Entity& own = add(Entity::Kind::parameter, prefix + parameter.getId(), parameter);
    if (parameter.isSetValue()) own.initial = number_at(parameter.getValue(), own.place);
  }

  /// One with an identifier is a variable, which rules and events may set.
  Math stoichiometry_of(const SpeciesReference& reference) {
    const SourceLocation place = place_of(reference);
    if (reference.isSetStoichiometryMath()) return formula_of(*reference.getStoichiometryMath());
    const double value = reference.getStoichiometry() / reference.getDenominator();
    if (!reference.isSetId() || reference.getLevel() < 3) {
      if (std::isnan(value)) throw Refusal(place, "this species has no stoichiometry");
      return number_at(value, place);
    }
    Entity& own = add(Entity::Kind::parameter, reference.getId(), reference);
    if (!std::isnan(value)) own.initial = number_at(value, place);
    return name_at(own.id, place);
  }

  void add_participant(const SpeciesReference& reference, const Reaction& reaction, bool is_made) {
    Math term = operation_on(
        "*", {stoichiometry_of(reference), name_at(reaction.getId(), place_of(reference))});
    Entity& species = entity(reference.getSpecies(), reference);
    const auto conversion = conversions_.find(species.id);
    if (conversion == conversions_.end()) return;
    if (!conversion->second.empty())
      term.operands.push_back(name_at(conversion->second, term.place));
    if (!is_made) term = operation_on("-", {std::move(term)});
    if (!species.flux) species.flux = operation_on("+", {number_at(0, species.place)});
    species.flux->operands.push_back(std::move(term));
  }

  void add_reaction(const Reaction& reaction) {
    const std::string& id = reaction.getId();
    if (reaction.isSetFast() && reaction.getFast())
      refuse(reaction, "the fast reaction '" + id + "'");
    const KineticLaw* law = reaction.getKineticLaw();
    if (law == nullptr || !law->isSetMath())
      throw Refusal(place_of(reaction), "the reaction '" + id + "' has no kinetic law");
    Renames renames;
    for (unsigned k = 0; k < law->getNumParameters(); ++k) {
      add_parameter(*law->getParameter(k), id + ".");
      renames[law->getParameter(k)->getId()] = result_.entities.back().id;
    }
    add(Entity::Kind::reaction, id, reaction).rule = formula_of(*law, renames);
    for (unsigned k = 0; k < reaction.getNumReactants(); ++k)
      add_participant(*reaction.getReactant(k), reaction, false);
    for (unsigned k = 0; k < reaction.getNumProducts(); ++k)
      add_participant(*reaction.getProduct(k), reaction, true);
  }

  void add_rule(const Rule& rule) {
    if (rule.isAlgebraic()) refuse(rule, "an algebraic rule");
    if (!rule.isSetMath()) return;
    Entity& target = entity(rule.getVariable(), rule);
    if (target.rule || target.rate || target.flux) {
      throw Refusal(place_of(rule),
                    "'" + target.id + "' is already set by another rule, or by reactions");
    }
    (rule.isRate() ? target.rate : target.rule) = formula_of(rule);
  }

  void add_event(const Event& event) {
    const Trigger* trigger = event.getTrigger();
    if (trigger == nullptr || !trigger->isSetMath()) return;
    if (event.isSetDelay() && event.getDelay()->isSetMath()) {
      const Math delay = formula_of(*event.getDelay());
      if (delay.kind != Math::Kind::number || delay.number != 0)
        refuse(*event.getDelay(), "an event's delay");
    }
    if (event.isSetPriority() && event.getModel()->getNumEvents() > 1)
      refuse(*event.getPriority(), "an event's priority");
    ModelEvent own{
        .id = event.isSetId() ? event.getId() : std::to_string(result_.events.size() + 1),
        .place = place_of(event),
        .trigger = formula_of(*trigger),
        .fires_at_start = event.getLevel() >= 3 && !trigger->getInitialValue(),
        .uses_trigger_values = event.getUseValuesFromTriggerTime()};
    for (unsigned k = 0; k < event.getNumEventAssignments(); ++k) {
      const EventAssignment& assignment = *event.getEventAssignment(k);
      if (assignment.isSetMath())
        own.assignments.emplace_back(assignment.getVariable(), formula_of(assignment));
    }
    result_.events.push_back(std::move(own));
  }

  const SourceLocation& file_;
  Indices lines_{0};
  SbmlModel result_;
  std::map<std::string, size_t> positions_;
  /// For each species that reactions change: its conversion factor, if it has one.
  std::map<std::string, std::string> conversions_;
};

}  // namespace
}  // namespace retrodict::impl::petab

bool retrodict_read_sbml(const retrodict::impl::SourceLocation& file,
                         retrodict::impl::petab::SbmlModel& model,
                         retrodict::impl::petab::Fault& fault) {
  static std::mutex mutex;  // libSBML has registries that all readers share
  const std::scoped_lock lock(mutex);
  try {
    model = retrodict::impl::petab::SbmlReader(file).read();
    return true;
  } catch (const retrodict::impl::petab::Refusal& refusal) {
    fault = {refusal.place, refusal.what()};
  } catch (const std::logic_error& error) {
    fault = {file, std::string("this is not valid SBML: ") + error.what()};
  }
  return false;
}
