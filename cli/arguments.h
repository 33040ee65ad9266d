#pragma once

#include <optional>
#include <string>
#include <vector>

#include "retrodict/options.h"
#include "retrodict/synthetic.h"
#include "retrodict/value.h"

namespace retrodict::cli {

enum ExitStatus { kSuccess = 0, kFailure = 1, kBadInput = 2, kUnreliable = 3 };

/// What the command line asks for.
struct Arguments {
  /// The chosen subcommand's work, which returns the exit status.
  int (*action)(const Arguments&) = nullptr;
  std::string file;  ///< the problem, or for `init` the data
  Options options;
  std::optional<std::string> out, data;
  std::vector<std::string> settings;  ///< NAME=VALUE
  std::vector<std::string> methods;   ///< for `compare`
  std::optional<bool> json, verbose;
  Table data_keys;  ///< for `init`, with the next two
  std::optional<bool> header, totals, midnight;
  Scenario scenario;
  std::size_t count = 1;
  std::vector<std::string> routes;
  std::string shell;
};

/// Parses the command line and does what it asks.
int run_command_line(int argc, char** argv);

/// The command line's definition, from which the man page and completions are made.
struct OptionHelp {
  std::string name;   ///< "--seed"; for a positional argument, in capitals
  std::string value;  ///< "N"; empty for a flag and for a positional argument
  std::string text;
  std::vector<std::string> choices;

  bool positional() const { return !name.starts_with('-'); }
  bool takes_path() const {
    return positional() ? choices.empty() : value == "FILE" || value == "DIR";
  }
};

struct CommandHelp {
  std::string name, text, footer;
  std::vector<OptionHelp> options;
  std::vector<CommandHelp> commands;
};

CommandHelp describe_command_line();

}  // namespace retrodict::cli
