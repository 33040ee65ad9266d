#pragma once

#include "problem/description.h"

namespace retrodict::impl {

/// The text of a problem file at `problem` that starts some candidates for a PEtab problem.
std::string petab_starter(const std::filesystem::path& yaml, const std::filesystem::path& problem,
                          const ConfigNode& options);

/// Its sizes, in a sentence.
std::string petab_outline(const petab::Definition& definition);

}  // namespace retrodict::impl
