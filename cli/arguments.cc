#include "arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>

#include "actions.h"
#include "retrodict/retrodict.h"

namespace retrodict::cli {
namespace {

/// The whole text as a number. CLI11's own reader would take 010 for eight and wrap −1 around.
template <class Number>
std::optional<Number> read_whole_text(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

double positive_number(const std::string& option, const std::string& text) {
  const std::optional<double> number = read_whole_text<double>(text);
  if (number && *number > 0) return *number;
  throw InputError(fmt::format("{} must be a number above 0, not '{}'", option, text));
}

std::uint64_t whole_number(const std::string& option, const std::string& text) {
  if (const auto exact = read_whole_text<std::uint64_t>(text)) return *exact;
  const double number = read_whole_text<double>(text).value_or(-1);
  if (number >= 0 && number <= 0x1p53 && number == std::floor(number)) return number;
  throw InputError(fmt::format("{} must be a whole number, not '{}'", option, text));
}

/// One subcommand, as it is being defined.
class Command {
 public:
  Command(CLI::App& program, Arguments& arguments, const char* name, const char* text,
          int (*action)(const Arguments&), const char* examples)
      : app_(*program.add_subcommand(name, text)), arguments_(arguments) {
    app_.footer(fmt::format("Examples:\n{}", examples));
    app_.callback([&arguments, action] { arguments.action = action; });
  }

  CLI::Option* option(const std::string& name, const char* value, const char* text,
                      const std::function<void(const std::string&)>& take) {
    const auto take_each = [take](const CLI::results_t& results) {
      for (const std::string& result : results) take(result);
      return true;
    };
    return app_.add_option(name, take_each, text)->type_name(value)->take_last();
  }

  template <class Text>
  CLI::Option* text(const char* name, const char* value, Text& target, const char* text) {
    return option(name, value, text, [&target](const std::string& given) { target = given; });
  }

  template <class Target>
  CLI::Option* positive(const char* name, const char* value, Target& target, const char* text) {
    return option(name, value, text, [&target, name](const std::string& given) {
      target = positive_number(name, given);
    });
  }

  template <class Target>
  CLI::Option* whole(const char* name, Target& target, const char* text) {
    return option(name, "N", text, [&target, name](const std::string& given) {
      target = whole_number(name, given);
    });
  }

  void list(const char* name, const char* value, std::vector<std::string>& target,
            const char* text) {
    option(name, value, text, [&target](const std::string& given) {
      target.push_back(given);
    })->take_all();
  }

  /// --NAME, and --no-NAME to overrule the problem's [run].
  void flag(const std::string& name, std::optional<bool>& target, const char* text) {
    const auto take = [&target](std::int64_t count) { target = count > 0; };
    app_.add_flag_function(fmt::format("--{0},!--no-{0}", name), take, text)->take_last();
  }

  void positional(const char* name, std::string& target, const char* help) {
    text(name, "", target, help)->required()->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  }

  void problem() {
    positional("PROBLEM", arguments_.file,
               "The problem file, in TOML; or a PEtab problem, in YAML");
    list("--set", "NAME=VALUE", arguments_.settings,
         "Replace a constant or inline datum; repeatable");
    text("--data", "FILE", arguments_.data, "Replace the data file");
  }

  void budget() {
    Options& options = arguments_.options;
    positive("--tolerance", "X", options.tolerance,
             "Standard error to reach in each log evidence (0.01)");
    positive("--ess", "N", options.ess, "Effective sample size to reach in each posterior (2000)");
    limits();
  }

  void scenario(const char* otherwise) {
    text("--candidate", "NAME", arguments_.scenario.candidate, "The candidate to use (the first)");
    list("--at", "NAME=VALUE", arguments_.scenario.at, otherwise);
  }

  void limits() {
    Options& options = arguments_.options;
    whole("--max-evaluations", options.max_evaluations,
          "Stop after this many model runs (2e7; 1e5 with a simulator)");
    positive("--max-seconds", "S", options.max_seconds, "Stop after this long");
    whole("--round-size", options.round_size, "Model runs that can go at once (32)");
    flag("thrifty", options.thrifty, "Spend CPU time to save model runs (on with a simulator)");
    whole("--seed", options.seed, "Seed of the random numbers (1)");
    whole("--threads", options.threads, "Threads, and simulator workers (all cores)");
  }

 private:
  CLI::App& app_;
  Arguments& arguments_;
};

void define_run(CLI::App& program, Arguments& arguments) {
  Command run(program, arguments, "run", "Rank the candidate priors and give the posterior",
              run_action,
              "  retrodict run enzyme.toml\n"
              "  retrodict run enzyme.toml --tolerance 0.002 --seed 7 --out careful\n"
              "  retrodict run enzyme.toml --method nuts --data week2.csv\n"
              "  retrodict run enzyme.toml --set dose=2.5 --json");
  run.problem();
  run.text("--method", "NAME", arguments.options.method, "The algorithm (auto)");
  run.text("--out", "DIR", arguments.out, "The results folder (PROBLEM.results)");
  run.flag("loo", arguments.options.loo, "Add leave-one-out scores beside the evidence");
  run.text("--loo-by", "COLUMN", arguments.options.loo_by,
           "Likewise, leaving out a group at a time");
  run.flag("json", arguments.json, "Print summary.json in place of the table");
  run.flag("verbose", arguments.verbose, "Tell each decision of auto, with its reason");
  run.budget();
}

void define_compare(CLI::App& program, Arguments& arguments) {
  Command compare(
      program, arguments, "compare", "Run every method and set them side by side", compare_action,
      "  retrodict compare enzyme.toml\n"
      "  retrodict compare enzyme.toml --method laplace --method nuts --json\n\n"
      "The limits hold for each method. Here the tolerance is 0.05, and a method stops\n"
      "at 2e6 model runs, unless they are set.");
  compare.problem();
  compare.list("--method", "NAME", arguments.methods, "Run only these; repeatable");
  compare.text("--out", "DIR", arguments.out, "The folder for compare.html (PROBLEM.results)");
  compare.flag("json", arguments.json, "Print JSON in place of the table");
  compare.budget();
}

void define_synthetic(CLI::App& program, Arguments& arguments) {
  Command simulate(program, arguments, "simulate", "Print synthetic data from the model",
                   simulate_action,
                   "  retrodict simulate enzyme.toml --at Vm=200 --at K=0.06 > fake.csv\n"
                   "  retrodict simulate enzyme.toml --candidate vague --count 100 --json");
  simulate.problem();
  simulate.scenario("A parameter's true value (a draw from the prior); repeatable");
  simulate.whole("--count", arguments.count, "Data sets to make (1)");
  simulate.whole("--seed", arguments.options.seed, "Seed of the random numbers (1)");
  simulate.flag("json", arguments.json, "Print JSON, parameters included, in place of CSV");

  Command limit(program, arguments, "asymptotics",
                "Find how much data would make the posterior Gaussian", asymptotics_action,
                "  retrodict asymptotics enzyme.toml\n"
                "  retrodict asymptotics enzyme.toml --at K=0.5 --route observations --json");
  limit.problem();
  limit.scenario("A parameter's true value (the posterior's mode); repeatable");
  limit.list("--route", "NAME", arguments.routes, "How the data grow; repeatable");
  limit.text("--out", "DIR", arguments.out, "The folder for asymptotics.html (PROBLEM.results)");
  limit.flag("json", arguments.json, "Print JSON in place of the tables");
  limit.limits();
}

void define_helpers(CLI::App& program, Arguments& arguments) {
  Command init(program, arguments, "init", "Write a first problem file for a data file",
               init_action,
               "  retrodict init rates.csv\n"
               "  retrodict init rates.csv --out enzyme.toml\n"
               "  retrodict init model.pst");
  init.positional("DATA", arguments.file,
                  "A data file, such as a CSV; a PEST control file; or a PEtab problem");
  init.text("--out", "FILE", arguments.out, "The file to write (DATA, ending in .toml)");
  const auto data_key = [&](std::string key, const char* value, const char* text) {
    std::string name = "--" + key;
    std::ranges::replace(name, '_', '-');
    init.option(name, value, text, [&arguments, key = std::move(key)](const std::string& given) {
      arguments.data_keys.emplace_back(key, given);
    });
  };
  data_key("separator", "C", "What stands between cells, or tab or space");
  data_key("decimal", "C", "The decimal mark");
  data_key("encoding", "NAME", "The text encoding (UTF-8)");
  data_key("date_format", "F", "How dates are written, as in %d/%m/%Y");
  data_key("missing", "TEXT", "A further spelling of a missing value");
  data_key("skip", "LINES", "Lines to leave out, as in 1-3,20");
  init.flag("header", arguments.header, "The first row names the columns");
  init.flag("totals", arguments.totals, "Leave out rows that look like totals");
  init.flag("midnight", arguments.midnight, "Clock times that go backwards pass midnight");

  Command(program, arguments, "check", "Show what is understood of a problem, and run nothing",
          check_action, "  retrodict check enzyme.toml")
      .problem();
}

void define_manuals(CLI::App& program, Arguments& arguments) {
  Command(program, arguments, "completion", "Print a script that completes this command in a shell",
          completion_action,
          "  source <(retrodict completion bash)\n"
          "  retrodict completion fish | source")
      .positional("SHELL", arguments.shell, "The shell");
  Command(program, arguments, "manual", "Print the man page", manual_action,
          "  retrodict manual | man -l -");
}

std::vector<std::string> choices_of(const CLI::Option& option) {
  if (option.get_name() == "--method") return method_names();
  if (option.get_name() == "--route") return {"noise", "repeats", "observations"};
  if (option.get_name() == "SHELL") return {"bash", "zsh", "fish"};
  return {};
}

/// One line for each option, with its choices below it.
class HelpFormatter : public CLI::Formatter {
  std::string make_option_name(const CLI::Option* option, bool /*positional*/) const override {
    const std::vector<std::string>& negations = option->get_fnames();
    if (negations.empty() || option->get_name() == "--help") return option->get_name();
    return "--[no-]" + option->get_lnames()[0];
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }
  std::string make_option_desc(const CLI::Option* option) const override {
    std::string text = option->get_description();
    const std::vector<std::string> choices = choices_of(*option);
    for (size_t i = 0; i < choices.size(); ++i) {
      text += (i == 0 ? ":\n" : i % 7 == 0 ? ",\n" : ", ") + choices[i];
    }
    return text;
  }
};

void define_program(CLI::App& program, Arguments& arguments) {
  program.name("retrodict");
  program.description("Rank priors by the data, and solve nonlinear inverse problems");
  program.formatter(std::make_shared<HelpFormatter>());
  program.get_formatter()->column_width(24);
  program.set_help_flag("-h,--help", "Print this help");
  program.set_version_flag("--version", "retrodict " + version(), "Print the version");
  program.require_subcommand(0, 1);
  define_run(program, arguments);
  define_compare(program, arguments);
  define_synthetic(program, arguments);
  define_helpers(program, arguments);
  define_manuals(program, arguments);
  program.footer(
      "Examples:\n"
      "  retrodict init rates.csv      # writes rates.toml, for you to edit\n"
      "  retrodict check rates.toml\n"
      "  retrodict run rates.toml      # then open rates.results/report.html\n"
      "\n"
      "Exit status:\n"
      "  0  a result that passed its checks\n"
      "  3  a result that is flagged as unreliable\n"
      "  2  bad input\n"
      "  1  any other failure");
}

CommandHelp describe(const CLI::App& app) {
  CommandHelp help{app.get_name(), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    help.options.push_back({option->get_name(), option->get_type_name(), option->get_description(),
                            choices_of(*option)});
    for (const std::string& negation : option->get_fnames()) {
      help.options.push_back({"--" + negation, "", "The opposite of " + option->get_name()});
    }
  }
  for (const CLI::App* command : app.get_subcommands({}))
    help.commands.push_back(describe(*command));
  return help;
}

[[noreturn]] void refuse_usage(const CLI::App& program, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = program.get_subcommands();
  const std::vector<std::string> unknown = program.remaining(true);
  if (chosen.empty() && !unknown.empty() && unknown[0].ends_with(".toml")) {
    throw InputError(fmt::format("name a subcommand first, as in: retrodict run {}", unknown[0]));
  }
  throw InputError(fmt::format(
      "{}; see 'retrodict {}--help'",
      unknown.empty() ? error.what() : fmt::format("unexpected argument '{}'", unknown[0]),
      chosen.empty() ? "" : chosen[0]->get_name() + " "));
}

}  // namespace

int run_command_line(int argc, char** argv) {
  CLI::App program;
  Arguments arguments;
  define_program(program, arguments);
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse_usage(program, error);
  }
  if (arguments.action) return arguments.action(arguments);
  std::fputs(program.help().c_str(), stderr);
  return kBadInput;
}

CommandHelp describe_command_line() {
  CLI::App program;
  Arguments unused;
  define_program(program, unused);
  return describe(program);
}

}  // namespace retrodict::cli
