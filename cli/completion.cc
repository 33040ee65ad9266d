#include <fmt/format.h>

#include "actions.h"
#include "retrodict/error.h"
#include "terminal.h"

namespace retrodict::cli {
namespace {

/// What bash offers for a value. Where it offers nothing, `-o default` falls back on file names.
std::string bash_values(const OptionHelp& option) {
  if (option.takes_path()) return "return";
  return fmt::format("words='{}'; compopt +o default 2>/dev/null", fmt::join(option.choices, " "));
}

std::string bash_case(const CommandHelp& command) {
  std::string values, positional = "return";
  std::vector<std::string> names;
  for (const OptionHelp& option : command.options) {
    if (option.positional()) {
      positional = bash_values(option);
    } else {
      names.push_back(option.name);
    }
    if (!option.value.empty())
      values += fmt::format("        {}:*) {} ;;\n", option.name, bash_values(option));
  }
  return fmt::format(
      "    {})\n      case $3:$2 in\n{}        *:-*) words='{}' ;;\n        *) {} ;;\n      esac "
      ";;\n",
      command.name, values, fmt::join(names, " "), positional);
}

std::string bash_script(const CommandHelp& program) {
  std::string cases, first_words;
  for (const CommandHelp& command : program.commands) {
    cases += bash_case(command);
    first_words += command.name + " ";
  }
  for (const OptionHelp& option : program.options) first_words += option.name + " ";
  return fmt::format(R"(_retrodict() {{
  local words command=
  ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}}
  case $command in
{}    *) words='{}' ;;
  esac
  COMPREPLY=($(compgen -W "$words" -- "$2"))
}}
complete -o default -F _retrodict retrodict
)",
                     cases, first_words);
}

/// Help text that is safe in single quotes and in zsh's option specifications.
std::string plain_help(std::string text) {
  std::erase_if(
      text, [](char c) { return std::string_view("'[]:\\").find(c) != std::string_view::npos; });
  return text;
}

std::string zsh_specification(const OptionHelp& option) {
  const std::string values = option.takes_path() ? "_files"
                             : option.choices.empty()
                                 ? " "
                                 : fmt::format("({})", fmt::join(option.choices, " "));
  if (option.positional()) return fmt::format("':{}:{}'", option.name, values);
  return fmt::format("'*{}[{}]{}'", option.name, plain_help(option.text),
                     option.value.empty() ? "" : fmt::format(":{}:{}", option.value, values));
}

std::string zsh_script(const CommandHelp& program) {
  std::string names, cases;
  for (const CommandHelp& command : program.commands) {
    names += fmt::format("\n    '{}:{}'", command.name, plain_help(command.text));
    cases += fmt::format("    {}) _arguments", command.name);
    for (const OptionHelp& option : command.options)
      cases += " \\\n      " + zsh_specification(option);
    cases += " ;;\n";
  }
  return fmt::format(R"(#compdef retrodict
_retrodict() {{
  local -a subcommands=({})
  ((CURRENT == 2)) && {{ _describe subcommand subcommands; return; }}
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _retrodict ]]; then _retrodict "$@"; else compdef _retrodict retrodict; fi
)",
                     names, cases);
}

std::string fish_script(const CommandHelp& program) {
  std::string script;
  for (const CommandHelp& command : program.commands) {
    script += fmt::format("complete -c retrodict -n __fish_use_subcommand -f -a {} -d '{}'\n",
                          command.name, plain_help(command.text));
    for (const OptionHelp& option : command.options) {
      script +=
          fmt::format("complete -c retrodict -n '__fish_seen_subcommand_from {}'", command.name);
      if (!option.positional()) script += " -l " + option.name.substr(2);
      if (!option.value.empty()) script += " -r";
      script += fmt::format(" {} -a '{}' -d '{}'\n", option.takes_path() ? "-F" : "-f",
                            fmt::join(option.choices, " "), plain_help(option.text));
    }
  }
  return script;
}

}  // namespace

int completion_action(const Arguments& arguments) {
  const CommandHelp program = describe_command_line();
  if (arguments.shell == "bash") {
    print(bash_script(program));
  } else if (arguments.shell == "zsh") {
    print(zsh_script(program));
  } else if (arguments.shell == "fish") {
    print(fish_script(program));
  } else {
    throw InputError(fmt::format("the shell must be bash, zsh or fish, not '{}'", arguments.shell));
  }
  return kSuccess;
}

}  // namespace retrodict::cli
