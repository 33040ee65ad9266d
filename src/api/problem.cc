#include "retrodict/problem.h"

#include "api/function_model.h"
#include "api/value_content.h"

namespace retrodict {
namespace {

using impl::ConfigNode;

/// Names each entry by its path, such as "prior.sigma", where messages would name a file.
void set_places(ConfigNode& entry, const std::string& path) {
  entry.place = impl::SourceLocation::in_text(path, entry.string);
  entry.key_place = entry.string.empty() ? entry.place : impl::SourceLocation::in_text(path, "");
  for (ConfigNode& child : entry.children) {
    set_places(child, entry.kind == ConfigNode::Kind::table ? path + "." + child.key : path);
  }
}

ConfigNode& table_within(ConfigNode& parent, const std::string& key, const std::string& path) {
  parent.section(key);  // refuses an entry that is not a table
  for (ConfigNode& child : parent.children) {
    if (child.key == key) return child;
  }
  ConfigNode& added = parent.set(key, {});
  set_places(added, path);
  return added;
}

}  // namespace

Problem::Problem() : description_(std::make_shared<impl::Description>()) {}

Problem::Problem(const Table& tables) : Problem() {
  for (const auto& [name, table] : tables) set({name}, table);
}

Problem Problem::from_file(const std::filesystem::path& file) {
  Problem problem;
  *problem.description_ = impl::read_description(file);
  problem.file_ = file;
  return problem;
}

Problem Problem::from_toml(std::string text) {
  Problem problem;
  *problem.description_ = impl::parse_description(std::move(text), "problem", {});
  return problem;
}

impl::Description& Problem::edit() {
  if (description_.use_count() > 1)
    description_ = std::make_shared<impl::Description>(*description_);
  return *description_;
}

Problem& Problem::set(const std::vector<std::string>& path, const Value& value) {
  if (path.empty()) throw InputError("an entry needs a key");
  impl::Description& description = edit();
  ConfigNode* table = &description.root;
  std::string dotted;
  for (size_t i = 0; i + 1 < path.size(); ++i) {
    table = &table_within(*table, path[i], dotted + path[i]);
    dotted += path[i] + ".";
  }
  set_places(table->set(path.back(), value.content_->entry), dotted + path.back());
  description.distributions.merge(std::map(value.content_->distributions));
  return *this;
}

Problem& Problem::data(const std::string& name, const Value& values) {
  return set({"data", name}, values);
}

Problem& Problem::model(const std::string& name, const std::string& formula) {
  return set({"model", name}, formula);
}

Problem& Problem::likelihood(const std::string& observed, const std::string& distribution) {
  return set({"likelihood", observed}, distribution);
}

Problem& Problem::prior(const std::string& parameter, const Value& prior) {
  return set({"prior", parameter}, prior);
}

Problem& Problem::derived(const std::string& name, const std::string& formula) {
  return set({"derived", name}, formula);
}

Problem& Problem::candidate(const std::string& name, Table priors, double belief) {
  priors.emplace(priors.begin(), "belief", belief);
  return set({"candidates", name}, priors);
}

Problem& Problem::simulator(Simulator function) {
  if (bool(function.function) == bool(function.batch)) {
    throw InputError("a Simulator needs either a function or a batch function, and not both");
  }
  if (function.batch && function.jacobian) {
    throw InputError(
        "a Simulator's batch function gives its own Jacobians: set batch_has_jacobians");
  }
  if (!(function.precision >= 1e-16 && function.precision <= 0.1)) {
    throw InputError("a Simulator's precision must be from 1e-16 to 0.1");
  }
  Table outputs;
  for (const Port& port : function.outputs) outputs.emplace_back(port.name, port.size);
  const std::vector<Value> inputs(function.inputs.begin(), function.inputs.end());
  set({"simulator"}, Table{{"inputs", Value(inputs)}, {"outputs", Value(outputs)}});
  edit().model_is_stored = !function.identity.empty();
  edit().model_is_costly = function.costly || !function.identity.empty();
  edit().make_model = [function = std::move(function)](const impl::SimulatorSetup& setup) {
    return impl::make_function_model(function, setup);
  };
  return *this;
}

Problem& Problem::log_likelihood(std::vector<std::string> inputs,
                                 std::function<double(std::span<const double>)> function) {
  if (!function) throw InputError("the log-likelihood function is empty");
  simulator({.inputs = std::move(inputs),
             .outputs = {{"log_likelihood"}},
             .function = [function = std::move(function)](auto point, auto result) {
               result[0] = function(point);
             }});
  return likelihood("log_density", "log_likelihood");
}

Problem& Problem::replace(const std::string& name, const std::string& toml) {
  impl::set_value(edit(), name, toml);
  return *this;
}

Problem& Problem::replace_data_file(const std::filesystem::path& file) {
  impl::set_data_file(edit(), file);
  return *this;
}

std::filesystem::path Problem::results_folder() const {
  if (const ConfigNode* out = description_->root.section("run").find("out")) {
    return description_->folder / out->text();
  }
  return std::filesystem::path(file_.empty() ? "problem" : file_).replace_extension(".results");
}

bool Problem::prefers_json() const {
  return description_->root.section("run").flag_or("json", false);
}

}  // namespace retrodict
