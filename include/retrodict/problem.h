#pragma once

#include <filesystem>

#include "retrodict/simulator.h"
#include "retrodict/value.h"

namespace retrodict {

namespace impl {
struct Description;
}

/// Data, a model and the priors to choose between, with the tables and keys of a problem file.
/// It is checked when it is run. Each setter replaces any earlier entry of that name.
class Problem {
 public:
  Problem();
  /// Relative paths in it start from the working directory.
  explicit Problem(const Table& tables);
  static Problem from_file(const std::filesystem::path& file);
  static Problem from_toml(std::string text);

  Problem& data(const std::string& name, const Value& values);
  Problem& model(const std::string& name, const std::string& formula);
  Problem& simulator(Simulator function);
  Problem& likelihood(const std::string& observed, const std::string& distribution);
  /// A log-likelihood of one point, in place of a simulator. It is called from several threads.
  Problem& log_likelihood(std::vector<std::string> inputs,
                          std::function<double(std::span<const double>)> function);
  /// A prior that all candidates share.
  Problem& prior(const std::string& parameter, const Value& prior);
  Problem& candidate(const std::string& name, Table priors, double belief = 1);
  Problem& derived(const std::string& name, const std::string& formula);
  /// Any entry, by its tables and key: set({"run", "nuts", "chains"}, 8).
  Problem& set(const std::vector<std::string>& path, const Value& value);

  /// Replaces a constant or an inline datum that the problem has with a value written in TOML.
  Problem& replace(const std::string& name, const std::string& toml);
  /// Replaces the data file with one relative to the working directory.
  Problem& replace_data_file(const std::filesystem::path& file);

  /// Where the command saves results: `out` in [run], or else beside the problem file.
  std::filesystem::path results_folder() const;
  /// `json` in [run].
  bool prefers_json() const;

  /// The library's own view of it.
  const impl::Description& description() const { return *description_; }

 private:
  impl::Description& edit();

  std::shared_ptr<impl::Description> description_;  // shared by copies until one of them changes
  std::filesystem::path file_;
};

}  // namespace retrodict
