#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "data/table.h"

namespace retrodict::impl {

using Options = std::vector<std::pair<std::string, ConfigNode>>;

inline ConfigNode text(const char* value) { return ConfigNode::of_text(value); }

/// A data file that lasts as long as the object.
struct DataFile {
  explicit DataFile(std::string_view content, std::string_view name = "table")
      : path(testing::TempDir() + fmt::format("{}-{}.csv", name, getpid())) {
    std::ofstream(path, std::ios::binary) << content;
  }
  ~DataFile() { std::filesystem::remove(path); }
  std::filesystem::path path;
};

inline ConfigNode table_of(const Options& options) {
  ConfigNode table;
  for (const auto& [key, value] : options) table.set(key, value);
  return table;
}

inline Table read(std::string_view content, const Options& options = {},
                  const Usage::Names& names = {}) {
  return read_table(DataFile(content).path, table_of(options), {names});
}

/// The columns of those names, or all, as "name=1 2;name=a b"; or the message that stands in the
/// way.
inline std::string digest(std::string_view content, const Options& options = {},
                          const Usage::Names& names = {}) {
  try {
    std::vector<std::string> parts;
    for (const Column& column : read(content, options, names).columns) {
      if (!names.empty() && !names.contains(column.name)) continue;
      if (!column.fault.empty()) return column.fault;
      parts.push_back(column.numbers.empty()
                          ? fmt::format("{}={}", column.name, fmt::join(column.texts, " "))
                          : fmt::format("{}={:.12g}", column.name, fmt::join(column.numbers, " ")));
    }
    return fmt::format("{}", fmt::join(parts, ";"));
  } catch (const InputError& error) {
    return error.what();
  }
}

inline void expect_parts(const std::string& message, std::initializer_list<const char*> parts) {
  for (const char* part : parts)
    EXPECT_NE(message.find(part), message.npos) << part << " in " << message;
}

inline void expect_message(std::string_view content, std::initializer_list<const char*> parts,
                           const Options& options = {}, const Usage::Names& names = {}) {
  expect_parts(digest(content, options, names), parts);
}

inline std::string doubts(std::string_view content, const Usage::Names& names,
                          const Options& options = {}) {
  return fmt::format("{}", fmt::join(read(content, options, names).doubts, "\n"));
}

}  // namespace retrodict::impl
