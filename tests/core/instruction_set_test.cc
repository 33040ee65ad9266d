#include "core/instruction_set.h"

#include <gtest/gtest.h>

#include <thread>

namespace retrodict::impl {
namespace {

TEST(InstructionSet, OneThreadCannotUnpinAnother) {
  const InstructionSet widest = available_instruction_sets().back();
  {
    const PinnedInstructionSet pin(InstructionSet::baseline);
    std::thread([&] {
      EXPECT_EQ(instruction_set(), widest);
      const PinnedInstructionSet other(widest);
    }).join();
    EXPECT_EQ(instruction_set(), InstructionSet::baseline);
  }
  EXPECT_EQ(instruction_set(), widest);
}

}  // namespace
}  // namespace retrodict::impl
