#pragma once

#include <filesystem>
#include <string_view>

namespace retrodict::impl {

/// A file that is written under a hidden name and takes its own only once it is whole. Failures
/// throw std::system_error, and leave whatever had that name as it was.
class StagedFile {
 public:
  explicit StagedFile(std::filesystem::path path);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  void write(std::string_view bytes);
  /// Ends the writing early, so that many files can wait without each holding a descriptor.
  void close();
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_, staging_;
  int descriptor_ = -1;
};

}  // namespace retrodict::impl
