#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <deque>
#include <fstream>
#include <system_error>

#include "report/formats.h"
#include "report/report.h"
#include "report/staged_file.h"
#include "report/vector_files.h"
#include "retrodict/error.h"

namespace retrodict::impl {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFittedParameters = "fitted-parameters.tsv";
constexpr const char* kFittedSimulations = "fitted-simulations.tsv";

/// Makes two runs that share a folder write one after the other, where the file system has locks.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder)
      : descriptor_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    if (descriptor_ >= 0) ::flock(descriptor_, LOCK_EX);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

 private:
  int descriptor_;
};

/// The first bytes of a plain file, nothing of anything else, and none where the name is free.
std::optional<std::string> opening_of(const fs::path& file) {
  std::error_code unreadable;
  const fs::file_status status = fs::symlink_status(file, unreadable);
  if (!fs::exists(status)) return std::nullopt;
  if (!fs::is_regular_file(status)) return "";
  std::string opening(128, '\0');
  std::ifstream stream(file, std::ios::binary);
  opening.resize(stream.read(opening.data(), opening.size()).gcount());
  return opening;
}

[[noreturn]] void refuse_file(const fs::path& file, std::string_view why) {
  throw InputError(fmt::format(
      "{}: {}, so it will not be replaced; move it, or choose another folder with --out",
      file.string(), why));
}

constexpr std::string_view kForeign = "retrodict did not write this file";

void require_own_files(const fs::path& folder) {
  if (const auto opening = opening_of(folder / "summary.json")) {
    const std::optional<int> format = summary_format(*opening);
    if (!format) refuse_file(folder / "summary.json", kForeign);
    if (*format > kResultsFormat) {
      refuse_file(folder / "summary.json", "a newer version of retrodict wrote this file");
    }
  }
  for (const auto& [name, own] : {std::pair{"draws.csv", kDrawsOpening},
                                  {"predictions.csv", kPredictionsOpening},
                                  {"report.html", kReportOpening},
                                  {"compare.html", kReportOpening},
                                  {"asymptotics.html", kReportOpening}}) {
    const auto opening = opening_of(folder / name);
    if (opening && !opening->starts_with(own)) refuse_file(folder / name, kForeign);
  }
  // These have no opening of their own, so only the summary beside them shows whose they are.
  for (const char* name : {kFittedParameters, kFittedSimulations}) {
    if (opening_of(folder / name) && !opening_of(folder / "summary.json"))
      refuse_file(folder / name, kForeign);
  }
}

void write_unless_empty(const fs::path& path, const std::string& text) {
  if (text.empty()) return;
  StagedFile file(path);
  file.write(text);
  file.commit();
}

/// The files in the folder of vectors that retrodict wrote.
std::vector<fs::path> own_vector_files(const fs::path& folder) {
  std::vector<fs::path> own;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / kVectorFolder, absent)) {
    if (is_own_vector_file(opening_of(entry.path()).value_or(""))) own.push_back(entry.path());
  }
  return own;
}

void stage_vectors(const fs::path& folder, const Result& result, std::deque<StagedFile>& staged) {
  for (const VectorFile& file : vector_files(result)) {
    const auto opening = opening_of(folder / file.path);
    if (opening && !is_own_vector_file(*opening)) refuse_file(folder / file.path, kForeign);
    fs::create_directories(folder / kVectorFolder);
    StagedFile& own = staged.emplace_back(folder / file.path);
    file.stream([&](std::string_view piece) { own.write(piece); });
    own.close();
  }
}

}  // namespace

void check_results_folder(const fs::path& folder) {
  if (folder.empty()) throw InputError("the folder for the results has an empty name");
  std::error_code fault;
  fs::path nearest = fs::absolute(folder);
  while (fs::symlink_status(nearest, fault).type() == fs::file_type::not_found) {
    nearest = nearest.parent_path();
  }
  if (!fs::is_directory(nearest, fault)) {
    if (!fault) fault = std::make_error_code(std::errc::not_a_directory);
  } else if (::access(nearest.c_str(), W_OK | X_OK) != 0) {
    fault.assign(errno, std::generic_category());
  }
  if (fault) {
    throw InputError(
        fmt::format("cannot put results in {} ({}: {}); choose another folder with --out",
                    folder.string(), nearest.string(), fault.message()));
  }
  require_own_files(folder);
}

void write_results(const fs::path& folder, const Result& result, const PlotData& plot_data,
                   const PetabTables& tables) {
  check_results_folder(folder);
  fs::create_directories(folder);
  const FolderLock lock(folder);

  StagedFile summary(folder / "summary.json"), draws(folder / "draws.csv"),
      report(folder / "report.html");
  std::optional<StagedFile> predictions;
  summary.write(summary_json(result));
  stream_draws(result, [&](std::string_view piece) { draws.write(piece); });
  report.write(report_html(result, plot_data));
  if (const std::string text = predictions_csv(result); !text.empty()) {
    predictions.emplace(folder / "predictions.csv").write(text);
  }
  const std::vector<fs::path> old_vectors = own_vector_files(folder);
  std::deque<StagedFile> vectors;
  stage_vectors(folder, result, vectors);

  // The summary leaves first and comes back last: where it is, the other files are of its run.
  for (const char* name : {kFittedParameters, kFittedSimulations}) fs::remove(folder / name);
  fs::remove(folder / "summary.json");
  for (const fs::path& file : old_vectors) fs::remove(file);
  for (StagedFile& file : vectors) file.commit();
  draws.commit();
  report.commit();
  if (predictions) {
    predictions->commit();
  } else {
    fs::remove(folder / "predictions.csv");
  }
  summary.commit();
  write_unless_empty(folder / kFittedParameters, tables.parameters);
  write_unless_empty(folder / kFittedSimulations, tables.simulations);
}

}  // namespace retrodict::impl
