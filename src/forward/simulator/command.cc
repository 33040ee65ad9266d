// [simulator] command: a program run once for each point, or kept running between points.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "forward/simulator/outputs.h"
#include "forward/simulator/persistent_worker.h"
#include "forward/simulator/pest/observations.h"
#include "forward/simulator/placeholders.h"
#include "forward/simulator/process.h"
#include "forward/simulator/run_folders.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCommandSubject = "the command";
constexpr double kJsonPrecision = 1e-10;
/// Programs that write files for people to read seldom print more than six or seven digits.
constexpr double kReportPrecision = 1e-6;
/// A narrower field holds a switch or a count, and is no reason to step by more than a tenth.
constexpr double kCoarsestFieldPrecision = 1e-2;

bool is_plain_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_program(const fs::path& path) {
  return is_plain_file(path) && access(path.c_str(), X_OK) == 0;
}

fs::path find_program(const std::string& name, const fs::path& folder,
                      const SourceLocation& place) {
  const bool has_folder = name.find('/') != std::string::npos;
  if (has_folder && is_program(folder / name)) return folder / name;
  const char* variable = getenv("PATH");
  for (std::string_view rest = variable && !has_folder ? variable : ""; !rest.empty();) {
    const size_t end = std::min(rest.find(':'), rest.size());
    fs::path candidate = fs::absolute(fs::path(rest.substr(0, end)) / name);
    if (is_program(candidate)) return candidate;
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  const std::string hint =
      is_program(folder / name) ? fmt::format("; for the one beside the problem, write ./{}", name)
      : is_plain_file(folder / name) ? "; that file is not executable: name its interpreter first"
      : name.find(' ') != std::string::npos
          ? R"(; there is no shell, so list each word apart, as in ["python3", "solve.py"])"
          : "";
  place.fail(fmt::format("cannot find the program '{}'{}", name, hint));
}

/// Where the file's name starts in a word such as "mesh.dat" or "--mesh=mesh.dat".
size_t file_name_start(std::string_view word) { return word.find('=') + 1; }

/// Null where the command answers in JSON.
std::unique_ptr<OutputReader> make_output_reader(const SimulatorSetup& setup) {
  const ConfigNode* read = setup.table.find("read");
  if (!setup.table.find("instructions")) return read ? make_table_reader(setup) : nullptr;
  if (read) read->key_place.fail("give 'read' or 'instructions', not both");
  return pest::make_instruction_reader(setup);
}

/// The checked keys of a command.
struct CommandSpec {
  explicit CommandSpec(const SimulatorSetup& given);
  std::string as_seen_from_run(const std::string& word) const;

  SimulatorSetup setup;
  std::vector<std::string> words;
  fs::path program;
  bool persistent = false;
  std::string id_key;
  double timeout = kInfinity;
  std::optional<RunFolders> folders;
  std::unique_ptr<OutputReader> reader;
  std::vector<OutputFile> output_files;
  std::vector<Pattern> arguments;
  std::string input_file;  ///< fed to standard input in place of the JSON

 private:
  void check_file_keys() const;
  void read_id_key(const ConfigNode& key);
};

CommandSpec::CommandSpec(const SimulatorSetup& given) : setup(given) {
  const ConfigNode& table = setup.table;
  allow_simulator_keys(table, {"command", "persistent", "request_id", "templates", "stdin", "read",
                               "parameters", "instructions", "observations"});
  for (const auto& [key, needed] :
       {std::pair{"parameters", "templates"}, {"observations", "instructions"}}) {
    if (!table.find(key) || table.find(needed)) continue;
    table.at(key).key_place.fail(fmt::format("'{}' goes with PEST's '{}'", key, needed));
  }
  const ConfigNode& command = table.at("command");
  words = command.texts();
  if (words.empty() || words[0].empty()) command.place.fail("'command' must name a program");
  program = find_program(words[0], setup.folder, command.place);
  persistent = table.flag_or("persistent", false);
  if (const ConfigNode* key = table.find("request_id")) read_id_key(*key);
  timeout = timeout_of(table);
  if (table.find("templates")) folders.emplace(setup);
  reader = make_output_reader(setup);
  if (reader) output_files = reader->files();
  if (const ConfigNode* file = table.find("stdin")) input_file = file->text();
  for (const std::string& word : words) {
    arguments.emplace_back(as_seen_from_run(word), command.place, setup.inputs,
                           Pattern::Strangers::keep);
  }
  check_file_keys();
}

/// A run's folder holds only what was put there: other files are named by their whole paths.
std::string CommandSpec::as_seen_from_run(const std::string& word) const {
  const size_t start = file_name_start(word);
  const std::string name = word.substr(start);
  const ConfigNode* ignored = setup.table.find("ignore_files");
  const bool is_output = std::ranges::count(output_files, name, &OutputFile::name) > 0 ||
                         (ignored && std::ranges::count(ignored->texts(), name) > 0);
  const bool is_on_path = &word == words.data() && word.find('/') == std::string::npos;
  if (!folders || is_output || is_on_path || folders->provides(name) ||
      !is_plain_file(setup.folder / name)) {
    return word;
  }
  return word.substr(0, start) + (setup.folder / name).string();
}

void CommandSpec::check_file_keys() const {
  const ConfigNode& table = setup.table;
  if (persistent && (folders || reader || std::ranges::any_of(arguments, &Pattern::has_fields))) {
    table.at("persistent")
        .place.fail(
            "a persistent command speaks JSON only: it takes no templates, placeholders "
            "or 'read'");
  }
  if (folders && folders->fills(words[0])) {
    table.at("command").place.fail(
        "to run a template, name its interpreter first, as in [\"sh\", ...]");
  }
  if (!input_file.empty() && !(folders && folders->provides(input_file))) {
    table.at("stdin").place.fail("'stdin' must name a file that 'templates' or 'files' provides");
  }
  for (const OutputFile& file : output_files) {
    if (file.name == "-" || (folders && stays_inside(file.name))) continue;
    file.place.fail(
        "runs would overwrite each other's output: name a file inside the run's own folder, which "
        "'templates' sets up (templates = [] will do)");
  }
  if (input_file.empty() && (!reader || !folders || folders->sources().empty())) {
    return;  // the program may be reading the JSON
  }
  size_t row = 0;
  for (const Port& port : setup.inputs) {
    bool used = false;
    for (const size_t end = row + port.size; row < end; ++row) {
      used = used || folders->uses(row) ||
             std::ranges::any_of(arguments, [&](const Pattern& word) { return word.uses(row); });
    }
    if (!used) {
      table.at("templates")
          .place.fail(
              fmt::format("no template holds {{{{{}}}}}, or a PEST space for it", port.name));
    }
  }
}

void CommandSpec::read_id_key(const ConfigNode& key) {
  if (!persistent) key.place.fail("'request_id' is for a command with persistent = true");
  if (key.kind != ConfigNode::Kind::text || key.text().empty()) {
    key.place.fail(R"('request_id' takes the name of a key, as in request_id = "id")");
  }
  id_key = key.text();
  const auto is_in = [&](const std::vector<Port>& ports) {
    return std::ranges::count(ports, id_key, &Port::name) > 0;
  };
  if (id_key == "error" || is_in(setup.inputs) || is_in(setup.outputs)) {
    key.place.fail(fmt::format("the key '{}' already has another meaning", id_key));
  }
}

class OneShotWorker final : public Worker {
 public:
  OneShotWorker(const CommandSpec& spec, Launch launch) : spec_(spec), launch_(std::move(launch)) {}

  std::vector<Reply> answer(SolverTask, std::span<const Vector> requests,
                            const Watch& watch) override {
    try {
      std::optional<Reply> reply = attempt(requests[0], false, watch);
      if (!reply) reply = attempt(requests[0], true, watch);
      return {std::move(*reply)};
    } catch (const FieldOverflow& overflow) {
      return {Reply{.failure = overflow.what()}};
    }
  }

 private:
  /// Nothing where an outside signal ended a run that may be tried again.
  std::optional<Reply> attempt(const Vector& inputs, bool is_last, const Watch& watch) {
    const auto folder = spec_.folders ? spec_.folders->prepare(inputs) : nullptr;
    if (folder) {
      launch_.folder = folder->path();
      // A copied folder may hold the output of an old run, which must not pass for this one's.
      for (const OutputFile& file : spec_.output_files) fs::remove(launch_.folder / file.name);
    }
    std::ranges::transform(spec_.arguments, launch_.words.begin(),
                           [&](const Pattern& word) { return word.fill(inputs); });
    const std::string request = spec_.input_file.empty()
                                    ? "{" + json_members(spec_.setup.inputs, inputs) + "}\n"
                                    : file_contents(launch_.folder / spec_.input_file).value_or("");
    Process process(launch_);
    const Process::Event event = process.exchange(request, {}, spec_.timeout, watch);
    if (process.was_ended_from_outside() && !is_last) return std::nullopt;
    Reply reply = event == Process::Event::exited && process.succeeded()
                      ? collect(process)
                      : process.failure(kCommandSubject, event, spec_.timeout);
    if (folder && reply.failed()) spec_.folders->keep_failed(*folder);
    return reply;
  }

  Reply collect(const Process& process) const {
    std::string name = "-";  // of the last file that was opened
    std::optional<std::string> file;
    const auto contents = [&](const std::string& wanted) -> std::string_view {
      if (wanted != name) file = wanted == "-" ? "" : file_contents(launch_.folder / wanted);
      name = wanted;
      if (name == "-") return process.output();
      if (file) return *file;
      const std::string said = ending_of(process.output());
      throw UnreadableOutput(
          fmt::format("the command did not write {}{}{}", name, said.empty() ? "" : ": ", said));
    };
    try {
      return {spec_.reader
                  ? spec_.reader->read(contents)
                  : read_json_answer(find_json_answer(process.output()), spec_.setup.outputs)};
    } catch (const UnreadableOutput& fault) {
      if (!is_binary(name == "-" ? process.output() : file.value_or(""))) {
        return process.failure(fault.what());
      }
      Reply reply = process.failure(fmt::format(
          "{} is binary or UTF-16, and only plain text can be read; have the model write text, or "
          "add a step to the command that converts it",
          name == "-" ? "standard output" : name));
      reply.is_hopeless = true;
      return reply;
    }
  }

  const CommandSpec& spec_;
  Launch launch_;
};

class CommandSolver final : public Solver {
 public:
  explicit CommandSolver(const SimulatorSetup& setup) : spec_(setup) {}

  Identity identity() const override {
    const ConfigNode& table = spec_.setup.table;
    Identity identity{.folder = spec_.setup.folder};
    for (const char* key :
         {"command", "templates", "stdin", "read", "parameters", "instructions", "observations"}) {
      if (const ConfigNode* entry = table.find(key)) {
        identity.facts.push_back(fmt::format("'{}': {}", key, json_text(*entry)));
      }
    }
    if (spec_.words[0].find('/') == std::string::npos) identity.program = spec_.program;
    for (const std::string& word : spec_.words) {
      const std::string name = word.substr(file_name_start(word));
      const bool is_runs_own =
          spec_.folders && spec_.as_seen_from_run(word) == word && fs::path(name).is_relative();
      std::error_code ignored;
      if (!is_runs_own && !fs::is_directory(identity.folder / name, ignored)) {
        identity.files.push_back(name);
      }
    }
    if (spec_.folders) append(identity.files, spec_.folders->sources());
    for (const FilePair& pair : pest::instruction_pairs(table)) identity.files.push_back(pair.own);
    return identity;
  }

  Abilities open() override {
    const double of_fields = std::max(spec_.folders ? spec_.folders->precision() : 0,
                                      spec_.reader ? spec_.reader->precision() : 0);
    Abilities abilities = plain_abilities(
        spec_.setup, std::clamp(of_fields, spec_.reader ? kReportPrecision : kJsonPrecision,
                                kCoarsestFieldPrecision));
    abilities.files_per_worker = Process::kMostOpenFiles;
    return abilities;
  }

  std::unique_ptr<Worker> hire(size_t) override {
    Launch launch{spec_.program, spec_.words, spec_.setup.folder, Reaper::shared()};
    if (!spec_.persistent) return std::make_unique<OneShotWorker>(spec_, std::move(launch));
    return make_persistent_worker(
        {spec_.setup.inputs, spec_.setup.outputs, spec_.id_key, spec_.timeout}, std::move(launch));
  }

 private:
  CommandSpec spec_;
};

}  // namespace

std::unique_ptr<Solver> make_command_solver(const SimulatorSetup& setup) {
  return std::make_unique<CommandSolver>(setup);
}

}  // namespace retrodict::impl
