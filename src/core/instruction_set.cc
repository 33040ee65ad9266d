#include "core/instruction_set.h"

#include <utility>

namespace retrodict::impl {
namespace {

InstructionSet& current_set() {
  static const InstructionSet widest = available_instruction_sets().back();
  thread_local InstructionSet set = widest;
  return set;
}

}  // namespace

std::vector<InstructionSet> available_instruction_sets() {
  std::vector<InstructionSet> sets{InstructionSet::baseline};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.push_back(InstructionSet::avx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
      sets.push_back(InstructionSet::avx512);
    }
  }
#endif
  return sets;
}

InstructionSet instruction_set() { return current_set(); }

PinnedInstructionSet::PinnedInstructionSet(InstructionSet set)
    : before_(std::exchange(current_set(), set)) {}

PinnedInstructionSet::~PinnedInstructionSet() { current_set() = before_; }

}  // namespace retrodict::impl
