#pragma once

#include <cstdint>

#include "forward/simulator/solver.h"

namespace retrodict::impl {

/// The same in every version and on every machine, since stores hold it.
std::int64_t stable_hash(std::span<const double> values, std::uint64_t seed);
std::int64_t stable_hash(std::string_view bytes, std::uint64_t seed);

/// The identity's facts and a hash of each file that exists, one to a line, each "what: value".
std::string fingerprint(const Identity& identity);

/// Those of its words that name no file, or an empty one.
std::vector<std::string> absent_files(const Identity& identity);

/// In words, what differs between two fingerprints.
std::string changes_between(std::string_view before, std::string_view after);

}  // namespace retrodict::impl
