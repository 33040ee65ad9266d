#include "report/staged_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

namespace retrodict::impl {

StagedFile::StagedFile(std::filesystem::path path)
    : path_(std::move(path)),
      staging_(path_.parent_path() / ("." + path_.filename().string() + ".retrodict-partial")) {
  ::unlink(staging_.c_str());  // a killed run may have left it
  descriptor_ = ::open(staging_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail();
}

StagedFile::~StagedFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!staging_.empty()) ::unlink(staging_.c_str());
}

void StagedFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void StagedFile::close() {
  if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0) fail();
}

void StagedFile::commit() {
  close();
  if (std::rename(staging_.c_str(), path_.c_str()) != 0) fail();
  staging_.clear();
}

void StagedFile::fail() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace retrodict::impl
