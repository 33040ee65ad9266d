#include "contract/inference.h"

#include <algorithm>

namespace retrodict::impl {

bool Inference::flagged() const { return std::ranges::any_of(warnings, &Diagnostic::flags); }

}  // namespace retrodict::impl
