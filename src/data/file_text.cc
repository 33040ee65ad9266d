#include "data/file_text.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "core/limits.h"
#include "data/cell.h"

namespace retrodict::impl {
namespace {

constexpr size_t kChunkBytes = 1 << 16;

void refuse_workbook(const std::filesystem::path& file, const SourceLocation& named_at) {
  const std::string extension = fold_case(file.extension().string());
  for (const char* workbook : {".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}) {
    if (extension != workbook) continue;
    named_at.fail(
        fmt::format("'{}' is a workbook; save the sheet as CSV and name that file", file.string()));
  }
}

std::string read_bytes(const std::filesystem::path& file, const SourceLocation& named_at) {
  const auto refuse = [&](std::string_view cause) {
    named_at.fail(fmt::format("cannot read the data file '{}': {}", file.string(), cause));
  };
  const auto check_size = [&](size_t size) {
    if (size <= kMaxDataBytes) return;
    refuse(fmt::format("it is larger than the limit of {} MiB", kMaxDataBytes >> 20));
  };
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> stream(std::fopen(file.c_str(), "rb"));
  if (!stream) refuse(std::strerror(errno));
  std::string bytes;
  std::error_code no_size;  // a pipe has none
  if (const size_t size = std::filesystem::file_size(file, no_size); !no_size) {
    check_size(size);
    bytes.reserve(size);
  }
  char chunk[kChunkBytes];
  while (!std::feof(stream.get()) && !std::ferror(stream.get())) {
    const size_t count = std::fread(chunk, 1, kChunkBytes, stream.get());
    check_size(bytes.size() + count);
    bytes.append(chunk, count);
  }
  if (std::ferror(stream.get())) refuse(std::strerror(errno));
  return bytes;
}

[[noreturn]] void refuse_text(const std::filesystem::path& file, std::string_view fault,
                              std::string_view before) {
  const size_t line =
      1 + std::max(std::ranges::count(before, '\n'), std::ranges::count(before, '\r'));
  const std::string_view start = before.substr(before.find_last_of("\r\n") + 1);
  throw InputError(fmt::format(
      "{}:{}: the text {} {}; save the file as UTF-8, or name its encoding beside "
      "'file', as in encoding = \"windows-1252\" (western Europe), \"GB18030\" (China) or "
      "\"UTF-16\" (Excel's Unicode text)",
      file.string(), line, start.empty() ? "at the line's start" : "after " + quote_cell(start),
      fault));
}

}  // namespace

std::string read_data_text(const std::filesystem::path& file, const std::string& encoding,
                           const SourceLocation& named_at) {
  refuse_workbook(file, named_at);
  std::string bytes = read_bytes(file, named_at);
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    named_at.fail(
        fmt::format("unknown encoding {}; `iconv --list` names them", quote_cell(encoding)));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);

  std::string text;
  text.reserve(bytes.size());
  char* in = bytes.data();
  for (size_t in_left = bytes.size(); in_left > 0;) {
    char chunk[kChunkBytes];
    char* out = chunk;
    size_t out_left = kChunkBytes;
    const bool invalid =
        iconv(opened, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) && errno != E2BIG;
    char* null = std::find(chunk, out, '\0');
    text.append(chunk, null);
    if (null != out) refuse_text(file, "holds a null byte", text);
    if (invalid) refuse_text(file, "is not " + encoding, text);
  }
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  return text;
}

}  // namespace retrodict::impl
