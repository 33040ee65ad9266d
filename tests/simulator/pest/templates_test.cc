#include "forward/simulator/pest/templates.h"

#include <cfloat>
#include <cmath>

#include "forward/simulator/text.h"
#include "simulator/fixture.h"

namespace retrodict::impl {
namespace {

/// The templates, one after another, for K = 1/3 and v = (2, −5e-7).
std::string pest_filled(const std::vector<std::string>& texts, const std::string& parameters = "") {
  std::vector<pest::TemplateFile> files;
  for (const std::string& text : texts) files.emplace_back(SourceLocation::in_text("in.tpl", text));
  const SimulatorSetup setup{parse_json(R"({"parameters": {)" + parameters + "}}").value(),
                             {{"K", 1, true}, {"v", 2}}};
  std::string filled;
  for (const auto& each : pest::make_templates(std::move(files), setup)) {
    filled += each->fill({1.0 / 3, 2, -5e-7});
  }
  return filled;
}

TEST(PestTemplates, KeepEveryColumnAndLineEnd) {
  EXPECT_EQ(pest_filled({"ptf ~\r\nk ~k     ~~ V[1] ~ {{k}}\r\n~v[2]    ~"}),
            "k .3333333     2.0 {{k}}\r\n  -5.0e-07");
  EXPECT_EQ(pest_filled({"JTF $\n~$ k          $"}), "~0.333333333333");
}

TEST(PestTemplates, WriteAParameterAlikeInAllItsSpaces) {
  EXPECT_EQ(pest_filled({"ptf ~\n~k        ~|", "ptf #\n#k  #"}), "      .3333|.3333");
}

TEST(PestTemplates, FillFixedTiedAndRenamedSpaces) {
  EXPECT_EQ(
      pest_filled({"ptf ~\n~a   ~~b   ~~c:1 ~"},
                  R"("a": 7, "B": {"input": "v[1]", "scale": 3, "offset": -1}, "c:1": "v[1]")"),
      "   7.0   5.0   2.0");
}

TEST(PestTemplates, UseEveryCharacterThatASpaceHas) {
  EXPECT_EQ(pest::number_in_width(12345.678, 6), "12346.");
  EXPECT_EQ(pest::number_in_width(12345.678, 5), "1.2e4");
  EXPECT_EQ(pest::number_in_width(9.99996, 5), "10.00");
  EXPECT_EQ(pest::number_in_width(-1.23456789e-10, 12), "-1.23457e-10");
  EXPECT_EQ(pest::number_in_width(-12345.678, 4), std::nullopt);
  for (int power = -30; power <= 30; ++power) {
    for (size_t width = 8; width <= 25; ++width) {
      const double value = -std::pow(10.0, power) * std::sqrt(2.0);
      const std::string text = pest::number_in_width(value, width).value();
      EXPECT_LE(text.size(), width);
      // A sign, a digit, a point and "e-30" leave width − 7 decimals.
      // Reading it back rounds once more.
      const double rounding = 0.5 * std::pow(10.0, power + 7.0 - width);
      EXPECT_NEAR(std::stod(text), value, rounding + DBL_EPSILON * std::abs(value)) << text;
    }
  }
}

TEST(PestTemplates, MistakesArePointedAt) {
  const std::tuple<std::string, std::string, std::string> mistakes[] = {
      {"ptf ~\n\n a ~ k\n~", "", "in.tpl:3:4: this parameter space is not closed"},
      {"ptf ~\n~ ~", "", "must hold one name"},
      {"ptf ~\n~ kk ~", "", "in.tpl:2:1: 'kk' is not among the simulator's inputs"},
      {"ptf a\n", "", "cannot be the delimiter"},
      {"ptf ~\n~a~", R"("a": 12345)", "too narrow for 12345"},
      {"ptf ~\n~a   ~", R"("a": 1, "b": 2)", "no PEST template has a space for 'b'"},
      {"ptf ~\n~a   ~", R"("a": 1, "A": 2)", "given twice"}};
  for (const auto& mistake : mistakes) {
    const auto fill = [&] { pest_filled({std::get<0>(mistake)}, std::get<1>(mistake)); };
    EXPECT_TRUE(mentions(thrown_by(fill), std::get<2>(mistake)));
  }
}

}  // namespace
}  // namespace retrodict::impl
