#include "simulator/fixture.h"

namespace retrodict::impl {
namespace {

class Unwired : public SimulatorTest {
 protected:
  Unwired() { setup.inputs = {{"k", 1, true}, {"depth", 1, true}}; }

  /// The warning after finite differences at three points; empty if there is none.
  std::string warning_for(const std::string& formula) {
    write("g.awk", R"({ k = $2 + 0; depth = $4 + 0; printf "{\"g\": %.17g}\n", )" + formula + " }");
    const auto simulator = model(R"("command": ["awk", "-f", "g.awk"])");
    for (const double at : {0, 1, 2}) {
      simulator->run(Matrix::from_columns({{at, at}, {at + 0.1, at}, {at, at + 0.1}}), false,
                     budget);
    }
    for (const Warning& warning : simulator->warnings()) {
      if (warning.code == "simulator-ignores-input") return warning.message;
    }
    return "";
  }
};

TEST_F(Unwired, OutputsThatNeverChangeAreNamed) {
  EXPECT_TRUE(mentions(warning_for("5"), "same outputs at every point"));
}

TEST_F(Unwired, OneIdleInputIsNamedEvenFromStoredRuns) {
  for (int run = 0; run < 2; ++run) {
    EXPECT_TRUE(mentions(warning_for("2 * k"), "never changed with 'depth' alone"));
  }
}

TEST_F(Unwired, InputThatMattersAnywhereIsWired) {
  EXPECT_EQ(warning_for("k * depth"), "");
  EXPECT_EQ(warning_for("k + (depth > 2 ? depth : 0)"), "");
}

}  // namespace
}  // namespace retrodict::impl
