#include <numeric>

#include "forward/simulator/database.h"
#include "simulator/fixture.h"

namespace retrodict::impl {
namespace {

/// A persistent g = x, which misbehaves while the file `faulty` exists.
class LineOrder : public SimulatorTest {
 protected:
  LineOrder() {
    write("faulty", "");
    std::iota(xs.begin(), xs.end(), 1);
  }

  /// `slip` follows the answer for x = 3.
  std::shared_ptr<ForwardModel> slipping(const std::string& slip, const std::string& feed = "") {
    return persistent(feed + "while take; do sleep 0.01; give $x; " +
                      "if [ $x = 3.0 ] && [ -e faulty ]; then sleep 0.05; " + slip + "; fi; done");
  }
  std::shared_ptr<ForwardModel> persistent(const std::string& body) {
    return script(body, R"("persistent": true)");
  }
  /// `say` prints the answer to the request that was read last.
  std::shared_ptr<ForwardModel> numbered(const std::string& loop) {
    return script(R"(say() { echo "{\"g\": $1, \"n\": $n}"; }
                     while IFS=' ,}' read -r _ x _ n _; do )" +
                      loop + "; done",
                  R"("persistent": true, "request_id": "n")");
  }
  /// Why the run stops, at the latest when it is over.
  std::string complaint(ForwardModel& model) {
    return thrown_by([&] {
      run(model, xs);
      model.warnings();
    });
  }
  std::int64_t count(const char* sql) const {
    return Database(setup.results / "store.sqlite").integer(sql);
  }

  Vector xs = Vector(12);
};

TEST_F(LineOrder, ExtraAnswerLeavesNothingWrongForTheNextRun) {
  for (const char* feed : {"", "cat | "}) {  // a relay reads ahead, as `docker run -i` does
    for (const char* slip : {"give $x", "give 99"}) {
      std::filesystem::remove_all(setup.results);
      write("faulty", "");
      EXPECT_TRUE(mentions(complaint(*slipping(slip, feed)), "more than one line")) << feed << slip;
      EXPECT_GE(count("SELECT count(*) FROM withdrawn_runs"), 2);
      std::filesystem::remove(setup.folder / "faulty");
      EXPECT_EQ(run(*slipping(slip, feed), xs).outputs.values(), xs) << feed << slip;
    }
  }
}

TEST_F(LineOrder, RepeatedAnswerIsCaughtBeforeAnyWrongOneIsStored) {
  EXPECT_NE(complaint(*slipping("give $x", "cat | ")), "");
  EXPECT_EQ(count("SELECT count(*) FROM withdrawn_runs WHERE request != reply"), 0);
}

TEST_F(LineOrder, RepeatedAnswerDoesNotPassForThatOfAPointThatCrashes) {
  const auto crashing = persistent(
      "while take; do [ $x = 2.0 ] && { sleep 0.1; exit 1; }; give $x; sleep 0.2; give $x; done");
  EXPECT_EQ(run(*crashing, {1, 2}).failures.size(), 1);
}

TEST_F(LineOrder, RunThatEndsInAnErrorStillWithdraws) {
  thrown_by([&] { run(*slipping("give 99", "cat | "), xs); });
  EXPECT_EQ(count("SELECT count(*) FROM runs"), 0);
}

TEST_F(LineOrder, EarlierRunsAreNotWithdrawn) {
  run(*slipping("give $x"), {-1, -2});
  EXPECT_NE(complaint(*slipping("give $x")), "");
  EXPECT_EQ(run(*slipping("give $x"), {-1, -2}).reused, 2);
}

TEST_F(LineOrder, LateMessageFailsNoPointAndWithdrawsNothing) {
  complaint(*slipping("echo converged"));
  EXPECT_GE(count("SELECT count(*) FROM runs"), 2);
  EXPECT_EQ(count("SELECT count(*) FROM runs WHERE request != reply"), 0);
}

TEST_F(LineOrder, HonestHabitsAreNotMistakenForIt) {
  for (const char* body :
       {"while take; do give 7; done", "while take; do give 7; done; exit 1",
        "while take; do give $x; done; give 0", "while take; do give $x; done; echo bye",
        "while take; do give $x; sleep 0.06; done",
        R"(while :; do take && give $x || echo '{"error": "?"}'; done)"}) {
    const auto honest = persistent(body);
    EXPECT_EQ(complaint(*honest), "") << body;
    const ForwardAnswer again = run(*honest, xs);
    EXPECT_EQ(again.reused, xs.size()) << body;
    EXPECT_TRUE(again.failures.empty()) << body;
  }
}

TEST_F(LineOrder, EchoedNumberMakesOtherLinesHarmless) {
  setup.workers = 2;
  const auto noisy = numbered("echo solving; say $x; sleep 0.01; say $x; echo '{\"steps\": 4}'");
  EXPECT_EQ(run(*noisy, xs).outputs.values(), xs);
  EXPECT_TRUE(noisy->warnings().empty());
}

TEST_F(LineOrder, TimeOutTellsWhatCameInPlaceOfAnAnswer) {
  const std::string keys = R"("persistent": true, "timeout": 0.3)";
  EXPECT_TRUE(mentions(failure_of(*script("take; printf solving; sleep 30", keys)), "'solving'"));
  EXPECT_TRUE(mentions(failure_of(*script("take; sleep 30", keys), 2), "flushes"));
}

TEST_F(LineOrder, MissingOrWrongNumberStopsTheRun) {
  EXPECT_TRUE(mentions(complaint(*numbered("give $x")), "must repeat its request's 'n'"));
  EXPECT_TRUE(mentions(complaint(*numbered("n=1; say $x")), "At request 2"));
  EXPECT_TRUE(mentions(complaint(*numbered("say 0; sleep 0.05; say $x")), "two different"));
  EXPECT_EQ(count("SELECT count(*) FROM runs"), 0);
}

}  // namespace
}  // namespace retrodict::impl
