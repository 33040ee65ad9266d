// PEtab's own test suite and published models, where they lie beside the repository.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

#include "data/file_text.h"
#include "fixture.h"
#include "forward/simulator/plugins.h"
#include "problem/model.h"
#include "problem/petab/definition.h"
#include "problem/petab/import.h"
#include "problem/petab/math.h"
#include "problem/petab/tsv.h"

namespace retrodict::impl {
namespace {

namespace fs = std::filesystem;

class PetabSuite : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* chosen = getenv("PETAB_CASES")) root_ = chosen;
    if (!fs::exists(root_)) GTEST_SKIP() << "there is no " << root_;
  }

  static SourceLocation text_in(const fs::path& file) {
    return SourceLocation::in_text(file, read_data_text(file, "UTF-8", {}));
  }

  static ConfigNode yaml_in(const fs::path& file) {
    ConfigNode root;
    petab::Fault fault;
    const auto read = reinterpret_cast<decltype(&retrodict_read_yaml)>(
        load_plugin("petab.so", "retrodict_read_yaml", "the test"));
    EXPECT_TRUE(read(text_in(file), root, fault)) << fault.message;
    return root;
  }

  static CandidatePtr candidate_of(const fs::path& yaml, bool estimates) {
    Description description = petab_description(yaml);
    description.root.children[0].set("estimate", ConfigNode::of_flag(estimates));
    return load_problem(description).candidates[0];
  }

  /// The tables list the same rows, but not always in one order.
  static void expect_simulations(const fs::path& yaml, const fs::path& table, double tolerance) {
    const CandidatePtr candidate = candidate_of(yaml, false);
    const auto key_of = [](const petab::Row& row) {
      std::string key = std::to_string(row["time"].number());
      const std::string id = row["observableId"].text;
      key += id.substr(0, id.find("__"));  // Isensee's were renamed for each row's overrides
      for (const char* column : {"simulationConditionId", "observableParameters"})
        key += " " + row[column].text;
      return row.has("simulationConditionId") ? key : key + row["experimentId"].text;
    };
    std::map<std::string, double> expected;
    for (const petab::Row& row : petab::read_tsv(text_in(table)))
      expected[key_of(row)] = row.required("simulation").number();
    const Vector found = petab_simulations(*candidate);
    const petab::Rows& rows = candidate->model()->build->description.petab->files.measurements;
    for (size_t k = 0; k < rows.size(); ++k) {
      const double value = expected.at(key_of(rows[k]));
      ASSERT_NEAR(found[k], value, tolerance * (1 + std::abs(value))) << yaml << key_of(rows[k]);
    }
  }

  fs::path root_ = RETRODICT_SOURCE_DIR "/../shared/reference/data/petab";
};

TEST_F(PetabSuite, Simulations) {
  size_t count = 0;
  for (const char* suite : {"suite-v1", "suite-v2"}) {
    for (const fs::path& folder : fs::directory_iterator(root_ / suite)) {
      if (!fs::is_directory(folder)) continue;
      expect_simulations(folder / ("_" + folder.filename().string() + ".yaml"),
                         folder / "_simulations.tsv", 1e-5);
      ++count;
    }
  }
  EXPECT_GE(count, 51);
}

TEST_F(PetabSuite, PublishedSimulations) {
  for (const std::string name : {"Isensee_JCB2018", "Liu_IFACPapersOnLine2025"}) {
    const fs::path folder = root_ / "benchmarks" / name;
    expect_simulations(folder / (name + ".yaml"), folder / ("simulatedData_" + name + ".tsv"),
                       1e-4);
  }
}

TEST_F(PetabSuite, Priors) {
  for (const std::string name : {"0024", "0025"}) {
    const fs::path folder = root_ / "suite-v2" / name;
    const ConfigNode solution = yaml_in(folder / ("_" + name + "_solution.yaml"));
    const CandidatePtr candidate = candidate_of(folder / ("_" + name + ".yaml"), true);
    const Model& model = *candidate->model();
    const petab::Definition& definition = *model.build->description.petab;
    ASSERT_EQ(model.parameters.size(), solution.at("log_prior").children.size());
    for (const Parameter& parameter : model.parameters) {
      const double nominal =
          definition.parameters[definition.parameter_at.at(parameter.name)].nominal;
      const Node density = add_terms(parameter.prior.log_density(model.graph().constant(nominal)));
      EXPECT_NEAR(density.values()[0],
                  std::stod(solution.at("log_prior").at(parameter.name).text()), 1e-12)
          << parameter.name;
    }
  }
}

TEST_F(PetabSuite, Math) {
  const ConfigNode tests = yaml_in(root_ / "suite-v2/math_tests.yaml");
  ASSERT_GT(tests.at("cases").children.size(), 90);
  for (const ConfigNode& test : tests.at("cases").children) {
    Graph graph;
    const auto value_of = [&](const char* key) {
      const auto name = [&](const petab::Math& part) { return graph.constant(part.word[0]); };
      return petab::math_value(petab::parse_math(test.at(key).text(), {}), graph, name).values()[0];
    };
    const double found = value_of("expression"), expected = value_of("expected");
    if (found != expected) {
      EXPECT_NEAR(found, expected, 1e-13) << test.at("expression").text();
    }
  }
}

}  // namespace
}  // namespace retrodict::impl
