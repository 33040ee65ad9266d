#include "forward/simulator/file_patterns.h"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>

namespace retrodict::impl {
namespace {

constexpr std::string_view kWildcards = "*?[";

/// In byte order, and spelled from `folder` as the pattern is.
std::vector<std::string> glob_matches(const std::filesystem::path& folder,
                                      const std::string& pattern) {
  const std::string prefix = pattern.starts_with('/') ? "" : (folder / "").string();
  std::string escaped;
  for (const char character : prefix) {
    if (character == '\\' || kWildcards.find(character) != kWildcards.npos) escaped += '\\';
    escaped += character;
  }
  glob_t found{};
  glob((escaped + pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  std::vector<std::string> names;
  for (const std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
    names.emplace_back(path.substr(prefix.size()));
  }
  std::ranges::sort(names);
  return names;
}

/// The problem file and the results change with the prior, which must leave stored answers good.
bool belongs_to_retrodict(const std::filesystem::path& name, const SimulatorSetup& setup) {
  std::error_code ignored;
  const auto& problem = setup.table.place.source;
  std::filesystem::path path = setup.folder;
  for (const std::filesystem::path& part : name) {
    path /= part;
    if (part.extension() == ".results" || equivalent(path, setup.results, ignored)) return true;
  }
  return name.filename() == "." || name.filename() == ".." ||
         (problem && equivalent(path, problem->name, ignored));
}

void expand_list(SimulatorSetup& setup, const std::string& key, bool must_match) {
  const ConfigNode* list = setup.table.find(key);
  if (!list) return;
  ConfigNode expanded{.kind = ConfigNode::Kind::list, .place = list->place};
  for (const std::string& entry : list->texts()) {
    std::vector<std::string> names = {entry};
    std::error_code ignored;
    if (entry.find_first_of(kWildcards) != entry.npos && !exists(setup.folder / entry, ignored)) {
      names = glob_matches(setup.folder, entry);
      std::erase_if(names, [&](const auto& name) { return belongs_to_retrodict(name, setup); });
      if (names.empty() && must_match) list->place.fail(fmt::format("no file matches '{}'", entry));
      if (!must_match) names.push_back(entry);  // it may be the very name of a file yet to come
    }
    for (std::string& name : names) {
      expanded.children.push_back(ConfigNode::of_text(std::move(name)));
    }
  }
  setup.table.set(key, std::move(expanded));
}

}  // namespace

void expand_file_patterns(SimulatorSetup& setup) {
  expand_list(setup, "files", true);
  expand_list(setup, "ignore_files", false);
}

}  // namespace retrodict::impl
