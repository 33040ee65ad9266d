#include "core/instruction_set.h"

#include <atomic>

namespace retrodict::impl {
namespace {

std::atomic<InstructionSet>& current_set() {
  static std::atomic<InstructionSet> set = available_instruction_sets().back();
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

InstructionSet instruction_set() { return current_set().load(std::memory_order_relaxed); }

PinnedInstructionSet::PinnedInstructionSet(InstructionSet set)
    : before_(current_set().exchange(set)) {}

PinnedInstructionSet::~PinnedInstructionSet() { current_set() = before_; }

}  // namespace retrodict::impl
