#pragma once

// The distributions whose arguments are whole vectors or matrices.

#include "problem/language/call_arguments.h"

namespace retrodict::impl {

struct VectorLaw {
  Family signature;  ///< the names alone
  Distribution (*read)(CallArguments& reader, const Expression& call,
                       const std::vector<const Expression*>& arguments);
};

const std::vector<VectorLaw>& vector_laws();
/// Null where there is none of that name.
const VectorLaw* find_vector_law(const std::string& name);

}  // namespace retrodict::impl
