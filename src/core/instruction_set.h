#pragma once

#include <vector>

namespace retrodict::impl {

enum class InstructionSet { baseline, avx2, avx512 };

/// The sets that this processor runs, the widest last.
std::vector<InstructionSet> available_instruction_sets();

/// The set that kernels use now: the widest available, unless one is pinned.
InstructionSet instruction_set();

/// Pins this thread, and the parallel loops that it starts, to one set for this object's lifetime.
class PinnedInstructionSet {
 public:
  explicit PinnedInstructionSet(InstructionSet set);
  ~PinnedInstructionSet();
  PinnedInstructionSet(const PinnedInstructionSet&) = delete;
  PinnedInstructionSet& operator=(const PinnedInstructionSet&) = delete;

 private:
  InstructionSet before_;
};

}  // namespace retrodict::impl

// A *_lanes.cc file defines `name` in one namespace per set. These declare and choose among them.
#define RETRODICT_DECLARE_PER_SET(declaration) \
  namespace baseline {                         \
  declaration;                                 \
  }                                            \
  namespace avx2 {                             \
  declaration;                                 \
  }                                            \
  namespace avx512 {                           \
  declaration;                                 \
  }
#ifdef __x86_64__
#define RETRODICT_FOR_SET(set, name)              \
  ((set) == InstructionSet::avx512 ? avx512::name \
   : (set) == InstructionSet::avx2 ? avx2::name   \
                                   : baseline::name)
#else
#define RETRODICT_FOR_SET(set, name) ((void)(set), baseline::name)
#endif
