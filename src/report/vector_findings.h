#pragma once

// Fields and long vectors in words and tables.

#include "report/findings.h"

namespace retrodict::impl {

inline constexpr const char* kVectorCaption = "Fields and long vectors, element by element";

/// The ranges of their means and sds, and the files that hold them.
TextTable vector_table(const Result& result);

/// "f, a field of 65,536 elements"; empty where the candidate has no such vector.
std::string field_phrase(const CandidateResult& candidate);

}  // namespace retrodict::impl
