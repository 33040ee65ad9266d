#include "commands/check.h"
#include "commands/init.h"
#include "report/fixtures.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

Result result_of_starter(const std::string& csv, const std::string& name = "data.csv") {
  const Scratch scratch;
  const Description description = read_description(init_problem(scratch.put(name, csv)));
  return run_problem(description, {.tolerance = 0.05, .threads = 1}).result;
}

std::string checked(const std::string& toml, const std::filesystem::path& folder = ".") {
  std::string text = check_problem(parse_description(toml, "test.toml", folder));
  for (size_t at = 0; (at = text.find("  ")) != std::string::npos;) text.erase(at, 1);
  return text;
}

TEST(Init, FindsTheTrendInASpreadsheetsColumns) {
  const Result result = result_of_starter(
      "No.;Dose "
      "(mg);Site;浓度\n1;2;a;4,1\n2;4;a;7,9\n3;6;b;\n4;8;b;16,2\n5;10;b;19,9\n6;12;b;24,1\n",
      "my \"data\".csv");
  EXPECT_TRUE(result.reliable());
  EXPECT_EQ(result.candidates.at(result.selected.value()).name, "trend");
  EXPECT_NEAR(quantity(result.candidates[0].posterior, "slope").q50, 2, 0.03);
}

TEST(Init, RunsWhateverTheColumns) {
  for (const char* csv : {"y\n3\n5\n4\n", "y\n7\n", "x,y\n1,0\n2,0\n", "x,y\n,1\n2,5\n3,4\n",
                          "sigma,slope,mu,level\n4,1,1,2\n2,1,1,5\n1,1,1,3\n",
                          "day,y\n2024-01-01,1e-9\n2024-02-01,3e-9\n2024-03-09,2e-9\n"}) {
    EXPECT_TRUE(result_of_starter(csv).reliable()) << csv;
  }
}

TEST(Init, PointsAtTheDataFromAnotherFolderAndKeepsItsOptions) {
  const Scratch scratch;
  std::filesystem::create_directory(scratch.path / "models");
  ConfigNode options;
  options.set("encoding", ConfigNode::of_text("latin1"));
  const auto problem = init_problem(scratch.put("d.csv", "x,y (\xB5m)\n5,1\n7,2\n"),
                                    scratch.path / "models/p.toml", options);
  EXPECT_TRUE(holds(scratch.get("models/p.toml"), "file = \"../d.csv\""));
  EXPECT_TRUE(holds(check_problem(read_description(problem)), "y (µm)"));
}

TEST(Init, ListsTheTablesThatItSeesAndFitsTheLargest) {
  const Scratch scratch;
  const auto problem = init_problem(
      scratch.put("d.csv",
                  "Operator,Ann\n\nBlank\nt,y\n1,0.1\n2,0.2\n\nSample\nt,y\n1,5\n2,7\n3,8\n\n"
                  "well,slope,lag\nA,1,2\nB,3,4\n"));
  for (const char* line :
       {"lines 4-6, 2 rows: t", "lines 9-12, 3 rows: t", "lines 14-16, 2 rows: well"}) {
    EXPECT_TRUE(holds(scratch.get("d.toml"), line));
  }
  EXPECT_TRUE(holds(check_problem(read_description(problem)), "5 to 8"));
}

TEST(Init, RefusesToReplaceAFileOrToFitText) {
  const Scratch scratch;
  scratch.put("data.toml", "mine");
  EXPECT_THROW(init_problem(scratch.put("data.csv", "y\n1\n2\n")), InputError);
  EXPECT_EQ(scratch.get("data.toml"), "mine");
  EXPECT_THROW(init_problem(scratch.put("words.csv", "a,b\nx,y\nz,w\n")), InputError);
}

TEST(Check, GivesEachPriorsQuantiles) {
  const std::string text = checked(
      "[data]\ny = [1, nan, 3]\n[likelihood]\ny = 'normal(m, s)'\n[prior]\nm = 'normal(10, 2)'\n"
      "[candidates.free]\ns = 'lognormal(q05=0.1, q95=40)'\n[candidates.known]\ns = 3\n");
  EXPECT_TRUE(holds(text, "y 2 1"));
  EXPECT_TRUE(holds(text, "m normal(10, 2) 6.71 10.00 13.29"));
  EXPECT_TRUE(holds(text, "2.00 40.0\n"));
  EXPECT_TRUE(holds(text, "s fixed at 3"));
}

TEST(Check, ReadsAProblemSavedOnWindows) {
  const Scratch scratch;
  std::filesystem::create_directory(scratch.path / "data");
  scratch.put("data/y.csv", "y\r\n1\r\n2\r\n");
  EXPECT_TRUE(holds(checked("\xEF\xBB\xBF[data]\r\nfile = 'data\\y.csv'\r\n[likelihood]\r\n"
                            "y = 'normal(0, 1)'\r\n",
                            scratch.path),
                    "2 rows"));
}

TEST(Check, StartsNoSimulatorButChecksItsTable) {
  const Scratch scratch;
  const std::string problem =
      "[data]\ny = 1\n[likelihood]\ny = 'normal(out, 1)'\n[prior]\nk = 'normal(0, 1)'\n"
      "[simulator]\ncommand = ['touch', 'ran']\ninputs = ['k']\noutputs = { out = 1 }\n";
  EXPECT_TRUE(holds(checked(problem, scratch.path), "not started"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path));
  EXPECT_THROW(checked(problem + "timeuot = 1\n", scratch.path), InputError);
}

}  // namespace
}  // namespace retrodict::impl
