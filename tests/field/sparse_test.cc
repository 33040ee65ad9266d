#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "support/problems.h"

namespace retrodict::impl {
namespace {

const std::string kBanner = "%%MatrixMarket matrix ";

/// A problem in which the constant A is that file, and `out` is that formula.
std::string with_matrix(const std::string& text, const std::string& formula) {
  const std::string file = testing::TempDir() + "retrodict-sparse-test.mtx";
  std::ofstream(file, std::ios::binary) << text;
  return "constants.A.file = '" + file + "'\nderived.out = '" + formula +
         "'\ndata.y = 0\nlikelihood.y = 'normal(a, 1)'\nprior.a = 2";
}

Vector value_with(const std::string& text, const std::string& formula) {
  Vector values;
  for (const Quantity& one : result_from(with_matrix(text, formula)).posterior) {
    if (one.name.starts_with("out")) values.push_back(one.mean);
  }
  return values;
}

TEST(MatrixMarket, IsReadHoweverItWasSaved) {
  for (const std::string& text :
       {kBanner + "coordinate real general\n2 2 3\n1 1 4\n2 1 -1\n1 2 -1\n",
        kBanner + "coordinate integer symmetric\n% d\xE9j\xE0\n\n2 2 2\n1 1 4\n2 1 -1",
        "\xEF\xBB\xBF" + kBanner +
            "Coordinate Real Symmetric\r\n2\t2 3\r\n 1 1 +.3D1\r\n1 1 1\r\n1 2 -1e0\r\n\r\n",
        kBanner + "array real general\n2 2\n4\n-1\n-1\n0\n",
        kBanner + "array real symmetric\n2 2\n4\n-1\n0\n"}) {
    EXPECT_EQ(value_with(text, "flatten(A)"), (Vector{4, -1, -1, 0})) << text;
  }
  EXPECT_EQ(value_with(kBanner + "coordinate pattern skew-symmetric\n2 2 1\n2 1\n", "flatten(A)"),
            (Vector{0, -1, 1, 0}));
}

TEST(MatrixMarket, FaultsAreNamedWithTheirLines) {
  const std::string head = kBanner + "coordinate real general\n";
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"1,2\n3,4\n", ".mtx:1: the first line"},
           {kBanner + "coordinate complex general\n", "complex"},
           {head + "2 2 1\n0 1 1\n", ".mtx:3: the row must be a whole number from 1 to 2"},
           {head + "2 2 1\n1 1 nan\n", ".mtx:3: the value must be a finite number"},
           {head + "2 2 1\n1 1 1,5\n", "1,5"},
           {head + "2 2 2\n1 1 1\n", "ends after 1 of its 2"},
           {head + "2 2 1\n1 1 1\n2 2 1\n", ".mtx:4: there are more"},
           {head + "1e12 2 1\n", "the number of rows"},
           {kBanner + "coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "one triangle"}}) {
    EXPECT_THAT(refusal_of(with_matrix(text, "A")), testing::HasSubstr(message)) << text;
  }
}

TEST(SparseMatrices, FollowTheAlgebraOfDenseOnes) {
  const std::string sparse = kBanner + "coordinate real general\n2 3 3\n1 1 1\n1 3 2\n2 2 -3\n";
  const std::string dense = kBanner + "array real general\n2 3\n1\n0\n0\n-3\n2\n0\n";
  for (const char* formula : {"A @ [1, a, 5]", "[a, 7] @ A", "transpose(a * A) @ A", "A - A / a",
                              "diag(A @ transpose(A))", "A + 1", "A * A", "-A"}) {
    EXPECT_EQ(value_with(sparse, formula), value_with(dense, formula)) << formula;
  }
  for (const std::string& text : {sparse, dense}) {
    EXPECT_EQ(value_with(text, "kron(reshape([1, a], 1, 2), A)"),
              (Vector{1, 0, 2, 2, 0, 4, 0, -3, 0, 0, -6, 0}));
  }
}

}  // namespace
}  // namespace retrodict::impl
