#include "report/text.h"

#include <cmath>

#include "report/findings.h"
#include "report/fixtures.h"
#include "report/report.h"

namespace retrodict::impl {
namespace {

TEST(Numbers, ShowTheDigitsThatTheirErrorSupports) {
  EXPECT_EQ(estimate_text({-49.43127, 0.0061}), "-49.431 ± 0.006");
  EXPECT_EQ(estimate_text({210.12, 1.26}), "210.1 ± 1.3");
  EXPECT_EQ(estimate_text({3.14159e-12, 5e-14}), "3.14e-12 ± 5e-14");
  EXPECT_EQ(estimate_text({-0.0001, 0.5}), "0.0 ± 0.5");
  EXPECT_EQ(estimate_text({1.5, 0}), "1.5");
  EXPECT_EQ(estimate_text({}), kUnknownText);
  EXPECT_EQ(number_text(4567.8), "4570");
  EXPECT_EQ(number_text(1.2e9), "1.2e9");
  EXPECT_EQ(exponential_text(-2302.585), "1e-1000");
  EXPECT_EQ(count_text(1002003), "1,002,003");
}

TEST(Numbers, NeverRoundABeliefToCertainty) {
  EXPECT_EQ(percent_text(0.99996), "over 99.99%");
  EXPECT_EQ(percent_text(0.9996), "99.96%");
  EXPECT_EQ(percent_text(0.7), "70%");
  EXPECT_EQ(percent_text(1e-9), "under 0.01%");
}

TEST(Terminal, ColumnsLineUpAroundWideCharacters) {
  EXPECT_EQ(terminal_table({{"", "n"}, {{"浓度", "1"}, {"θ", "22"}}}, false),
            "         n\n  浓度   1\n  θ     22\n");
  EXPECT_EQ(shortened("浓度浓度浓度", 5), "浓…度");
}

TEST(Terminal, UsersTextCannotSteerIt) {
  Result result = ranked_result();
  const std::string hostile =
      "a\x1b[2J\r\xC2\x9B"
      "b";
  result.title = result.candidates[1].name = result.posterior[0].name = hostile;
  result.warnings.push_back({"code", hostile});
  const std::string text = result_text(result);
  EXPECT_EQ(text.find_first_of("\x1b\r"), std::string::npos);
  EXPECT_EQ(text.find("\xC2\x9B"), std::string::npos);
  EXPECT_TRUE(holds(text, "a\\u001b[2J"));
  EXPECT_TRUE(holds(result_text(result, true), "\x1b[1m"));
}

TEST(Answer, LeadsWithTheChoiceAndSaysWhereItFlips) {
  EXPECT_TRUE(result_text(ranked_result())
                  .starts_with("The data favour “narrow”: belief in it goes from 50% to 90%.\n"));
  EXPECT_TRUE(holds(answer_of(ranked_result()).detail, "exceed 9 to 1"));
}

TEST(Answer, DoesNotCreditTheDataWithAChoiceThatTheBeliefsMade) {
  Result result = ranked_result();
  result.candidates[0].log_bayes_factor.value = std::log(2);
  result.candidates[0].prior_belief = 0.05;
  const Answer answer = answer_of(result);
  EXPECT_FALSE(holds(answer.headline, "data favour"));
  EXPECT_TRUE(holds(answer.detail, "2 times as probable under “wide”"));
}

TEST(Answer, NamesATie) {
  Result result = ranked_result();
  result.tied_with = {0};
  EXPECT_EQ(answer_of(result).headline, "It is a tie between “narrow” and “wide”.");
}

TEST(Answer, AFlagComesBeforeIt) {
  Result result = ranked_result();
  result.warnings.push_back({"budget-spent", "out of time", true});
  EXPECT_TRUE(result_text(result).starts_with("UNRELIABLE"));
  EXPECT_TRUE(holds(result_text(result), "Failed: out of time"));
}

TEST(Tables, ALongVectorDoesNotCrowdOutWhatFollowsIt) {
  std::vector<Quantity> quantities;
  for (int i = 1; i <= 100; ++i) quantities.push_back({"u[" + std::to_string(i) + "]"});
  quantities.push_back({"sigma"});
  std::string names;
  for (const auto& row : quantity_table(quantities, 30).rows) names += row[0] + ";";
  EXPECT_EQ(names, "u[1];u[2];u[3];… 95 more;u[99];u[100];sigma;");
}

}  // namespace
}  // namespace retrodict::impl
