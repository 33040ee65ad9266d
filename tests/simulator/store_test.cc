#include <cmath>
#include <numeric>
#include <thread>

#include "core/linalg.h"
#include "forward/simulator/database.h"
#include "simulator/fixture.h"

namespace retrodict::impl {
namespace {

using StoredRuns = SimulatorTest;

const std::string kEcho = "take; give $x";

/// g = x², which fails below 0.
class Square final : public ForwardModel {
 public:
  ForwardTraits traits() const override {
    return {.inputs = 1, .outputs = 1, .costly = true, .has_jacobian = true, .has_adjoint = true};
  }
  ForwardAnswer run(const Matrix& inputs, bool, Budget&) override {
    ForwardAnswer answer{inputs, inputs};
    for (size_t i = 0; i < inputs.cols(); ++i, ++points) {
      answer.outputs(0, i) *= inputs(0, i);
      answer.jacobians(0, i) *= 2;
      if (inputs(0, i) < 0) answer.failures.emplace_back(i, "negative");
    }
    return answer;
  }
  Matrix pull_back(const Matrix& inputs, const Matrix& weights, Budget&) override {
    ++points;
    return {1, 1, 2 * inputs(0, 0) * weights(0, 0)};
  }
  std::atomic<size_t> points = 0;
};

TEST_F(StoredRuns, SecondRunAsksOnlyForWhatIsNew) {
  run(*script(kEcho), {1, 2});
  const auto again = script(kEcho, R"("timeout": 50)");
  const ForwardAnswer answer = run(*again, {2, 3, 1});
  EXPECT_EQ(answer.outputs.values(), (Vector{2, 3, 1}));
  EXPECT_EQ(answer.reused, 2);
  EXPECT_EQ(calls(), 3);
  EXPECT_TRUE(again->warnings().empty());
}

TEST_F(StoredRuns, ChangedSimulatorNeitherUsesNorDestroysOldAnswers) {
  run(*script(kEcho), {1});
  const auto changed = script("take; give 9");
  EXPECT_EQ(run(*changed, {1}).outputs(0, 0), 9);
  EXPECT_TRUE(mentions(changed->warnings().at(0).message, "(the file 'model.sh')"));
  EXPECT_EQ(run(*script(kEcho), {1}).reused, 1);

  EXPECT_EQ(run(*script(kEcho, R"("version": "2")"), {1}).reused, 0);
  for (const char* mesh : {"coarse", "fine"}) {
    write("mesh", mesh);
    EXPECT_EQ(run(*script(kEcho, R"("files": "mesh")"), {1}).reused, 0);
  }
  setup.inputs[0].name = "y";
  EXPECT_EQ(run(*script(kEcho), {1}).reused, 0);
}

TEST_F(StoredRuns, EditDuringARunIsFlagged) {
  const auto edited = script(kEcho);
  run(*edited, {1});
  write("model.sh", "exit 1");
  EXPECT_TRUE(edited->warnings().at(0).flags);
}

TEST_F(StoredRuns, LogThatTheCommandNamesIsNoPartOfIt) {
  write("log.sh", R"(echo ran >>"$1"; echo '{"g": 1}')");
  write("old.log", "earlier\n");
  for (const char* keys :
       {R"("command": ["sh", "log.sh", "new.log"])",
        R"("command": ["sh", "log.sh", "old.log"], "ignore_files": "old.log")"}) {
    run(*model(keys), {1});
    EXPECT_EQ(run(*model(keys), {1}).reused, 1) << keys;
  }
}

TEST_F(StoredRuns, LongerTimeOutRetriesWhatTimedOut) {
  const std::string body = "take; [ $x = 2.0 ] && [ -e slow ] && exec sleep 300; give $x";
  run(*script(body), {1});
  write("slow", "");
  EXPECT_NE(failure_of(*script(body, R"("timeout": 0.1)"), 2), "");
  std::filesystem::remove(setup.folder / "slow");
  EXPECT_NE(failure_of(*script(body, R"("timeout": 0.1)"), 2), "");
  EXPECT_EQ(failure_of(*script(body, R"("timeout": 60)"), 2), "");
  EXPECT_EQ(failure_of(*script(body, R"("timeout": 0.1)"), 2), "");
}

TEST_F(StoredRuns, CrashesAreReplayedUnlessRetried) {
  const std::string body = "take; [ $x = 2.0 ] && { echo bad mesh >&2; exit 1; }; give $x";
  run(*script(body), {1, 2});
  EXPECT_TRUE(mentions(failure_of(*script(body), 2), "bad mesh"));
  EXPECT_EQ(calls(), 2);
  run(*script(body, R"("retry_failed": true)"), {1, 2});
  EXPECT_EQ(calls(), 3);
  Database store(setup.results / "store.sqlite");
  EXPECT_EQ(store.integer("SELECT count(*) FROM runs WHERE stderr = 'bad mesh\n'"), 2);
}

TEST_F(StoredRuns, MendedSurroundingsGetAFreshStart) {
  const std::string body = "take; [ -e licence ] && give $x";
  EXPECT_NE(failure_of(*script(body)), "");
  write("licence", "");
  EXPECT_EQ(failure_of(*script(body)), "");
}

TEST_F(StoredRuns, SuppliedModelIsStoredWithItsDerivatives) {
  const auto square = std::make_shared<Square>();
  for (int round = 0; round < 2; ++round) {
    const auto stored = with_store(square, setup.results, "square");
    const ForwardAnswer answer = stored->run(Matrix(1, 2, {3, -1}), true, budget);
    EXPECT_EQ(answer.jacobians(0, 0), 6);
    EXPECT_TRUE(std::isnan(answer.outputs(0, 1)));
    EXPECT_EQ(answer.failures.at(0).second, "negative");
    EXPECT_EQ(run(*stored, {3}).outputs(0, 0), 9);
    EXPECT_EQ(stored->pull_back(Matrix(1, 1, 3.0), Matrix(1, 1, 10.0), budget)(0, 0), 60);
    EXPECT_EQ(square->points, 3);
  }
  EXPECT_EQ(run(*with_store(square, setup.results, "other"), {3}).reused, 0);
}

/// The sum of 100 inputs.
class Total final : public ForwardModel {
 public:
  ForwardTraits traits() const override {
    return {.inputs = 100, .outputs = 1, .costly = true, .has_jacobian = true};
  }
  ForwardAnswer run(const Matrix& inputs, bool, Budget&) override {
    ForwardAnswer answer{Matrix(1, inputs.cols()), Matrix(100, inputs.cols(), 1.0)};
    for (size_t i = 0; i < inputs.cols(); ++i) answer.outputs(0, i) = sum(inputs.column(i));
    return answer;
  }
};

TEST_F(StoredRuns, LargeStoreOfFormat2KeepsItsRunsAndDigestsNewOnes) {
  const auto open = [&] { return with_store(std::make_shared<Total>(), setup.results, "total"); };
  const auto stored = [&](const char* sql) {
    return Database(setup.results / "store.sqlite").integer(sql);
  };
  Matrix points(100, 3, 1.0);
  points(99, 1) = 2;
  points(99, 2) = 3;
  open()->run(points.columns(0, 1), true, budget);
  Database(setup.results / "store.sqlite")
      .execute("CREATE TABLE padding AS SELECT zeroblob(34000000); PRAGMA user_version = 2");
  EXPECT_EQ(open()->run(points.columns(0, 2), false, budget).reused, 1);
  EXPECT_EQ(stored("PRAGMA user_version"), 3);
  EXPECT_EQ(stored("SELECT sum(length(request)) FROM runs"), 8 * (100 + 4));
  const auto again = open();
  const ForwardAnswer answer = again->run(points, false, budget);
  EXPECT_EQ(answer.reused, 2);
  EXPECT_EQ(answer.outputs.values(), (Vector{100, 101, 102}));
  EXPECT_EQ(again->run(points, true, budget).jacobians, Matrix(100, 3, 1.0));
  EXPECT_TRUE(again->warnings().empty());
}

TEST_F(StoredRuns, ArchiveKeepsEachArrayOnceForOneSimulator) {
  const Matrix first(2, 1, {1, 2}), second(1, 2, {1, 2});
  for (const Matrix& array : {first, second, first}) script(kEcho)->archive()->keep("fits", array);
  EXPECT_EQ(script(kEcho)->archive()->recall("fits"), (std::vector{first, second}));
  EXPECT_TRUE(script(kEcho)->archive()->recall("other").empty());
  EXPECT_TRUE(script("exit")->archive()->recall("fits").empty());
}

TEST_F(StoredRuns, SeveralRunsShareANewFolder) {
  const auto square = std::make_shared<Square>();
  Vector xs(200);
  for (size_t i = 0; i < xs.size(); ++i) xs[i] = i;
  {
    std::vector<std::jthread> runs(4);
    for (std::jthread& each : runs) {
      each = std::jthread([&] {
        EXPECT_EQ(run(*with_store(square, setup.results, "square", 1, 2), xs).outputs(0, 9), 81);
      });
    }
  }
  EXPECT_EQ(run(*with_store(square, setup.results, "square"), xs).reused, xs.size());
}

TEST_F(StoredRuns, FlippedByteIsNoticedAndTheRunMadeAgain) {
  const Vector xs = {1.25, 2.25}, array = {7.25};
  script("take; give ${x}5")->archive()->keep("fits", Matrix(1, 1, array));
  const Vector right = run(*script("take; give ${x}5"), xs).outputs.values();
  std::string bytes = read("results/store.sqlite");
  for (const double value : {right[0], array[0]}) {
    bytes.at(bytes.find(std::string(reinterpret_cast<const char*>(&value), sizeof value)) + 6) ^= 1;
  }
  write("results/store.sqlite", bytes);

  const auto again = script("take; give ${x}5");
  EXPECT_EQ(run(*again, xs).outputs.values(), right);
  EXPECT_EQ(calls(), 3);
  EXPECT_TRUE(again->archive()->recall("fits").empty());
  EXPECT_TRUE(mentions(again->warnings().at(0).message, "failed for 2 of"));
}

TEST_F(StoredRuns, CheckpointsKeepTheLogShortAmongSeveralWriters) {
  const auto square = std::make_shared<Square>();
  Vector xs(3000);
  std::iota(xs.begin(), xs.end(), 0);
  const auto open = with_store(square, setup.results, "keeps the log in being");
  run(*open, {1});
  {
    std::vector<std::jthread> runs;
    for (const char* name : {"a", "b", "c"}) {
      runs.emplace_back([&, name] { run(*with_store(square, setup.results, name, 1), xs); });
    }
  }
  EXPECT_LT(std::filesystem::file_size(setup.results / "store.sqlite-wal"), 60 << 20);  // of 90 MB
  Database store(setup.results / "store.sqlite");
  EXPECT_EQ(store.integer("SELECT count(*) FROM runs"), 3 * xs.size() + 1);
  EXPECT_EQ(store.integer("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
}

TEST_F(StoredRuns, ForeignFileIsRefusedAndLeftAlone) {
  const auto refusal = [&] { return thrown_by([&] { run(*script(kEcho), {1}); }); };
  const std::filesystem::path file = setup.results / "store.sqlite";
  run(*script(kEcho), {1});
  Database(file).execute("PRAGMA user_version = 4");
  EXPECT_TRUE(mentions(refusal(), "another version"));
  Database(file).execute("PRAGMA application_id = 0");
  EXPECT_TRUE(mentions(refusal(), "another program"));
  write("results/store.sqlite", "my notes");
  EXPECT_TRUE(mentions(refusal(), "not a database"));
  EXPECT_EQ(read("results/store.sqlite"), "my notes");
}

}  // namespace
}  // namespace retrodict::impl
