#include "forward/simulator/fingerprint.h"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

namespace fs = std::filesystem;

std::uint64_t hash_file(const fs::path& file, std::uint64_t hash) {
  std::ifstream stream(file, std::ios::binary);
  std::vector<char> block(1 << 16);
  while (stream.read(block.data(), block.size()).gcount() > 0) {
    hash = XXH64(block.data(), stream.gcount(), hash);
  }
  return hash;
}

/// Of a file, or of the names and contents of a folder's files.
std::uint64_t hash_contents(const fs::path& path) {
  if (!fs::is_directory(path)) return hash_file(path, 0);
  std::set<fs::path> files;
  for (auto item = fs::recursive_directory_iterator(path); item != fs::end(item); ++item) {
    const std::string name = item->path().filename();
    if (name.starts_with('.') || name == "__pycache__" || name.ends_with(".results")) {
      item.disable_recursion_pending();
    } else if (item->is_regular_file()) {
      files.insert(item->path());
    }
  }
  std::uint64_t hash = 0;
  for (const fs::path& file : files) {
    const std::string name = file.lexically_relative(path);
    hash = hash_file(file, XXH64(name.data(), name.size(), hash));
  }
  return hash;
}

bool has_contents(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error) || (fs::file_size(path, error) > 0 && !error);
}

}  // namespace

std::int64_t stable_hash(std::span<const double> values, std::uint64_t seed) {
  return static_cast<std::int64_t>(XXH64(values.data(), values.size_bytes(), seed));
}

std::int64_t stable_hash(std::string_view bytes, std::uint64_t seed) {
  return static_cast<std::int64_t>(XXH64(bytes.data(), bytes.size(), seed));
}

std::string fingerprint(const Identity& identity) {
  std::set<std::string> lines(identity.facts.begin(), identity.facts.end());
  if (!identity.program.empty()) {
    lines.insert(fmt::format("the program: {:016x}", hash_contents(identity.program)));
  }
  for (const std::string& name : identity.files) {
    const fs::path path = identity.folder / name;
    if (name.empty() || !has_contents(path)) continue;
    lines.insert(fmt::format("the file '{}': {:016x}", name, hash_contents(path)));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::vector<std::string> absent_files(const Identity& identity) {
  std::vector<std::string> absent = identity.files;
  std::erase_if(absent, [&](const auto& name) { return has_contents(identity.folder / name); });
  return absent;
}

std::string changes_between(std::string_view before, std::string_view after) {
  std::vector<std::string_view> lines = lines_of(before);
  append(lines, lines_of(after));
  std::set<std::string> subjects;
  for (std::string_view line : lines) {
    if (std::ranges::count(lines, line) > 1) continue;
    subjects.insert(ending_of(line.substr(0, line.find(": "))));
  }
  return fmt::format("{}", fmt::join(subjects, ", "));
}

}  // namespace retrodict::impl
