#include "forward/simulator/plugins.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <cstdlib>
#include <vector>

namespace retrodict::impl {
namespace {

namespace fs = std::filesystem;

/// The folder of the program or Python extension that this code is linked into.
fs::path own_folder() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  const bool is_program = object == nullptr || object->l_name[0] == '\0';
  return fs::weakly_canonical(is_program ? "/proc/self/exe" : object->l_name).parent_path();
}

}  // namespace

fs::path find_plugin(const std::string& file, std::string_view purpose) {
  const fs::path own = own_folder();
  std::vector<fs::path> folders = {own / "lib/retrodict", own.parent_path() / "lib/retrodict",
                                   RETRODICT_PLUGIN_FOLDER};
  if (const char* chosen = getenv("RETRODICT_PLUGINS")) folders = {fs::absolute(chosen)};
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / file)) return folder / file;
  }
  throw std::runtime_error(fmt::format(
      "{} needs {}, which was not built or is not in {}; RETRODICT_PLUGINS can name its folder",
      purpose, file, folders[0].string()));
}

void* load_plugin(const std::string& file, const char* function, std::string_view purpose) {
  // Open MPI's own components look for its symbols in the global scope. Any other plug-in keeps its
  // libraries to itself, or a bundled OpenSSL would stand in for the one that Python loads later.
  const int scope = file == "mpi.so" ? RTLD_GLOBAL : RTLD_LOCAL;
  void* plugin = dlopen(find_plugin(file, purpose).c_str(), RTLD_NOW | scope);
  void* address = plugin ? dlsym(plugin, function) : nullptr;
  if (!address)
    throw std::runtime_error(fmt::format("{} is not available: {}", purpose, dlerror()));
  return address;
}

}  // namespace retrodict::impl
