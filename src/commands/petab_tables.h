#pragma once

#include "commands/run.h"
#include "report/report.h"

namespace retrodict::impl {

/// PEtab's parameter and simulation tables at the favoured candidate's optimum, or at its draw of
/// highest likelihood. Medians would not do: along a curved valley they can fit nothing.
PetabTables fitted_petab_tables(const Run& run);

}  // namespace retrodict::impl
