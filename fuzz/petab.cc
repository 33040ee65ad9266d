// A PEtab problem is either refused with a message, or has a density. The input is its files, with
// a form feed after each.

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

#include "exercise.h"

namespace {

namespace fs = std::filesystem;

/// Each file is called by its position, from "a".
struct Folder {
  fs::path path = fs::temp_directory_path() / ("retrodict-fuzz-" + std::to_string(getpid()));

  Folder() { fs::create_directories(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { fs::remove_all(path); }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
  using namespace retrodict::impl;
  static const Folder folder;
  std::string_view rest(reinterpret_cast<const char*>(bytes), size);
  // The YAML file may name no file outside the folder.
  if (rest.substr(0, rest.find('\f')).find_first_of("/\\") != std::string_view::npos) return -1;
  for (char name = 'a'; name <= 'h'; ++name) {
    const std::string_view file = rest.substr(0, rest.find('\f'));
    std::ofstream(folder.path / std::string(1, name), std::ios::binary) << file;
    rest.remove_prefix(std::min(file.size() + 1, rest.size()));
  }
  try {
    exercise(parse_description("petab.file = 'a'\node.max_steps = 200", "fuzz.toml", folder.path));
  } catch (const retrodict::InputError&) {
    return 0;
  }
  return 0;
}
