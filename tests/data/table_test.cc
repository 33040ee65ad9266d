#include "data/table.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "core/limits.h"
#include "data/reading.h"

namespace retrodict::impl {
namespace {

TEST(Table, ReadsTheSameDataHoweverItWasSaved) {
  for (const char* content : {
           "x,y\n1.5,20\n-2,4000.25\n",
           "x,y\r\n1.5,20\r\n-2,4000.25",
           "x,y\r1.5,20\r-2,4000.25\r",
           "\uFEFF\"x\",\"y\"\n\"1.5\",\"20\"\n\"-2\",\"4000.25\"\n",
           "x;y\n1,5;20\n-2;4000,25\n",
           "x;y\n1,5;20\n-2;4.000,25\n",
           "x;y\n1,5;20\n−2;4\u00A0000,25\n",
           "x,y\n\"1,5\",20\n-2,\"4000,25\"\n",
           "x,y\n+1.5,2e1\n-2,\"4,000.25\"\n",
           "x,y\n１.５,2.0D+01\n-2,4'000.25\n",
           "x\ty\n1.5\t20\n-2\t4000.25\n",
           "x|y\n1.5|20\n-2|4000.25\n",
           "  x      y\n 1.5     20\n-2   4000.25\n",
           "x , y \n 1.5 , 20\n  \n-2,\t4000.25\n\n\n",
           "x,y,,\n1.5,20,,\n,,,\n-2,4000.25,,\n,,,\n",
           "x,y\n1.5,20,\n-2,4000.25,\n",
           "sep=;\nx;y\n1.5;20\n-2;4000.25\n",
           "```csv\nx,y\n1.5,20\n-2,4000.25\n```\n",
           "Trial 7\nx,y\n1.5,20\n-2,4000.25\n",
           "Trial 7,\n,\nx,y\n1.5,20\n-2,4000.25\n",
           "Trial 7, morning\n\nx;y\n1,5;20\n-2;4000,25\n",
           "Operator,Ann\nRows,2\nSaved,2024-03-01\n\nx,y\n1.5,20\n-2,4000.25\n",
           "# a comment, with \"a quote\nx,y\n1.5,20\n# another\n-2,4000.25\n",
           "# x,y\n1.5,20\n-2,4000.25\n",
           "# x y\n1.5 20\n-2 4000.25\n",
           "x (mm),y [1/s]\n1.5,20\n-2,4000.25\n",
           "x,y\nmm,1/s\n1.5,20\n-2,4000.25\n",
           "x,y\n-,-\n1.5,20\n-2,4000.25\n",
           "Measured,\nx,y\n1.5,20\n-2,4000.25\n",
           "x,y\n1.5,20\nx,y\n-2,4000.25\n",
           "x,y\n1.5,20\n-2,4000.25\n\nSource: the lab book\n",
       }) {
    EXPECT_EQ(digest(content), "x=1.5 -2;y=20 4000.25") << content;
  }
}

TEST(Table, ReadsOneColumn) {
  EXPECT_EQ(digest("y\n1,5\n2\n2,25\n"), "y=1.5 2 2.25");
  EXPECT_EQ(digest("my y (mm)\n1.5\nNA\n"), "my_y=1.5 nan");
  EXPECT_EQ(digest("t\n2024-03-01 06:00\n2024-03-01 18:00\n2024-03-02 06:00\n"), "t=0 0.5 1");
  EXPECT_EQ(digest("x,y\n1,5\n2,25\n"), "x=1 2;y=5 25");
}

TEST(Table, KeepsTextAndLines) {
  const Table table = read("title\n\nsite,y\n\"a, \"\"b\"\"\nc\",1\n\n5\" pipe,2\n");
  EXPECT_EQ(table.columns[0].texts, (std::vector<std::string>{"a, \"b\"\nc", "5\" pipe"}));
  EXPECT_EQ(table.lines, (Indices{4, 7}));
  EXPECT_EQ(read("id,y\n#1,5\n#2,6\n").columns[1].numbers, (Vector{5, 6}));
}

TEST(Table, ReadsMissingValues) {
  EXPECT_EQ(digest("x,y\n1,\n2,NA\n3,n/a\n4,#N/A\n5,-\n6,NaN\n7,null\n8\n#N/A,1\n"),
            "x=1 2 3 4 5 6 7 8 nan;y=nan nan nan nan nan nan nan nan 1");
  EXPECT_EQ(digest("x,y\n1,-999.0\n2,n.d.\n3,4\n", {{"missing", text("-999 | n.d.")}}),
            "x=1 2 3;y=nan nan 4");
}

TEST(Table, NamesColumns) {
  EXPECT_EQ(digest(",Body mass (kg),浓度（mg/L）,t (s),t (min),2020,log(y)\n0,1,2,3,4,5,6\n"),
            "column1=0;Body_mass=1;浓度=2;t_s=3;t_min=4;x2020=5;log_y=6");
  EXPECT_EQ(
      digest("Rate (1/s),rate\n1,2\n", {{"columns", table_of({{"rate", text("Rate (1/s)")}})}}),
      "rate=1");
  EXPECT_EQ(digest("1,2\n3,4\n", {{"header", ConfigNode::of_flag(false)}}),
            "column1=1 3;column2=2 4");
  EXPECT_EQ(digest("site,2019,2020\nA,1,2\nB,3,5\n"), "site=A B;x2019=1 3;x2020=2 5");
  expect_message("x,x\n1,2\n", {":1: 2 columns are called 'x'", "column1"});
  expect_message("x,y\n1,2\n", {"no column headed 'z'"},
                 {{"columns", table_of({{"a", text("z")}})}});
  expect_message("1,2\n3,4\n", {":1:", "header = false"});

  const Table table = read("CONC,Größe,k,K,ab,AB\n1,2,3,4,5,6\n");
  EXPECT_EQ(find_column(table, "conc"), &table.columns[0]);
  EXPECT_EQ(find_column(table, "GRÖßE"), &table.columns[1]);
  EXPECT_EQ(find_column(table, "K"), &table.columns[3]);
  EXPECT_EQ(find_column(table, "Ab"), nullptr);
}

TEST(Table, TurnsDatesIntoDaysSinceTheEarliest) {
  for (const char* cells :
       {"2024-03-14\n2024-02-28", "2024/3/14\n2024/2/28", "14/03/2024\n28/02/2024",
        "3/14/2024\n2/28/2024", "14.03.2024\n28.02.2024", "14 Mar 2024\n28 February 2024",
        "14-Mar-24\n28-Feb-24", "2024年3月14日\n2024年2月28日",
        "\"Mar 14, 2024\"\n\"Feb 28, 2024\"", "2024-03-14T01:00:00+01:00\n2024-02-28T00:00:00Z",
        "3/14/2024 1:30 PM\n2/28/2024 13:30"}) {
    EXPECT_EQ(digest(fmt::format("day\n{}\n", cells), {{"separator", text(",")}}), "day=15 0")
        << cells;
  }
  EXPECT_EQ(digest("t,y\n06:00,1\n18:00:00,2\n"), "t=0 0.5;y=1 2");
  EXPECT_EQ(digest("t\n20240301\n20240228\n", {{"date_format", text("%Y%m%d")}}), "t=2 0");
  EXPECT_EQ(read("t,y\n1970-01-03 12:00,1\n").columns[0].date_origin, 2.5);
  EXPECT_NEAR(read("t,y\n10:00:00,1\n10:00:00.25,2\n").columns[0].numbers[1] * 86400, 0.25, 1e-9);
  expect_message("t,y\n2023-02-28,1\n2023-02-30,2\n", {":3:", "'2023-02-30'", "date"});
}

TEST(Table, FindsLabelsThatDifferByASlip) {
  EXPECT_TRUE(find_similar_labels({.texts = {"treated", "untreated", "Treated."}}));
  EXPECT_FALSE(find_similar_labels({.texts = {"1.5 mg", "15 mg", "1.5 mg"}}));
}

TEST(Table, ReadsTruthValues) { EXPECT_EQ(digest("x,ok\n1,TRUE\n2,false\n"), "x=1 2;ok=1 0"); }

TEST(Table, NamesWhatIsAmbiguousAndTheKeyThatSettlesIt) {
  const char* thousands = "x,y\n1,\"1,234\"\n2,7\n";
  expect_message(thousands, {":2:", "'1,234'", "decimal"});
  EXPECT_EQ(digest(thousands, {{"decimal", text(".")}}), "x=1 2;y=1234 7");
  EXPECT_EQ(digest(thousands, {{"decimal", text(",")}}), "x=1 2;y=1.234 7");
  EXPECT_EQ(digest("x;y\n0,5;1,234\n"), "x=0.5;y=1.234");
  EXPECT_EQ(digest("x,y\n1,1.234\n"), "x=1;y=1.234");
  expect_message("x;y\n0,5;1.234\n", {"'1.234'", "decimal"});

  const char* dates = "t,y\n03/04/2024,1\n05/04/2024,2\n";
  expect_message(dates, {":2:", "'03/04/2024'", "date_format"});
  EXPECT_EQ(digest(dates, {{"date_format", text("%d/%m/%Y")}}), "t=0 2;y=1 2");
  EXPECT_EQ(digest(dates, {{"date_format", text("%m/%d/%Y")}}), "t=0 61;y=1 2");
  expect_message("t,y\n03/04/2024,1\n05/14/2024,2\n", {":3:", "does not fit"},
                 {{"date_format", text("%d/%m/%Y")}});

  const char* totals = "site,y\nA,1\nB,2\nTotal,3\n";
  expect_message(totals, {":4:", "'Total'", "totals = true"});
  EXPECT_EQ(digest(totals, {{"totals", ConfigNode::of_flag(true)}}), "site=A B;y=1 2");
  EXPECT_EQ(digest(totals, {{"totals", ConfigNode::of_flag(false)}}), "site=A B Total;y=1 2 3");
  expect_message("x,y\n1,1.5\n2,2\n,3.5\n", {":4:", "totals"});
  EXPECT_EQ(digest("x,y\n0,0\n1,2\n2,4\n3,6\n"), "x=0 1 2 3;y=0 2 4 6");

  const char* latin = "site,y\nA,1\nK\xF6ln,2\n";
  expect_message(latin, {":3:", "'K'", "encoding"});
  EXPECT_EQ(digest(latin, {{"encoding", text("windows-1252")}}), "site=A Köln;y=1 2");
  const std::string_view wide("\xFF\xFEy\0\n\0001\0", 8);
  expect_message(wide, {"UTF-16"});
  EXPECT_EQ(digest(wide, {{"encoding", text("UTF-16")}}), "y=1");
}

TEST(Table, NamesTheCellThatIsWrong) {
  expect_message("x,y\n1,2\n2,about 3\n3,4\n", {":3:", "'about 3'", "column 'y'"});
  expect_message("site,y\nA,<0.1\nB,2\nC,3\n", {":2:", "'<0.1'"});
  expect_message("x,y\n1,2\n#DIV/0!,3\n", {":3:", "#DIV/0!"});
  expect_message("x;y\n1;2.5\n2;3,5\n", {":3:", "decimal mark"});
  expect_message("x,y\n1,2\n2,1,234\n3,4\n", {":3:", "3 cells"});
  expect_message("s,y\n\"a,1\n\"b\",2\nc,3\n", {":2:", "quote"});
  expect_message("x,y\n1,2\n2,\x1B[2J3\n", {"' [2J3'"});
  expect_message("", {"no data"});
  expect_message("x,y\n", {"no rows"});
  EXPECT_EQ(digest("x,y\n1,2\n2,oops\n3,4\n", {{"skip", text("3")}}), "x=1 3;y=2 4");
}

TEST(Table, SaysWhichDoubtfulRowsItLeftOut) {
  const Table table = read("x,y\ns,m\n1,2\n#2,3\n3,4\n4,5\n");
  ASSERT_EQ(table.notes.size(), 2);
  EXPECT_EQ(table.lines, (Indices{3, 5, 6}));
}

TEST(Table, RefusesInputPastItsLimits) {
  expect_message(std::string(kMaxDataColumns + 1, ',') + "x", {"limit", "columns"});
  std::string ragged = "x";
  for (size_t j = 0; j < 10'000; ++j) ragged += fmt::format(",c{}", j);
  for (size_t i = 0; i < 10'000; ++i) ragged += "\n1,2";
  expect_message(ragged, {"limit", "cells"});
  const DataFile sparse("");
  std::filesystem::resize_file(sparse.path, kMaxDataBytes + 1);
  EXPECT_THROW(read_table(sparse.path, {}), InputError);
}

TEST(Table, ReadsAMatrix) {
  const auto matrix = [](const char* content) { return read_matrix(DataFile(content).path, {}); };
  const Matrix expected = Matrix::from_rows({{1, 0.5}, {0.5, 2}});
  EXPECT_EQ(matrix("1,0.5\n0.5,2\n"), expected);
  EXPECT_EQ(matrix("1;0,5\r\n0,5;2"), expected);
  EXPECT_EQ(matrix("# made by savetxt\n1.0e+00 5.0e-01\n5.0e-01 2.0e+00\n"), expected);
  EXPECT_EQ(matrix("1,5\n2,7\n"), Matrix::from_rows({{1, 5}, {2, 7}}));
  EXPECT_THROW(matrix("a,b\n1,2\n"), InputError);
  EXPECT_THROW(matrix("1,2\n3\n"), InputError);
}

RC_GTEST_PROP(Table, ReadsBackAnyNumbersExactly,
              (const std::vector<std::pair<double, double>>& rows)) {
  RC_PRE(!rows.empty());
  std::string content = "x,y\n";
  for (const auto& [x, y] : rows) content += fmt::format("{},{}\n", x, y);
  const Table table = read(content, {{"totals", ConfigNode::of_flag(false)}});
  for (size_t i = 0; i < rows.size(); ++i) {
    RC_ASSERT(std::pair(table.columns[0].numbers.at(i), table.columns[1].numbers.at(i)) == rows[i]);
  }
}

}  // namespace
}  // namespace retrodict::impl
