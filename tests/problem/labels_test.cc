#include <gmock/gmock.h>

#include "support/problems.h"

namespace retrodict::impl {
namespace {

using testing::ElementsAre;

const std::string kSubjects = R"toml(
  data = { ID = [3, 1, 2], y = [0, 0, 0] }
  constants.L = [[1, 0], [1, 1]]
  prior.u = { dist = "normal(0, 1)", by = "ID" }
  prior.v = { dist = "normal(0, 1)", by = "ID" }
  likelihood.y = "normal(u[ID] + v[ID], 1)"
)toml";

/// Each subject's `u` is ten times its label, and its `v` is its label.
NamedRows derived(const std::string& formula) {
  return problem_from(kSubjects + "derived.d = '" + formula + "'")
      .candidates[0]
      ->quantities(Matrix::repeat({30, 10, 20, 3, 1, 2}), Quantities::all_but_random);
}

size_t remarks_on(const std::string& formula) {
  const Problem problem = problem_from(kSubjects + "derived.d = '" + formula + "'");
  return std::ranges::count(problem.warnings, "position-not-label", &Warning::code);
}

TEST(Labels, PassThroughMatrices) {
  for (const std::string formula :
       {"(L @ [u, v])[2][ID]", "(L @ [u, v])[2, ID]", "([1, 1] @ [u, v])[ID]",
        "(transpose([u, v]) @ [1, 1])[ID]", "transpose(L @ [u, v])[ID, 2]",
        "(transpose([u, v]) @ transpose(L))[1:3, 2][ID]", "(diag(u + v) @ [1, 1, 1])[ID]",
        "(2 * [u + v, v] / 2)[1][ID]"}) {
    EXPECT_THAT(derived(formula).values.values(), ElementsAre(33, 11, 22)) << formula;
    EXPECT_EQ(remarks_on(formula), 0) << formula;
  }
}

TEST(Labels, NameTheElementsOfAProduct) {
  EXPECT_THAT(derived("(L @ [u, v])[2]").names, ElementsAre("d[3]", "d[1]", "d[2]"));
  EXPECT_THAT(derived("L @ [u, v]").names,
              ElementsAre("d[1,3]", "d[1,1]", "d[1,2]", "d[2,3]", "d[2,1]", "d[2,2]"));
}

TEST(Labels, DoNotGiveWayToPositionsInSilence) {
  EXPECT_EQ(remarks_on("([[1, 0, 0], [0, 1, 0], [0, 0, 1]] @ u)[ID]"), 1);
  EXPECT_EQ(remarks_on("u[1]"), 1);
  EXPECT_EQ(remarks_on("u[ID]"), 0);
  EXPECT_EQ(remarks_on("[5, 6, 7][ID]"), 0);
}

TEST(Labels, PickTheRowsOfATableThatHasTheSameColumn) {
  const Problem problem = problem_from(
      kSubjects + "tables.g = { ID = [2, 3, 1], w = [20, 30, 10] }\nderived.d = 'g.w[ID] + v[ID]'");
  const NamedRows rows = problem.candidates[0]->quantities(Matrix::repeat({30, 10, 20, 3, 1, 2}),
                                                           Quantities::all_but_random);
  EXPECT_THAT(rows.values.values(), ElementsAre(33, 11, 22));
}

TEST(Labels, NeverMeetATableInAnotherOrder) {
  for (const std::string line :
       {"derived.d = 'u * g.w'", "derived.d = 'g.w @ u'", "derived.d = 'max(u, g.w)'",
        "prior.z = { dist = 'normal(g.w, 1)', by = 'ID' }", "prior.z = { dist = 'g.w', by = 'ID' }",
        "likelihood.'g.w' = 'normal(u, 1)'"}) {
    const std::string toml = kSubjects + line + "\ntables.g.w = [1, 2, 3]\n";
    EXPECT_THAT(refusal_of(toml + "tables.g.ID = [1, 2, 3]"), testing::HasSubstr("by = \"g.ID\""))
        << line;
    EXPECT_EQ(refusal_of(toml + "tables.g.ID = [3, 1, 2]"), "") << line;
    EXPECT_EQ(refusal_of(toml), "") << line;
  }
}

}  // namespace
}  // namespace retrodict::impl
