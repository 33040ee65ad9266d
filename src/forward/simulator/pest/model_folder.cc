#include "forward/simulator/pest/model_folder.h"

#include <fmt/format.h>

#include <algorithm>

namespace retrodict::impl::pest {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kShellCharacters = "<>|&;$`*?~(){}=\"'";
/// Fewer files with one ending are clearer by name.
constexpr size_t kFilesForPattern = 5;

/// The endings of what PEST and PEST++ write under the control file's name.
constexpr std::string_view kRecordEndings[] = {".rec", ".rmr", ".rst",  ".jco",  ".jcb",  ".jac",
                                               ".jst", ".par", ".rei",  ".res",  ".sen",  ".seo",
                                               ".svd", ".mtt", ".iobj", ".ipar", ".isen", ".rns"};

/// PEST also finds a program in its own folder, where a shell needs "./".
std::string with_program_path(const Field& command, const fs::path& folder) {
  const Field program{command.text.substr(0, command.text.find_first_of(" \t"))};
  std::error_code ignored;
  if (!stays_inside(program.path()) || !is_regular_file(folder / program.path(), ignored)) {
    return command.text;
  }
  return "./" + program.path() + command.text.substr(program.text.size());
}

}  // namespace

std::vector<std::string> command_words(const ControlFile& control, const fs::path& folder) {
  std::vector<std::string> lines, words;
  for (const Field& command : control.commands) lines.push_back(with_program_path(command, folder));
  const Field line{fmt::format("{}", fmt::join(lines, " && "))};
  if (line.text.find_first_of(kShellCharacters) != std::string::npos)
    return {"sh", "-c", line.text};
  for (const Field& word : words_of(line, " \t")) words.push_back(word.text);
  return words;
}

std::vector<std::string> files_to_copy(const ControlFile& control, const fs::path& control_file,
                                       std::set<std::string> others) {
  for (const auto* pairs : {&control.templates, &control.instructions}) {
    for (const FilePair& pair : *pairs) others.insert({pair.own, pair.model});
  }
  for (const std::string_view ending : kRecordEndings) {
    others.insert(control_file.filename().replace_extension(ending));
  }
  std::map<std::string, std::vector<std::string>> by_ending;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(absolute(control_file).parent_path())) {
    const std::string name = entry.path().filename(), ending = entry.path().extension();
    if (others.contains(name) || name.starts_with('.') || name == "__pycache__" ||
        ending == ".pst" || ending == ".results" || !entry.exists()) {
      continue;
    }
    by_ending[ending].push_back(name);
  }
  std::vector<std::string> files;
  for (const auto& [ending, names] : by_ending) {
    const bool is_whole = std::ranges::count(others, ending, [](const fs::path& other) {
                            return other.has_parent_path() ? "" : other.extension().string();
                          }) == 0;
    const bool is_plain = !ending.empty() && ending.find_first_of("*?[\\") == std::string::npos;
    append(files, is_whole && is_plain && names.size() >= kFilesForPattern
                      ? std::vector{"*" + ending}
                      : names);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace retrodict::impl::pest
