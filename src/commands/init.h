#pragma once

#include <filesystem>
#include <string>

namespace retrodict::impl {

/// A commented problem file for the columns of `data`, which runs as it is once saved in `folder`.
std::string starter_problem(const std::filesystem::path& data, const std::filesystem::path& folder);

/// Saves that as `problem`, or beside the data if `problem` is empty, and returns where. Throws
/// InputError rather than replace a file.
std::filesystem::path init_problem(const std::filesystem::path& data,
                                   std::filesystem::path problem = {});

}  // namespace retrodict::impl
