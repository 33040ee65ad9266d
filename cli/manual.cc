#include <fmt/format.h>

#include <algorithm>

#include "actions.h"
#include "retrodict/retrodict.h"
#include "terminal.h"

namespace retrodict::cli {
namespace {

std::string roff(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += c == '-' ? "\\-" : c == '\\' ? "\\e" : c == '\'' ? "\\(aq" : std::string(1, c);
  return escaped;
}

/// A help footer is made of paragraphs, and of headings with indented lines below them.
std::string footer_roff(std::string_view footer, bool as_sections) {
  std::string page;
  while (!footer.empty()) {
    const std::string_view block = footer.substr(0, footer.find("\n\n"));
    footer.remove_prefix(std::min(block.size() + 2, footer.size()));
    if (block.find(":\n ") == std::string_view::npos) {
      page += fmt::format(".PP\n{}\n", roff(block));
      continue;
    }
    std::string heading(block.substr(0, block.find(":\n")));
    const std::string lines = roff(block.substr(heading.size() + 2));
    if (as_sections) std::ranges::transform(heading, heading.begin(), ::toupper);
    page += fmt::format("{}{}\n.EX\n{}\n.EE\n", as_sections ? ".SH " : ".PP\n", heading, lines);
  }
  return page;
}

std::string options_roff(const CommandHelp& command) {
  std::string page;
  for (const OptionHelp& option : command.options) {
    if (option.name == "--help" && command.commands.empty()) continue;
    page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}{}{}.\n", roff(option.name), option.value,
                        roff(option.text), option.choices.empty() ? "" : ": ",
                        roff(fmt::format("{}", fmt::join(option.choices, ", "))));
  }
  return page;
}

}  // namespace

int manual_action(const Arguments& /*arguments*/) {
  const CommandHelp program = describe_command_line();
  std::string synopsis, commands;
  for (const CommandHelp& command : program.commands) {
    synopsis += fmt::format(".B retrodict {}\n", command.name);
    for (const OptionHelp& option : command.options) {
      if (option.positional()) synopsis += fmt::format(".I {}\n", option.name);
    }
    synopsis += "[options]\n.br\n";
    commands += fmt::format(".SS {}\n{}.\n{}{}", command.name, roff(command.text),
                            options_roff(command), footer_roff(command.footer, false));
  }
  print(fmt::format(
      ".TH RETRODICT 1 \"\" \"retrodict {}\" \"User commands\"\n"
      ".SH NAME\nretrodict \\- {}\n.SH SYNOPSIS\n{}.SH OPTIONS\n{}"
      ".SH COMMANDS\nDefaults are in brackets.\n{}{}"
      ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nIf set and not empty, nothing is printed in colour.\n",
      version(), program.text, synopsis, options_roff(program), commands,
      footer_roff(program.footer, true)));
  return kSuccess;
}

}  // namespace retrodict::cli
