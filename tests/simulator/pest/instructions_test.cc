#include "forward/simulator/pest/instruction_file.h"
#include "simulator/fixture.h"

namespace retrodict::impl {
namespace {

using PestModel = SimulatorTest;

Vector instructed(const std::string& instructions, const std::string& output) {
  return pest::InstructionFile(SourceLocation::in_text("out.ins", "pif ~\n" + instructions))
      .read(output);
}

TEST(PestInstructions, EachFindsItsNumber) {
  const std::tuple<std::string, std::string, Vector> cases[] = {
      {"l2 !a!\n\nL1 !b!", "1\r\n2\r\n3", {2, 3}},
      {"~DAY 2~\n~head~ !a!", "DAY 1\nhead 1\nDAY 2 head 2\nhead 3", {3}},
      {"~DAY~ ~flow~ !a!", "DAY head 1\nflow DAY 2\nDAY flow 3", {3}},
      {"l1 ~=~ ~=~ !a! ~%~", "a = 1 b=2.5%", {2.5}},
      {"l1 w w !a!", "1 2 3", {3}},
      {"l1 w w !a!", " 1 2 3", {2}},
      {"l1 !dum! w w !a!", " 1 2 3", {3}},
      {"l1 !DUM! !a! !dum! !b!", "well,1.5D+02,x\t-.25", {150, -0.25}},
      {"l1 t6 ~=~ !a!", "a = 1 b = 2", {2}},
      {"l1 [a]1:6 [b]7:12\n& [c]13:30", "123.45678.90-1.5", {123.45, 678.9, -1.5}},
      {"l1 [a]1:4", "1.2549", {1.25}},
      {"l1 [a]1:7", "1.5E+012.5E+01", {15}},
      {"l1 [a]1:2 [b]3:5", "123.5", {12, 3.5}},
      {"l1 t4 [a]5:8", "202412.5", {12.5}},
      {"l1 (a)5:6 (b)10:14 !c!", "x 123.456   7.5 8", {123.456, 7.5, 8}},
      {"l1 !a! ~-~ !b!", "1.5-2.5", {1.5, 2.5}},
      {"l1 !a! ~-~ !b!", "1.5e-3 - 2", {0.0015, 2}},
      {"l1 ~,~ !dum! ~,~ !a! ~,~ !b!", "day,,2,3", {2, 3}}};
  for (const auto& [instructions, output, numbers] : cases) {
    EXPECT_EQ(instructed(instructions, output), numbers) << instructions;
  }
}

TEST(PestInstructions, OutputThatDoesNotFitIsNeverGuessedAt) {
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"l1\nl2 !a!", "1\n2\n", "ends at line 2, for 'l2' at out.ins:3"},
      {"l1\n~Head~ !a!", "Head 1\nHEAD 2", "has no line with the marker below line 1"},
      {"l1 ~=~ !a!", "1\n= 2", "line 1 lacks the marker"},
      {"l1 !a! !b!", "1\n2", "has no further word"},
      {"l1 !a!", "dry", "has 'dry' in place of a number"},
      {"l1 [a]1:5", "1.5 2.5", "in place of a number"},
      {"l1 [a]1:10", " 3.0000000E+01", "has '3.0000000E+01', of which those columns hold only"},
      {"l1 [a]1:6", "3.0E+01", "hold only '3.0E+0'"},
      {"l1 [a]1:2", "125.5", "hold only '12'"},
      {"l1 [a]2:4", "-1.5", "hold only '1.5'"},
      {"l1 [a]2:5", "125.5", "hold only '25.5'"},
      {"l1 (a)2:3", "1   2", "is blank in those columns"},
      {"l1 (a)1:2 (b)4:8", "1.25 2.5", "has the previous number"},
      {"l1 [a]3:5", "1\t2.5", "has tabs"},
      {"l1 ~,~ !a!", "1,,3", "has an empty cell"},
      {"l1 !a! !b!", "1,5 2,5", "decimal commas"}};
  for (const auto& each : cases) {
    const auto read = [&] { instructed(std::get<0>(each), std::get<1>(each)); };
    EXPECT_TRUE(mentions(thrown_by(read), std::get<2>(each)));
  }
}

TEST(PestInstructions, MistakesArePointedAt) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"l1\n !a!", "out.ins:3:2: a line must start with"},
      {"& l1", "no line for & to continue"},
      {"l1 ~a", "not closed"},
      {"l0", "not an instruction"},
      {"l1 ! a !", "exclamation marks"},
      {"l1 [a]9:3", "first and last columns"},
      {"l1 (a) 1:3", "first and last columns"}};
  for (const auto& mistake : mistakes) {
    EXPECT_TRUE(mentions(thrown_by([&] { instructed(mistake.first, ""); }), mistake.second));
  }
}

TEST_F(PestModel, OutputsTakeTheirObservationsByName) {
  setup.outputs = {{"g", 2}, {"Flow", 1}};
  write("in.tpl", "ptf ~\n~x     ~ 20\n");
  write("first.ins", "pif ~\nl1 !a! !b!\n");
  write("second.ins", "pif ~\nl1 !flow! !unused!\n");
  const std::string keys = R"("command": ["sh", "-c", "cp model.in out; echo 30 40"],
      "templates": [["in.tpl", "model.in"]],
      "instructions": [["first.ins", "out"], ["second.ins", "-"]])";
  const auto first_point = [&](const std::string& names) {
    const Matrix outputs =
        run(*model(keys + R"(, "observations": {"g": )" + names + "}"), {1.5}).outputs;
    return Vector{outputs(0, 0), outputs(1, 0), outputs(2, 0)};
  };
  EXPECT_EQ(first_point(R"(["B", "a"])"), (Vector{20, 1.5, 30}));
  write("first.ins", "pif ~\nl1 !b! !a!\n");  // the stored answer is now stale
  EXPECT_EQ(first_point(R"(["B", "a"])"), (Vector{1.5, 20, 30}));
  EXPECT_TRUE(
      mentions(thrown_by([&] { first_point(R"(["a", "c"])"); }), "reads the observation 'c'"));
  EXPECT_TRUE(mentions(thrown_by([&] { first_point(R"(["a"])"); }), "a length of 1"));
  EXPECT_TRUE(mentions(thrown_by([&] { model(keys); }), "say which observations make up 'g'"));
  write("second.ins", "pif ~\nl1 !A!\n");
  EXPECT_TRUE(mentions(thrown_by([&] { model(keys); }),
                       "second.ins:2:4: the observation 'a' is read twice"));
}

TEST_F(PestModel, AValueTooWideForItsSpaceFailsOnlyItsPoint) {
  write("in.tpl", "ptf ~\n~x~\n");
  write("in.ins", "pif ~\nl1 !g!\n");
  const auto narrow = model(
      R"("command": ["cat", "in"], "templates": "in.tpl", "instructions": [["in.ins", "-"]])");
  EXPECT_EQ(failure_of(*narrow, 12), "");
  EXPECT_TRUE(mentions(failure_of(*narrow, 1234), "too wide for its space of 3"));
}

}  // namespace
}  // namespace retrodict::impl
