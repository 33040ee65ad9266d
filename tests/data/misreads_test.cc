// Each of these needs the right value, or a message that names the line.

#include "data/reading.h"
#include "problem/sources.h"

namespace retrodict::impl {
namespace {

const Options kPassesMidnight = {{"midnight", ConfigNode::of_flag(true)}};

TEST(Misreads, ABlankAmongAlignedCells) {
  EXPECT_EQ(digest("x    y     w\n1    100   7\n2          7\n     300   8\n4    400\n"),
            "x=1 2 nan 4;y=100 nan 300 400;w=7 7 8 nan");
  EXPECT_EQ(digest("# x y w\n  1.0  100.5   7\n 20.0          8\n"), "x=1 20;y=100.5 nan;w=7 8");
  EXPECT_EQ(digest("site     y   w\nKöln   100   7\nÅrhus        8\n"),
            "site=Köln Århus;y=100 nan;w=7 8");
  EXPECT_EQ(digest("x   y   w\n1       7\n2   5\n3       8\n4   6\n"),
            "x=1 2 3 4;y=nan 5 nan 6;w=7 nan 8 nan");
  expect_parts(doubts("x y w\n1 100 7\n20  7\n300 1 7\n", {"y"}), {":3:", "missing"});
}

TEST(Misreads, APointThatMaySetOffThousands) {
  for (const char* content : {"x\ty\n1\t1.250\n2\t980\n", "x|y\n1|1.250\n2|980\n",
                              "x y\n0 1.250\n0 980\n", "y\n1.250\n980\n"}) {
    expect_message(content, {":2:", "'1.250'", "decimal"}, {}, {"x", "y"});
    EXPECT_EQ(digest(content, {{"decimal", text(",")}}, {"y"}), "y=1250 980");
  }
  EXPECT_EQ(digest("x\ty\n1\t1.250\n2\t2.210\n", {}, {"y"}), "y=1.25 2.21");
  expect_parts(doubts("x\ty\n1\t1.250\n2\t2.210\n", {"y"}), {":2:", "decimal"});
  EXPECT_EQ(doubts("x\ty\n1\t1.250\n2\t2.210\n", {"x"}), "");
  EXPECT_EQ(doubts("x\ty\n0.5\t1.250\n2\t980\n", {"y"}), "");
}

TEST(Misreads, DigitsThatSpillIntoASpareColumn) {
  for (const char* content :
       {"x,y,\n1,980\n2,1,250\n", "x,y,\n1,3,\n2,1,5\n", "x,y,note\n1,980,\n2,1,250,\n",
        "x,z,y,\n1,980,5.5,\n2,1,250,6.5\n"}) {
    expect_message(content, {":3:", "one number"}, {}, {"x", "y"});
  }
  expect_parts(doubts("x,y,note\n1,980,ok\n2,1,250\n", {"x", "y"}), {":3:", "'1' and '250'"});
  expect_parts(doubts("x,y,note\n1,9.5\n2,8,5\n", {"x", "y"}), {":3:", "'8' and '5'"});
  EXPECT_EQ(doubts("x,y,flag\n1,98,\n2,12,1\n", {"x", "y"}), "");
  EXPECT_EQ(doubts("x,y,dose\n1,980,\n2,1,250\n", {"y", "dose"}), "");
}

TEST(Misreads, RowsOfStatistics) {
  for (const char* label :
       {"SD", "s.d.", "Std. Dev.", "SEM", "Mean (n=2)", "Mean ± SD", "Ecart-type", "%RSD"}) {
    expect_message(fmt::format("id,y\na,1\nb,3\n{},1.4\n", label), {":4:", label, "totals"});
  }
  EXPECT_EQ(digest("id,y\na,1\nb,3\nMean,2\nSD,1.4\nSE,1\nn,2\n",
                   {{"totals", ConfigNode::of_flag(true)}}),
            "id=a b;y=1 3");
  EXPECT_EQ(digest("state,y\nND,1\nSD,3\nTN,2\n", {}, {"y"}), "y=1 3 2");
  EXPECT_EQ(digest("land,y\nDK,1\nNO,3\nSE,2\n", {}, {"y"}), "y=1 3 2");
  expect_parts(doubts("id,y\na,1\nb,3\nSE,1\n", {"y"}), {":4:", "'SE'"});
}

TEST(Misreads, StatisticsAreToldByTheirNumbers) {
  for (const char* rows :
       {"A,10|A,12|Mean,11|SD,1.41|B,11|B,13|Mean,12|SD,1.41",
        "A,10|A,12|A Total,22|B,11|B,13|B Total,24|Grand Total,46",
        "A,10|A,12|A Ergebnis,22|B,11|B,13|B Ergebnis,24|Gesamtergebnis,46",
        "wet,10|wet,12|Medel,11|dry,11|dry,13|Medel,12",
        ("A,10|B,12|C,11|D,13|N,4|Mean,11.5|SD,1.29|SE,0.645|Min,10|Median,11.5|Max,13|CV%,11.2|"
         "Geometric Mean,11.45"),
        "A,10|B,12|C,11|D,13|Anzahl,4|Mittelwert,11.5|Standardabweichung,1.29",
        "A,10|B,12|C,11|D,13|Avg.,11.5|STDEV.S,1.29", "A,10|B,12|C,11|D,13|,11.5|,1.29",
        "Ann,10|Bob,12|Eva,11|Tom,13|Gemiddeld,11.5|Laagste,10",
        "Mean,11.5|SD,1.29|A,10|B,12|C,11|D,13"}) {
    std::string content = fmt::format("id,y|{}|", rows);
    std::ranges::replace(content, '|', '\n');
    EXPECT_EQ(digest(content, {{"totals", ConfigNode::of_flag(true)}}, {"y"}), "y=10 12 11 13")
        << rows;
  }
  expect_parts(doubts("id,y\nA,10\nB,13\nKeskiarvo,11.5\n", {"y"}),
               {":4:", "'Keskiarvo'", "totals"});
}

TEST(Misreads, ADatumMayEqualAStatistic) {
  for (const char* content :
       {"id,y\nA,10\nB,12\nC,11\n", "id,y\nA,10\nB,12\ncontrol,10\n",
        "id,y\nA,10\nA,12\ncontrol,11\ncontrol,9\n", "id,y\nAnn,10\nBob,12\nEva,14\nTom,12\n",
        "id,y\nNC,10\nND,12\nSD,11\nTN,9\n", "id,y\nA,5\nB,5\nblank,5\n"}) {
    EXPECT_EQ(doubts(content, {"y"}), "") << content;
    EXPECT_EQ(digest(content, {{"totals", ConfigNode::of_flag(true)}}), digest(content));
  }
}

TEST(Misreads, RowNamesWithNoHeader) {
  expect_message("x y site\n1 11 2.5 north\n2 12 4.1 south\n", {":2:", "row names"}, {},
                 {"x", "y"});
}

TEST(Misreads, AYearThatMayComeFirst) {
  const char* content = "t,y\n24.03.14,1\n24.03.15,2\n";
  expect_parts(doubts(content, {"t", "y"}), {":2:", "%y.%m.%d"});
  EXPECT_EQ(digest(content, {{"date_format", text("%y.%m.%d")}}, {"t"}), "t=0 1");
  EXPECT_EQ(doubts("t,y\n14.03.24,1\n15.03.24,2\n", {"t", "y"}), "");
}

TEST(Misreads, AWholeColumnInAnotherForm) {
  expect_message("x,y\n1,25%\n2,41%\n", {":2:", "most of the column"});
  expect_message("t,y\n28-Feb,1\n01-Mar,2\n", {":2:", "date_format"});
  expect_message("x,y\n1,25\n2,41*\n3,7\n", {":3:", "missing ="});
}

TEST(Misreads, AHeaderBehindSeveralHashes) {
  EXPECT_EQ(read("##Temp;Mass\n1;2\n3;4\n", {}, {"Temp", "Mass"}).columns[0].header, "Temp");
}

TEST(Misreads, AQuoteThatSwallowsARow) {
  expect_message("x,y,note\n1,2,\"long\n2,3,short\"\n3,4,\n", {":2:", "swallows"});
  expect_message("site,y\nA,1\n\",2\n\",3\nB,4\n", {":3:", "swallows"});
  EXPECT_EQ(digest("x,y,note\n1,2,\"wet,\ncold\"\n3,4,\n", {}, {"y"}), "y=2 4");
}

TEST(Misreads, TwoDigitYearsOnBothSidesOfThePivot) {
  expect_message("t,y\n14-Mar-68,1\n14-Mar-69,2\n", {":2:", "century"});
  expect_message("t,y\n1.3.70,1\n1.3.55,2\n", {":3:", "century"},
                 {{"date_format", text("%d.%m.%y")}});
  EXPECT_EQ(digest("t,y\n31-Dec-99,1\n01-Jan-00,2\n", {}, {"t"}), "t=0 1");
}

TEST(Misreads, ClockTimesThatPassMidnight) {
  const char* night = "t,y\n12:00,1\n18:00,2\n00:00,3\n06:00,4\n";
  expect_message(night, {":4:", "midnight = true"});
  EXPECT_EQ(digest(night, kPassesMidnight, {"t"}), "t=0 0.25 0.5 0.75");
  EXPECT_EQ(digest(night, {{"midnight", ConfigNode::of_flag(false)}}, {"t"}), "t=0.5 0.75 0 0.25");
  expect_parts(doubts("t,y\n09:00,1\n10:00,2\n08:00,3\n", {"t", "y"}), {":4:", "backwards"});
  expect_parts(
      doubts("t,y\n30/12,1\n31/12,2\n01/01,3\n", {"t", "y"}, {{"date_format", text("%d/%m")}}),
      {":4:", "New Year"});

  const char* dated = "day,t,y\n1,12:00,1\n1,18:00,2\n2,00:00,3\n2,06:00,4\n";
  EXPECT_EQ(digest(dated, {}, {"day", "t"}), "day=1 1 2 2;t=0.5 0.75 0 0.25");
  expect_message(dated, {"midnight"}, {}, {"t", "y"});
  EXPECT_EQ(doubts("t,y\n0:00:00,1\n6:00:00,2\n0:00:00,\n", {"t", "y"}), "");
}

TEST(Misreads, TimesPast24Hours) {
  EXPECT_EQ(digest("t\n12:00\n24:00\n120:00:00\n6.12:00:00\n"), "t=0 0.5 4.5 6");
  EXPECT_EQ(digest("t\n12:00:00\n36:00:00\n", {{"date_format", text("%H:%M:%S")}}), "t=0 1");
  EXPECT_EQ(
      digest("t\n01/02/2024 12:00\n01/02/2024 24:00\n", {{"date_format", text("%d/%m/%Y %H:%M")}}),
      "t=0 0.5");
  expect_message("t,y\n2024-03-14 12:00,1\n2024-03-14 24:30,2\n", {":3:"});
}

TEST(Misreads, ADurationCountsFromZero) {
  EXPECT_EQ(digest("t\n1 days 12:00:00\n2 days 00:00:00\n"), "t=1.5 2");
  EXPECT_EQ(digest("t,y\n0d 18:00:00,1\n0d 06:00:00,2\n", {}, {"t"}), "t=0.75 0.25");
  EXPECT_EQ(doubts("t,y\n0d 06:00:00,1\n0d 18:00:00,2\n0d 06:00:00,3\n", {"t", "y"}), "");
}

TEST(Misreads, TimesInRarerForms) {
  EXPECT_EQ(digest("t\n3/14/2024 00:00:00:000\n3/14/2024 00:05:37:500\n"), "t=0 0.00390625");
  EXPECT_EQ(digest("t,y\nThu Mar 14 06:00:00 2024,1\nFri Mar 15 18:00:00 2024,2\n", {}, {"t"}),
            "t=0 1.5");
  expect_message("t,y\n2024-03-14 06:00 EST,1\n", {":2:", "date_format"}, {}, {"t", "y"});
}

TEST(Misreads, AValuePastALimitIsCensored) {
  expect_message("x,y\n1,2\n2,<0.1\n", {":3:", "censored(", "lower=", "bias"});
  expect_message("x,y\n1,2\n2,> 3\n", {":3:", "censored(", "upper="});
}

/// A problem's data, read from files that stand for {0} and {1} in its text.
struct ReadProblem {
  ReadProblem(const char* toml, std::string_view first, std::string_view second = "")
      : description(parse_description(
            fmt::format(fmt::runtime(toml), files.emplace_back(first, "first").path.string(),
                        second_file(second)),
            "test.toml", {})),
        sources(description, warnings) {}

