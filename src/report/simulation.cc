#include "report/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/formats.h"
#include "report/json.h"
#include "report/screen.h"

namespace retrodict::impl {
namespace {

constexpr int kSimulationFormat = 1;

std::string simulated_number(double value) {
  return std::isnan(value) ? "NA" : fmt::format("{}", value);
}

}  // namespace

std::string simulation_csv(const Simulation& simulation) {
  const auto& first = simulation.sets.front().observations;
  const size_t rows = first.front().second.size();
  if (std::ranges::any_of(first, [&](const auto& one) { return one.second.size() != rows; }))
    return "";
  const bool numbered = simulation.sets.size() > 1;
  std::string csv = numbered ? ".set," : "";
  for (const auto& column : simulation.columns) csv += text_cell(column.header) + ',';
  csv.back() = '\n';
  for (size_t s = 0; s < simulation.sets.size(); ++s) {
    for (size_t r = 0; r < rows; ++r) {
      if (numbered) csv += fmt::format("{},", s + 1);
      for (const auto& [header, numbers, texts, observed] : simulation.columns) {
        csv += observed ? simulated_number(simulation.sets[s].observations[*observed].second[r])
               : texts.empty() ? simulated_number(numbers[r])
                               : text_cell(texts[r]);
        csv += ',';
      }
      csv.back() = '\n';
    }
  }
  return csv;
}

std::string simulation_json(const Simulation& simulation) {
  Json sets = Json::array();
  for (const Simulation::DataSet& set : simulation.sets) {
    Json one{{"parameters", Json::object()}, {"observations", Json::object()}};
    for (size_t i = 0; i < simulation.names.size(); ++i) {
      one["parameters"][simulation.names[i]] = set.parameters[i];
    }
    for (const auto& [name, values] : set.observations) one["observations"][name] = values;
    sets.push_back(std::move(one));
  }
  return json_text({{"format", kSimulationFormat},
                    {"seed", simulation.seed},
                    {"candidate", simulation.candidate},
                    {"redrawn", simulation.redrawn},
                    {"real_inputs", simulation.real_inputs},
                    {"sets", std::move(sets)}});
}

std::string simulation_text(const Simulation& simulation) {
  Screen screen(false);
  screen.line(fmt::format("Simulated {} from “{}”, with seed {}.",
                          counted(simulation.sets.size(), "data set"), simulation.candidate,
                          simulation.seed));
  if (simulation.redrawn > 0) {
    screen.line(fmt::format("{} from the prior gave no data, and had to be made again.",
                            counted(simulation.redrawn, "draw")));
  }
  for (const std::string& name : simulation.real_inputs) {
    screen.line(
        fmt::format("Where the likelihood uses '{}' as an input, it had the real values, not the "
                    "simulated ones.",
                    name));
  }
  if (simulation.sets.size() > 1) {
    screen.line("--json gives the parameters behind each.");
    return screen.text();
  }
  TextTable table{{"parameter", "value"}};
  for (size_t i = 0; i < simulation.names.size(); ++i) {
    table.rows.push_back({simulation.names[i], number_text(simulation.sets[0].parameters[i], 6)});
  }
  screen.table("The truth", table);
  return screen.text();
}

}  // namespace retrodict::impl
