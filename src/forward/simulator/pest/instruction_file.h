#pragma once

#include "core/matrix.h"
#include "forward/simulator/pest/syntax.h"

namespace retrodict::impl::pest {

struct Instruction {
  enum class Kind { advance, primary, secondary, whitespace, tab, fixed, semi_fixed, non_fixed };
  Kind kind = Kind::advance;
  std::string text;            ///< a marker, or an observation's name in lower case
  size_t first = 0, last = 0;  ///< columns, from 1; `first` is also the n of "ln" and "tn"
  std::string_view spelling;   ///< a view into the file
  size_t line = 0;             ///< of the file

  bool reads_number() const { return kind >= Kind::fixed; }
  /// Whether that number is kept: "dum" only moves the cursor.
  bool is_observation() const { return reads_number() && text != "dum"; }
};

/// A PEST instruction file: how to find the observations in one file of a model's output.
struct InstructionFile {
  explicit InstructionFile(SourceLocation text);

  /// A value for each observation, in order. Throws UnreadableOutput, whose message follows the
  /// output file's name.
  Vector read(std::string_view output) const;

  SourceLocation file;
  std::vector<Instruction> instructions;
};

}  // namespace retrodict::impl::pest
