#include <set>

#include "report/fixtures.h"
#include "report/report.h"
#include "report/staged_file.h"

namespace retrodict::impl {
namespace {

namespace fs = std::filesystem;

std::string compact_summary(const Result& result) {
  std::string json = summary_json(result);
  std::erase_if(json, [](char byte) { return byte == ' ' || byte == '\n'; });
  return json;
}

std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

Result predicting_result() {
  Result result = ranked_result();
  result.prediction_inputs = {{"x", {"-1.5", "10"}}, {"site", {"=A1", "b"}}};
  result.predictions = {{"y[2]", 1, 2, 3, 4, 5, 6}};
  result.candidates[0].fitted = {{"mu[1]", 7}};
  return result;
}

TEST(Summary, HasTheFixedFieldsAndNullForWhatIsUnknown) {
  const std::string json = compact_summary(ranked_result());
  EXPECT_TRUE(json.starts_with(R"({"format":1,)"));
  EXPECT_TRUE(holds(json, R"("selected":"narrow","favoured":"narrow","tied_with":[],)"));
  EXPECT_TRUE(holds(json, R"("candidates":{"wide":{)"));
  EXPECT_TRUE(holds(json, R"("log_evidence":-10.0,"log_evidence_se":0.01,)"));
  EXPECT_TRUE(holds(json, R"("prior_odds_to_win":null,"tuned":{},"ess":null)"));
  EXPECT_TRUE(holds(json, R"("covariance":{"b":{"b":1.0,"a":0.0},"a":{"b":0.0,"a":1.0}})"));
  EXPECT_TRUE(
      holds(json, R"("a":{"mean":2.5,"sd":1.1,"mcse":0.02,"q05":1.0,"q50":2.5,"q95":4.0})"));
}

TEST(Summary, GivesAnOptimiserItsOptima) {
  Result result{.method = "mle"};
  result.candidates = {{.name = "prior", .parameters = {"b"}, .optima = {{{2}, {0.5}}, {{-2}}}}};
  const std::string json = compact_summary(result);
  EXPECT_TRUE(holds(json, R"("selected":null)"));
  EXPECT_TRUE(holds(json, R"("optimum":{"b":{"value":2.0,"se":0.5}})"));
  EXPECT_TRUE(holds(json, R"("other_optima":[{"optimum":{"b":{"value":-2.0,"se":null}})"));
  EXPECT_TRUE(holds(result_text(result), "The likelihood is greatest at b = 2.0 ± 0.5."));
}

TEST(Draws, LineUpByNameAndReadBackExactly) {
  EXPECT_EQ(draws_csv(ranked_result()),
            ".candidate,.chain,.draw,.log_likelihood,.log_prior,a,b\n"
            "wide,1,1,-1,,1,\nwide,1,2,-2,,0.1,\nwide,2,1,-3,,1e-300,\nwide,2,2,-4,,-4,\n"
            "narrow,1,1,-1,,1,1\nnarrow,1,2,-2,,0.1,0.1\nnarrow,2,1,-3,,1e-300,1e-300\n"
            "narrow,2,2,-4,,-4,-4\n");
}

TEST(Draws, KeepTheirOrderAcrossPieces) {
  constexpr size_t kCount = 50'001;
  Result result{.candidates = {candidate_with("c", 1, 0, {"a"})}};
  result.candidates[0].draws = {.values = Matrix(1, kCount), .chains = 1};
  std::string expected = ".candidate,.chain,.draw,.log_likelihood,.log_prior,a\n";
  for (size_t i = 0; i < kCount; ++i) {
    result.candidates[0].draws.values(0, i) = i;
    expected += "c,1," + std::to_string(i + 1) + ",,," + std::to_string(i) + "\n";
  }
  EXPECT_TRUE(draws_csv(result) == expected);
}

TEST(Draws, NamesStayTextInASpreadsheet) {
  Result result = ranked_result();
  result.candidates[0].name = "=cmd(\"a\", 1)";
  result.candidates[1].name = "'tis";
  EXPECT_TRUE(holds(draws_csv(result), "\n\"'=cmd(\"\"a\"\", 1)\",1,1,"));
  EXPECT_TRUE(holds(draws_csv(result), "\n''tis,1,1,"));
}

TEST(Predictions, StandBesideTheirInputs) {
  EXPECT_EQ(predictions_csv(ranked_result()), "");
  EXPECT_EQ(predictions_csv(predicting_result()),
            ".candidate,.kind,.name,.row,x,site,.mean,.sd,.mcse,.q05,.q50,.q95\n"
            ".averaged,prediction,y,2,10,b,1,2,3,4,5,6\nwide,fitted,mu,1,-1.5,'=A1,7,,,,,\n");
}

TEST(Folder, ASecondRunReplacesTheFirstAndLeavesTheRest) {
  const Scratch scratch;
  scratch.put("store.sqlite", "kept");
  scratch.put(".draws.csv.retrodict-partial", "left by a killed run");
  write_results(scratch.path, predicting_result(), {});
  EXPECT_EQ(scratch.get("predictions.csv"), predictions_csv(predicting_result()));
  write_results(scratch.path, ranked_result(), {});
  EXPECT_EQ(names_in(scratch.path),
            (std::set<std::string>{"draws.csv", "report.html", "store.sqlite", "summary.json"}));
  EXPECT_EQ(scratch.get("summary.json"), summary_json(ranked_result()));
}

TEST(Folder, NeverReplacesAFileOfSomeoneElse) {
  for (const char* name : {"summary.json", "draws.csv", "predictions.csv", "report.html"}) {
    for (const char* content : {"", "{\n  \"format\": 1,\n  \"mine\": true}"}) {
      const Scratch scratch;
      scratch.put(name, content);
      EXPECT_THROW(check_results_folder(scratch.path), InputError);
      EXPECT_THROW(write_results(scratch.path, ranked_result(), {}), InputError);
      EXPECT_EQ(names_in(scratch.path), std::set<std::string>{name});
      EXPECT_EQ(scratch.get(name), content);
    }
  }
}

TEST(Folder, RefusesANewerFormatALinkAndAFileInTheWay) {
  const Scratch scratch;
  const fs::path file =
      scratch.put("summary.json", "{\n  \"format\": 2,\n  \"program\": \"retrodict 9\"}");
  EXPECT_THROW(check_results_folder(scratch.path), InputError);
  EXPECT_THROW(check_results_folder(file), InputError);
  EXPECT_THROW(check_results_folder(file / "below"), InputError);
  fs::remove(file);
  fs::create_symlink("nowhere", scratch.path / "draws.csv");
  EXPECT_THROW(check_results_folder(scratch.path), InputError);
}

TEST(Folder, CheckingMakesNothing) {
  const Scratch scratch;
  check_results_folder(scratch.path / "new" / "deeper");
  EXPECT_TRUE(names_in(scratch.path).empty());
}

TEST(StagedFile, LeavesNoTraceUnlessCommitted) {
  const Scratch scratch;
  StagedFile(scratch.put("file", "old")).write("half of the ne");
  EXPECT_EQ(scratch.get("file"), "old");
  EXPECT_EQ(names_in(scratch.path).size(), 1u);
}

}  // namespace
}  // namespace retrodict::impl
