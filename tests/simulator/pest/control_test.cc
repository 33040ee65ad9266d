#include <cmath>
#include <numbers>

#include "commands/check.h"
#include "commands/init.h"
#include "simulator/fixture.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

constexpr const char* kControlFile = R"(pcf
* control data
restart estimation
4 4 1 0 1
1 1 single point
* parameter groups
g relative 0.01 0.0 switch 2.0 parabolic
* parameter data
K:1   log   factor    2.0  0.02  2D+2  g  1.0  0.0  1  # conductivity
kv    tied  factor    0.5  0     0     g  2.0  1.0  1
start none  relative  1.0  -3    5     g  10   0.0  1
n     fixed relative  3.0  0     0     g  2.0  0.5  1
kv k:1
* observation groups
heads
* observation data
O4 0.0  0.0  heads
o2 2.5  2.0  heads
o1 3.0  0.5  heads
o3 12.0 0.25 heads
* model command line
cat model.in > model.out
* model input/output
.\model.tpl model.in
"read heads.ins" model.out
++forecasts(o4) ++lambdas(1, 10)
)";

/// A model whose four outputs are the four numbers that it is given.
class PestInit : public SimulatorTest {
 protected:
  PestInit() {
    write("model.tpl", "ptf ~\n~k:1          ~ ~kv           ~ ~start        ~ ~n   ~\n");
    write("read heads.ins", "pif ~\nl1 !o1! !o2! !o3! !o4!\n");
  }

  /// The problem file for the control file, once each first text is replaced by its second.
  std::string starter(const std::vector<std::pair<std::string, std::string>>& edits = {}) {
    std::string control = kControlFile;
    for (const auto& [old, fresh] : edits) control.replace(control.find(old), old.size(), fresh);
    return starter_for(control);
  }

  std::string starter_for(const std::string& control) {
    write("model.pst", control);
    for (const char* old : {"model.toml", "model.observations.csv"}) remove(setup.folder / old);
    init_problem(setup.folder / "model.pst", {}, {}, &unsupported);
    return read("model.toml");
  }

  Description description() const { return read_description(setup.folder / "model.toml"); }

  std::vector<std::string> unsupported;
};

TEST_F(PestInit, GivesPestsObjectiveFunction) {
  starter();
  EXPECT_TRUE(unsupported.empty());
  const TargetPtr target = load_problem(description()).candidates.front()->target();
  // The middle of the bounds is k = 2 and start = 1, so the model is given 2, 2 and 10.
  const double phi =
      std::pow(0.5 * (3 - 2), 2) + std::pow(2 * (2.5 - 2), 2) + std::pow(0.25 * 2, 2);
  EXPECT_NEAR(target->evaluate(Matrix::repeat(target->traits().centre)).log_likelihood[0],
              -phi / 2 + std::log(0.5 * 2 * 0.25) - 1.5 * std::log(2 * std::numbers::pi), 1e-9);
}

TEST_F(PestInit, WritesBoundsTransformsTiesAndForecasts) {
  const std::string text = starter();
  for (const char* part : {R"x(k_1 = "log_uniform(0.02, 200)")x", R"x(start_ = "uniform(-3, 5)")x",
                           R"x(k_1 = "lognormal(log(2), 2.30259, lower=0.02, upper=200)")x",
                           R"x(start_ = "normal(1, 2, lower=-3, upper=5)")x",
                           R"(kv = { input = "k_1", scale = 0.5, offset = 1 })", "\nn = 6.5\n",
                           "[start]\nk_1 = 2\nstart_ = 1\n", "[derived]\no4 = \"simulated_o4\""}) {
    EXPECT_TRUE(mentions(text, part));
  }
  const std::string checked = check_problem(description());
  EXPECT_TRUE(mentions(checked, "filled in from model.tpl"));
  EXPECT_TRUE(mentions(checked, "read by read heads.ins"));
}

TEST_F(PestInit, TakesObservationsOfAnyName) {
  for (const auto& names : {std::vector<std::string>{"001", "002", "010"},
                            {"total", "mean", "sd"},
                            {"2020-01-01", "2020-01-02", "2020-02-01"},
                            {"na", "yes", "no"},
                            {"1.10", "1.2", "1e3"},
                            {"well#1", "o'neil", "a;b"}}) {
    write("read heads.ins",
          "pif ~\nl1 !" + names[0] + "! !" + names[1] + "! !" + names[2] + "! !o4!\n");
    starter({{"o1 ", names[0] + " "}, {"o2 ", names[1] + " "}, {"o3 ", names[2] + " "}});
    EXPECT_EQ(thrown_by([&] { check_problem(description()); }), "");
  }
}