  std::string second_file(std::string_view content) {
    return files.emplace_back(content, "second").path.string();
  }
  std::string labels(const char* name) const {
    const Datum& datum = *sources.find(name);
    std::string all;
    for (size_t row = 0; row < datum.size(); ++row) all += datum.label(row) + ";";
    return all;
  }

  std::deque<DataFile> files;
  std::vector<Warning> warnings;
  Description description;
  Sources sources;
};

constexpr const char* kGrouped =
    "data.file = '{0}'\ntables.doses.file = '{1}'\nprior.u = {{ dist = 'normal(0, 1)', by = 'id' "
    "}}\n"
    "likelihood.y = 'normal(u[id], 1)'\n";

TEST(Labels, NumbersThatAreWrittenApartMakeTwoGroups) {
  const ReadProblem versions(kGrouped, "id,y\n1.1,1\n1.10,2\n2.50,3\n3.0,4\n03,5\n",
                             "id,mg\n1.10,5\n2.5,6\n");
  EXPECT_EQ(versions.labels("id"), "1.1;1.10;2.5;3;3;");
  EXPECT_EQ(versions.labels("doses.id"), "1.10;2.5;");
  EXPECT_TRUE(find_similar_labels(versions.sources.find("id")->column));
  const ReadProblem long_ones(kGrouped, "id,y\n12345678901234567,1\n12345678901234568,2\n",
                              "id\n7\n");
  EXPECT_EQ(long_ones.labels("id"), "12345678901234567;12345678901234568;");
  expect_parts(doubts("id,y\n12345678901234567,1\n12345678901234568,2\n", {"id"}),
               {":3:", "digits"});
}

TEST(Labels, AListKeepsApartTheNumbersOfAFile) {
  const ReadProblem mixed(
      "data.id = ['1.1', '1.10']\ntables.doses.file = '{0}'\nprior.u = {{ by = 'id' }}",
      "id,mg\n1.10,5\n");
  EXPECT_EQ(mixed.labels("doses.id"), "1.10;");
}

TEST(Labels, TextsThatPrintAlikeMakeOneGroup) {
  const ReadProblem alike(
      kGrouped, "id,y\nKöln,1\nKo\u0308ln,2\nA 1,3\nA\u00A01\u200B,4\n\u0410 1,5\nKoln,6\n",
      "id,mg\nKo\u0308ln,5\n");
  EXPECT_EQ(alike.labels("id"), "Köln;Köln;A 1;A 1;A 1;Koln;");
  EXPECT_EQ(alike.labels("doses.id"), "Köln;");
  const ReadProblem filtered("data = {{ file = '{0}', where = \"id == 'Köln'\" }}",
                             "id,y\nKo\u0308ln,1\nBonn,2\n");
  EXPECT_EQ(filtered.labels("y"), "1;");
}

TEST(Usage, ParametersDoNotChooseTheTable) {
  const ReadProblem fitted(
      "data.file = '{0}'\nlikelihood.y = 'normal(a + b * x, s)'\nprior = {{ a = 0, b = 1, s = 2 }}",
      "a,b,s\n1,2,3\n4,5,6\n7,8,9\n\nx,y\n1,2\n3,4\n");
  EXPECT_EQ(fitted.labels("y"), "2;4;");
}

TEST(Usage, TwoColumnsOfDatesInOneFormulaAreDoubted) {
  const ReadProblem crop("data.file = '{0}'\nmodel.age = 'cut - sown'",
                         "sown,cut\n2024-03-01,2024-03-11\n2024-03-02,2024-03-20\n");
  expect_parts(crop.warnings.at(0).message, {"cut - sown + 10"});
  const ReadProblem fixed(
      "data.file = '{0}'\nconstants.sown = ['2024-03-01']\nmodel.age = 'cut - sown'",
      "cut\n2024-03-11\n2024-03-20\n");
  expect_parts(fixed.warnings.at(0).message, {"cut - sown + 10"});
}

TEST(Lists, AreReadAsAFileIs) {
  const ReadProblem listed(
      "data = {{ t = ['2024-03-01', '', '2024-03-03'], 'Mass (kg)' = [1, -999, 3], missing = "
      "'-999' }}\n"
      "predict.t = ['2024-03-11']\nlikelihood.Mass = 'normal(t, 1)'",
      "");
  EXPECT_EQ(listed.sources.find("t")->column.numbers[2], 2);
  EXPECT_EQ(listed.labels("Mass"), "1;;3;");
  std::vector<Warning> warnings;
  EXPECT_EQ(listed.sources.read_new_inputs(listed.description, warnings).at(0).numbers, Vector{10});
}

}  // namespace
}  // namespace retrodict::impl
