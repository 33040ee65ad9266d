// Problems that load, but may not say what their authors mean.

#include <gmock/gmock.h>

#include "support/problems.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;

/// The message of the remark with that code; empty if there is none.
std::string remark(const std::string& code, const std::string& toml) {
  for (const Warning& warning : problem_from(toml).warnings) {
    if (warning.code == code) return warning.message;
  }
  return "";
}

const std::string kDosing = R"toml(
  prior.k = "uniform(0.01, 1)"
  ode.time = "TIME"
  ode.start = 0
  ode.by = "ID"
  ode.states.gut = { initial = 0, rate = "-gut" }
  ode.states.blood = { initial = 0, rate = "gut - k * blood" }
  likelihood.DV = "normal(blood, 1)"
  data.ID = [1, 1, 1, 2]
  data.TIME = [0, 0, 2, 1]
)toml";
const std::string kDoseFirst = "data.AMT = [100, 0, 0, 0]\ndata.DV = [nan, 4, 3, 0]\n";
const std::string kSampleFirst = "data.AMT = [0, 100, 0, 0]\ndata.DV = [0, nan, 3, 0]\n";

std::string doses_into(const std::string& state) {
  return "ode.events = [{ at = 'TIME', state = '" + state + "', add = 'AMT' }]\n";
}

TEST(Remarks, WhereHasRemovedEveryEvent) {
  const std::string toml = kDosing + kDoseFirst + doses_into("gut");
  EXPECT_EQ(remark("no-events", toml), "");
  EXPECT_THAT(remark("no-events", toml + "data.where = 'AMT == 0'"), HasSubstr("'where'"));
}

TEST(Remarks, EveryAmountIsZeroWhateverTheParameters) {
  EXPECT_THAT(remark("no-events", kDosing + kDoseFirst + R"toml(
    data.where = "AMT == 0"
    ode.events = [{ at = "TIME", state = "gut", add = "k * AMT" }])toml"),
              HasSubstr("'gut' never happen"));
}

TEST(Remarks, ASampleIsListedAfterADoseAtTheSameTime) {
  EXPECT_THAT(remark("sample-before-event", kDosing + kDoseFirst + doses_into("blood")),
              HasSubstr("row 2"));
  EXPECT_EQ(remark("sample-before-event", kDosing + kSampleFirst + doses_into("blood")), "");
  EXPECT_EQ(remark("sample-before-event", kDosing + kDoseFirst + doses_into("gut")), "");
}

TEST(Remarks, ATableOfEventsLacksTheGroupsColumn) {
  const std::string toml = kDosing + kDoseFirst + R"toml(
    ode.events = [{ at = "dose.TIME", state = "gut", add = "dose.AMT" }]
    tables.dose.TIME = [0, 0]
    tables.dose.AMT = [100, 50]
  )toml";
  EXPECT_THAT(remark("events-shared", toml + "tables.dose.SUBJ = [1, 2]"), HasSubstr("SUBJ"));
  EXPECT_EQ(remark("events-shared", toml + "tables.dose.ID = [1, 2]"), "");
}

/// Samples of S1 and S2, and a table of two doses.
std::string dosed(const std::string& ids, const std::string& times,
                  const std::string& rest = "ode.by = 'id'\ndata.t = [0, 24]") {
  return R"toml(
    prior.k = "uniform(0.01, 1)"
    ode.time = "t"
    ode.states.A = { initial = 0, rate = "-k * A" }
    ode.events = [{ at = "g.t", state = "A", add = "g.mg" }]
    likelihood.c = "normal(A, 1)"
    data.id = ["S1", "S2"]
    data.c = [0, 1]
    tables.g.mg = [100, 100]
    tables.g.id = )toml" +
         ids + "\ntables.g.t = " + times + "\n" + rest;
}

TEST(Remarks, AnEventBelongsToNoObservedGroup) {
  EXPECT_TRUE(problem_from(dosed("['S2', 'S2']", "[0, 12]")).warnings.empty());
  EXPECT_THAT(remark("events-unmatched", dosed("['S1', 'X']", "[0, 0]")), HasSubstr("element 2"));
  EXPECT_THAT(refusal_of(dosed("['S1', '']", "[0, 12]")), HasSubstr("element 2 of 'g.id'"));
  const std::string filter = "\ndata.where = 'c == 0'";
  EXPECT_EQ(remark("events-unmatched", dosed("['S1', 'S2']", "[0, 0]") + filter), "");
  EXPECT_THAT(remark("events-unmatched", dosed("['S1', 's01']", "[0, 0]") + filter),
              HasSubstr("did you mean 'S1'"));
}

TEST(Remarks, EventsHaveGroupsButTheOdeHasNone) {
  EXPECT_THAT(remark("events-shared", dosed("['S1', 'S2']", "[0, 0]", "data.t = [0, 24]")),
              HasSubstr("by = \"id\""));
}