TEST_F(PestInit, MakesAPriorOfTheInformationOnSingleParameters) {
  const std::string text = starter({{"++fore", R"(* prior information
p1 1.0 * log(k:1) = 1.0 2.0 regul
p2 2.0 * start = 2.0 1.5 regul
p3 -1.0 * start
& = -3.5 4.0 regul
p4 1.0 * log(k:1) - 1.0 * start = 0 1 regul
++fore)"}});
  EXPECT_TRUE(mentions(text, "lognormal(log(10), 1.15129, "));  // ln 10 / 2
  EXPECT_TRUE(mentions(text, "normal(2.6, 0.2, "));             // (9 × 1 + 16 × 3.5) / 25
  EXPECT_EQ(unsupported,
            std::vector<std::string>{"prior information that joins several parameters: 'p4'"});
}

TEST_F(PestInit, NamesWhatIsNotSupported) {
  const std::string text = starter({{"0.25 heads", "0.25 less_than"},
                                    {"groups\nheads", "groups\nheads noise.cov"},
                                    {"g  10   0.0  1", "g 10 0 2"},
                                    {"cat model.in > model.out", "model.bat\nquick.bat"},
                                    {"++fore", "* regularisation\n1 1\n++parcov(a.unc) fore"}});
  EXPECT_EQ(unsupported.size(), 6);
  for (const char* part : {"'less_than'", "'noise.cov'", "DERCOM", "'model.bat'",
                           "'* regularisation'", "'parcov'", "simulated = 2"}) {
    EXPECT_TRUE(mentions(text, part));
  }
}

TEST_F(PestInit, ReadsTheFormWithExternalTables) {
  const std::string classic = starter();
  write("p.csv",
        "name,transform,value,lower_bound,upper_bound,scale,offset,partied,note\r\n"
        "k:1,log,2,0.02,200,,,,\"well #3, \"\"deep\"\", north\"\r\nkv,tied,0.5,,,2,1,K:1,\r\n"
        "start,none,1,-3,5,10,0,,\r\nn,fixed,3,,,2,0.5,,\r\n,,,,,,,,\r\n");
  write("o.txt",
        "OBSNME OBSVAL WEIGHT OBGNME standard_deviation\no4 0 0 heads 1\no2 2.5 2 heads none\n"
        "o1 3 1 heads 2\no3 12 1 heads 4\n");
  const std::string observations = read("model.observations.csv");
  EXPECT_EQ(starter_for(R"(pcf version=2
* control data keyword
forecasts o4
* parameter data external
p.csv
* observation data external
o.txt sep w missing_values none
* model command line
cat model.in > model.out
* model input
model.tpl model.in
* model output
'read heads.ins' model.out
)"),
            classic);
  EXPECT_EQ(read("model.observations.csv"), observations);
}

TEST_F(PestInit, CopiesTheModelsFilesAndNoOthers) {
  for (const char* name :
       {"1.ref", "2.ref", "3.ref", "4.ref", "5.ref", "model.nam", "solver", "model.in", "model.out",
        "model.rec", "old.toml", "old.observations.csv"}) {
    write(name, "");
  }
  const std::string text = starter({{"cat model.in > model.out", "solver model.nam"}});
  EXPECT_TRUE(mentions(text, R"(files = ["*.ref", "model.nam", "solver"])"));
  EXPECT_TRUE(mentions(text, R"(command = ["./solver", "model.nam"])"));
}

TEST_F(PestInit, MistakesArePointedAtAndNothingIsWritten) {
  const std::tuple<std::string, std::string, std::string> mistakes[] = {
      {"pcf", "ptf", "starts with the line 'pcf'"},
      {"0.02", "0.00", "model.pst:9:28: a log-transformed parameter needs"},
      {"-3 ", " 2 ", "outside the bounds"},
      {"fixed", "fxed", "not one of none, log"},
      {"kv k:1\n", "", "no parent is named"},
      {"kv k:1", "kv n", "a parent must be adjustable"},
      {"kv k:1", "kv = 2 * n", "secondary parameters"},
      {"o2 2.5", "o1 2.5", "'o1' is listed twice"},
      {"2.5", "2.5m", "'2.5m' is not a number"},
      {"o2 2.5", "o2 2,5", "'2,5' is not a number"},
      {"0.25 heads", "", "no value for"},
      {"(o4)", "(o5)", "there is no observation 'o5'"},
      {"tpl model.in", "tpl ..\\model.in", "must be inside it"},
      {"* observation data", "* observations", "'* observation data' is missing"},
      {"++fore", "* prior information\np 1 * k:1 = 1 1 g\n++fore", "write log(name)"}};
  for (const auto& mistake : mistakes) {
    const auto init = [&] { starter({{std::get<0>(mistake), std::get<1>(mistake)}}); };
    EXPECT_TRUE(mentions(thrown_by(init), std::get<2>(mistake)));
    EXPECT_FALSE(exists(setup.folder / "model.observations.csv"));
  }
}

}  // namespace
}  // namespace retrodict::impl
