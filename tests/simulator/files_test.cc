#include <cmath>

#include "forward/simulator/outputs.h"
#include "forward/simulator/placeholders.h"
#include "forward/simulator/text.h"
#include "simulator/fixture.h"

namespace retrodict::impl {
namespace {

using Templates = SimulatorTest;

std::string filled(const std::string& text) {
  return Pattern(text, SourceLocation::in_text("deck", text), {{"k", 1, true}, {"v", 3}},
                 Pattern::Strangers::refuse)
      .fill({1e-5, 1, -2.5, 300});
}

Vector numbers_from(const std::string& text, size_t count, OutputSource source = {}) {
  source.port = {"g", count};
  source.file = "out";
  return source.read(text);
}

TEST(Placeholders, FillScalarsElementsVectorsAndFixedColumns) {
  EXPECT_EQ(filled("k={{k}} {{ v[2] }}\r\n{{v}}"), "k=1.0e-05 -2.5\r\n1.0 -2.5 300.0");
  EXPECT_EQ(filled("{{k:10.2E}}|{{v:6.1f}}|{{v:.0f}}"), "  1.00E-05|   1.0  -2.5 300.0|1 -2 300");
  EXPECT_EQ(filled("{ {{{k}}} }"), "{ {1.0e-05} }");
  EXPECT_THROW(filled("{{v:4.1f}}"), FieldOverflow);
}

TEST(Placeholders, MistakesArePointedAt) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"\n  {{K}}", "deck:2:3: 'K' is not among the simulator's inputs; did you mean 'k'?"},
      {"{{k}\n}", "not closed"},
      {"{{", "not closed"},
      {"{{v[0]}}", "from 1 to 3"},
      {"{{v[4]}}", "from 1 to 3"},
      {"{{k:F10.3}}", "a format is"},
      {"{{k:999999999f}}", "a format is"}};
  for (const auto& mistake : mistakes) {
    EXPECT_TRUE(mentions(thrown_by([&] { filled(mistake.first); }), mistake.second));
  }
}

TEST(OutputFiles, NumbersAsFortranWritesThem) {
  EXPECT_EQ(numbers_from("1.5D+02 -.25d-1 +3. 0.1-100 1.0E+00-2.0E+00-300.5 1e-400", 8),
            (Vector{150, -0.025, 3, 1e-101, 1, -2, -300.5, 0}));
  const Vector lost = numbers_from("1 ******* NA", 3);
  EXPECT_TRUE(std::isnan(lost[1]) && std::isnan(lost[2]));
}

TEST(OutputFiles, EveryLayoutOfATableGivesTheSameColumn) {
  for (const char* text :
       {"t,head\n1,2.5\n2,-4\n", "\xEF\xBB\xBF\"t\",\"head\"\r\n1,\"2.5\"\r\n2,-4",
        "T;HEAD\n1;2.5\n\n2;-4\n", "# t head\n1\t2.5\n# note 7\n2\t-4\n",
        "Report\n*****\n t   head\n --- ---\n 1  2.5\n 2 -4\n\nEnd of run\n",
        "T (d)  HEAD (m)\n1 2.5\n2 -4\n", "t [d],head [m]\n1,2.5\n2,-4\n",
        "well, head\r\"A, north\", 2.5\rB 2, -4\r"}) {
    EXPECT_EQ(numbers_from(text, 2, {.column_name = "head"}), (Vector{2.5, -4})) << text;
    EXPECT_EQ(numbers_from(text, 2, {.column = 2}), (Vector{2.5, -4})) << text;
  }
}

TEST(OutputFiles, MarkerPicksItsLastTable) {
  const std::string report = "HEADS\n1 2\nHEADS at 9\n3 4\n5 6\nFLOWS\n7 8\nTotal = 26\n";
  EXPECT_EQ(numbers_from(report, 4, {.after = "HEADS"}), (Vector{3, 4, 5, 6}));
  EXPECT_EQ(numbers_from(report, 2, {.after = "HEADS", .column = 2}), (Vector{4, 6}));
  EXPECT_EQ(numbers_from(report, 1, {.after = "Total ="}), Vector{26});
}

TEST(OutputFiles, WhatCouldBeMisreadIsRefused) {
  const auto refusal = [](const std::string& text, const OutputSource& source) {
    return thrown_by([&] { numbers_from(text, 2, source); });
  };
  EXPECT_TRUE(mentions(refusal("1\n2\n3\n", {}), "gives 3 values, but `outputs` says 2"));
  EXPECT_TRUE(mentions(refusal("0,5 1,5\n2,5 3,5\n", {.column = 1}), "decimal commas"));
  EXPECT_TRUE(mentions(refusal("1 2", {.after = "HEADS"}), "lacks 'HEADS'"));
  EXPECT_TRUE(mentions(refusal("a b\n1 2", {.column_name = "c"}), "no column 'c'"));
  EXPECT_TRUE(mentions(refusal("model time head flow\n1 2 3\n4 5 6", {.column_name = "head"}),
                       "4 headings over 3 cells"));
}