TEST(Remarks, EventsKeepAnotherTimeThanTheObservations) {
  const std::string ids = "['S1', 'S2']";
  EXPECT_THAT(remark("event-times", dosed(ids, "['00:00', '12:00']")), HasSubstr("plain numbers"));
  EXPECT_THAT(remark("event-times", dosed(ids, "[0, 720]")), HasSubstr("element 2"));
  EXPECT_THAT(refusal_of(dosed(ids, "[0, nan]")), HasSubstr("element 2 of 'g.t'"));
  const std::string dated = "ode.by = 'id'\ndata.t = ['2024-03-01 02:00', '2024-03-02 02:00']";
  EXPECT_THAT(refusal_of(dosed(ids, "['02:00', '12:00']", dated)), HasSubstr("no date"));
  EXPECT_THAT(refusal_of(dosed(ids, "['2024-03-01T02:00+02:00', '2024-03-01T14:00+02:00']", dated)),
              HasSubstr("time zone"));
}

TEST(Remarks, SubjectsShareADosingTableWithNoBy) {
  std::string toml = kDosing + kDoseFirst + doses_into("gut");
  EXPECT_EQ(remark("events-shared", toml), "");
  toml.erase(toml.find("ode.by"), std::string("ode.by = 'ID'").size());
  EXPECT_THAT(remark("events-shared", toml), HasSubstr("by = \"ID\""));
}

TEST(Remarks, APredictionCannotGiveDoses) {
  const std::string toml =
      kDosing + kDoseFirst + doses_into("gut") + "predict = { ID = 1, TIME = [5, 6]";
  EXPECT_EQ(remark("inputs-not-replaced", toml + " }"), "");
  EXPECT_THAT(remark("inputs-not-replaced", toml + ", AMT = [9, 0] }"), HasSubstr("'AMT'"));
}

TEST(Remarks, ACandidatesEntryReplacesNothing) {
  const std::string toml =
      kDosing + "data.DV = [0, 0, 0, 0]\npenalty.size = 'k^2'\n[candidates.other]\n";
  EXPECT_THAT(remark("unused-entry", toml + "penalty.siez = 0"), HasSubstr("mean 'size'"));
  EXPECT_THAT(remark("unused-entry", toml + "ode.states.Gut = { initial = 1, rate = '-Gut' }"),
              HasSubstr("mean 'gut'"));
  EXPECT_EQ(remark("unused-entry", toml + "penalty.size = 0\node.states.gut.rate = 'food'\n"
                                          "ode.states.food = { initial = 1, rate = '-food' }"),
            "");
}

TEST(Remarks, APriorIsMadeFromTheObservations) {
  const std::string toml =
      "data = { x = [1, 2], y = [1, 3] }\nlikelihood.y = 'normal(a, 1)'\nprior.a = 'normal(0, 1)'\n"
      "[candidates]\nplain = {}\n";
  EXPECT_THAT(remark("data-in-prior", toml + "own.a = 'normal(mean(y), 1)'"), HasSubstr("'a'"));
  EXPECT_THAT(remark("data-in-prior", toml + "own.penalty.fit = '(a - y)^2'"), HasSubstr("'fit'"));
  EXPECT_EQ(remark("data-in-prior", toml + "own.a = 'normal(mean(x), 1)'"), "");
}

TEST(Remarks, ARecurrenceReadsANumberThatIsNotObserved) {
  const std::string toml =
      "recurrence.states.m = { initial = 0, next = 'ifelse(is_missing(y), m, y)' }\n"
      "likelihood.y = 'normal(m, 1)'\n[data]\nok = [1, 0, 1]\nobserved = 'ok'\n";
  EXPECT_THAT(remark("unobserved-input", toml + "y = [1, -999, 2]"), HasSubstr("'y'"));
  EXPECT_EQ(remark("unobserved-input", toml + "y = [1, nan, 2]"), "");
}

TEST(Remarks, NoObservationIsLeft) {
  const std::string model = "likelihood.y = 'normal(a, 1)'\nprior.a = 'normal(0, 1)'\n";
  EXPECT_THAT(remark("no-observations", model + "data.y = [nan, nan]"), HasSubstr("the prior"));
  EXPECT_EQ(remark("no-observations", model + "data.y = [nan, 1]"), "");
}

TEST(Remarks, APenaltyThatDiffersBetweenCandidatesIsAnUnnormalisedPrior) {
  const auto penalised = [](const std::string& penalty, const std::string& strength) {
    return remark("unnormalised-penalty",
                  "data.y = 1\nlikelihood.y = 'normal(x, 1)'\nprior.x = 'normal(0, s)'\n"
                  "model.penalty = '" +
                      penalty + "'\nlikelihood.log_density = '-penalty'\nprior.s = " + strength);
  };
  EXPECT_THAT(penalised("s * x^2", "{ each = [1, 100] }"), HasSubstr("differs"));
  EXPECT_THAT(penalised("s * x^2", "{ tune = [1, 100] }"), HasSubstr("tuned"));
  EXPECT_EQ(penalised("x^2", "{ each = [1, 100] }"), "");
  EXPECT_EQ(penalised("s * (x - y)^2", "{ each = [1, 100] }"), "");
}

}  // namespace
}  // namespace retrodict::impl
