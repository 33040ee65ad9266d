#pragma once

#include <filesystem>
#include <string>

#include "core/config_node.h"

namespace retrodict::impl {

/// Writes a commented problem file for the columns of `data`, which runs as it is, and returns
/// where: at `problem`, or beside the data if that is empty. `options` holds any of [data]'s
/// options, such as `encoding`. Throws InputError rather than replace a file.
/// `data` may also be a PEST control file, whose parts that were left out go to `unsupported`, or a
/// PEtab problem.
std::filesystem::path init_problem(const std::filesystem::path& data,
                                   std::filesystem::path problem = {},
                                   const ConfigNode& options = {},
                                   std::vector<std::string>* unsupported = nullptr);

}  // namespace retrodict::impl
