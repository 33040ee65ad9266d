#pragma once

// Leave-one-out scores beside the evidence, for the terminal and the report.

#include "contract/result.h"
#include "report/text_table.h"

namespace retrodict::impl {

/// What was left out at a time: "observation", or "group of 'subject'".
std::string loo_fold_text(const Result& result);

/// The best score first. No rows unless the scores were asked for.
TextTable loo_table(const Result& result, size_t most);

/// Whether the scores and the evidence agree, and if not, why. Empty where either cannot rank.
std::string loo_against_evidence(const Result& result);

}  // namespace retrodict::impl