TEST_F(Templates, EachRunHasAFolderOfItsOwn) {
  setup.workers = 3;
  setup.outputs = {{"g", 1}, {"h", 2}};
  write("deck.template", "{{x}}\n");
  write("mesh", "7\n");
  const auto legacy = script("[ -e out ] && exit 1; cat deck mesh >out; echo Result; cat",
                             R"("templates": "deck.template", "files": "mesh", "stdin": "deck",
                                "read": {"g": "-", "h": "out"})");
  EXPECT_EQ(run(*legacy, {1, 2, 3}).outputs, Matrix::from_rows({{1, 2, 3}, {1, 2, 3}, {7, 7, 7}}));
  EXPECT_TRUE(std::filesystem::is_empty(setup.results / "runs"));
}

TEST_F(Templates, FailedFolderIsKept) {
  write("deck", "x = {{x}}");
  const auto silent = script("echo diverged", R"("templates": "deck", "read": {"g": "out"})");
  EXPECT_TRUE(mentions(failure_of(*silent, 4), "did not write out: diverged"));
  EXPECT_EQ(read("results/runs/failed-1/deck"), "x = 4.0");
}

TEST_F(Templates, CopiedOutputOfAnOldRunIsNotRead) {
  std::filesystem::create_directory(setup.folder / "case");
  write("case/out", "5");
  const auto idle =
      script("true", R"("templates": [], "files": "case/", "read": {"g": "case/out"})");
  EXPECT_TRUE(mentions(failure_of(*idle), "did not write"));
}

TEST_F(Templates, EditedTemplateOrScriptIsAnotherSimulator) {
  const auto first_output = [&](const std::string& deck, const std::string& body) {
    write("deck", deck);
    return run(*script(body, R"("templates": "deck", "read": {"g": "-"})"), {1}).outputs(0, 0);
  };
  EXPECT_EQ(first_output("{{x}}\n5", "tail -1 deck"), 5);
  EXPECT_EQ(first_output("{{x}}\n6", "tail -1 deck"), 6);
  EXPECT_EQ(first_output("{{x}}\n6", "head -1 deck"), 1);
}

TEST_F(Templates, FilesTakePatternsAndANewMatchMakesAnswersStale) {
  const std::string keys = R"("command": ["sh", "-c", "cat *.dat sub/* | wc -l"], "templates": [],
                              "files": ["*.dat", "s?b/[ab].txt"], "read": {"g": "-"})";
  std::filesystem::create_directory(setup.folder / "sub");
  for (const char* name : {"a.dat", "b.dat", "sub/a.txt", "sub/c.txt"}) write(name, "line\n");
  EXPECT_EQ(run(*model(keys), {1}).outputs(0, 0), 3);
  write("c.dat", "line\n");
  EXPECT_EQ(run(*model(keys), {1}).outputs(0, 0), 4);
  EXPECT_TRUE(
      mentions(thrown_by([&] { script("", R"("files": ["*.msh"])"); }), "no file matches '*.msh'"));
}

TEST_F(Templates, APatternLeavesOutTheResults) {
  write("mesh", "");
  const std::string keys = R"("command": ["sh", "-c", "ls | wc -l"], "templates": [],
                              "files": ["*"], "read": {"g": "-"})";
  for (const double x : {1, 2}) EXPECT_EQ(run(*model(keys), {x}).outputs(0, 0), 1);
}

TEST_F(Templates, ABinaryOutputIsNamedAtTheFirstRun) {
  std::vector<float> heads(200);
  for (size_t i = 0; i < heads.size(); ++i) heads[i] = 50 + std::sin(0.1 * i);
  write("heads", std::string(reinterpret_cast<const char*>(heads.data()), 4 * heads.size()));
  write("out.ins", "pif ~\n~HEAD~ !g!\n");
  write("model.sh", R"sh(echo >>"$(dirname "$0")/calls"; cp heads out)sh");
  for (const std::string reader : {R"("read": {"g": "out"})", R"("instructions": "out.ins")"}) {
    write("calls", "");
    const auto binary =
        model(R"("command": ["sh", "model.sh"], "templates": [], "files": "heads", )" + reader);
    EXPECT_TRUE(mentions(thrown_by([&] { run(*binary, {1, 2, 3}); }),
                         "failed at its first point: out is binary"));
    EXPECT_EQ(calls(), 1);
  }
}

TEST(OutputFiles, TextInAnyScriptIsNotBinary) {
  using namespace std::string_literals;
  for (const std::string& text : {""s, "水位 = 1.5\r\n"s, "\f H\xF6he\t1.5\n\x1A"s,
                                  "a title with a stray\0 null\n 1.5 2.5 3.5\n"s}) {
    EXPECT_FALSE(is_binary(text)) << text;
  }
  EXPECT_TRUE(is_binary("1\0.\0005\0"s));
}

}  // namespace
}  // namespace retrodict::impl
