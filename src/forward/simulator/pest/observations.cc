#include "forward/simulator/pest/observations.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "data/cell.h"
#include "forward/simulator/pest/instruction_file.h"

namespace retrodict::impl::pest {
namespace {

/// What a fixed observation spends on other things than digits after its first: "1.".
constexpr double kColumnsOverhead = 2;

class InstructionReader final : public OutputReader {
 public:
  explicit InstructionReader(const SimulatorSetup& setup) {
    for (const FilePair& pair : instruction_pairs(setup.table)) {
      outputs_.push_back({pair.model, pair.place});
      index(sources_.emplace_back(read_file(setup.folder / pair.own, pair.own, pair.place)));
    }
    std::vector<std::string> ports(setup.outputs.size());
    std::ranges::transform(setup.outputs, ports.begin(), &Port::name);
    setup.table.section("observations").allow_only(ports);
    for (const Port& port : setup.outputs) append(picks_, picks_for(port, setup));
  }

  std::vector<OutputFile> files() const override { return outputs_; }

  Vector read(const Contents& contents) const override {
    Vector all;
    for (size_t k = 0; k < sources_.size(); ++k) {
      const std::string& name = outputs_[k].name;
      const std::string_view text = contents(name);
      try {
        append(all, sources_[k].read(text));
      } catch (const UnreadableOutput& fault) {
        throw UnreadableOutput(
            fmt::format("{} {}", name == "-" ? "standard output" : name, fault.what()));
      }
    }
    return pick(all, picks_);
  }

  double precision() const override { return std::ranges::max(pick(precisions_, picks_)); }

 private:
  void index(const InstructionFile& source) {
    for (const Instruction& each : source.instructions) {
      if (!each.is_observation()) continue;
      if (!positions_.emplace(each.text, names_.size()).second) {
        place_of(each.spelling, source.file)
            .fail(fmt::format("the observation {} is read twice", quote_cell(each.text)));
      }
      if (const auto number = number_of(each.text); number && std::isfinite(*number)) {
        numbered_.emplace(*number, names_.size());
      }
      names_.push_back(each.text);
      const double width = each.last - each.first + 1;
      const bool is_fixed = each.kind == Instruction::Kind::fixed;
      precisions_.push_back(is_fixed ? std::pow(10.0, kColumnsOverhead - width) : 0);
    }
  }

  Indices picks_for(const Port& port, const SimulatorSetup& setup) const {
    const ConfigNode* listed = setup.table.section("observations").find(port.name);
    const SourceLocation& place = (listed ? *listed : setup.table.at("instructions")).place;
    Indices picks;
    if (listed) {
      for (const std::string& name : listed->texts()) picks.push_back(position_of(name, place));
    } else if (port.size == 1 && positions_.contains(fold_case(port.name))) {
      picks.push_back(position_of(port.name, place));
    } else if (setup.outputs.size() == 1) {
      picks.resize(names_.size());
      std::iota(picks.begin(), picks.end(), 0);
    } else {
      place.fail(fmt::format(
          R"(say which observations make up '{0}', as in observations.{0} = ["h1", "h2"])",
          port.name));
    }
    if (picks.size() != port.size) {
      place.fail(fmt::format("this gives '{}' a length of {}, but `outputs` says {}", port.name,
                             picks.size(), port.size));
    }
    return picks;
  }

  size_t position_of(const std::string& name, const SourceLocation& place) const {
    const auto found = positions_.find(fold_case(name));
    if (found != positions_.end()) return found->second;
    // A table's column of names gives 7 for 007.
    const std::optional<double> number = number_of(name);
    if (number && std::isfinite(*number) && numbered_.count(*number) == 1) {
      return numbered_.find(*number)->second;
    }
    place.fail(fmt::format("no instruction file reads the observation {}{}", quote_cell(name),
                           suggestion(fold_case(name), names_)));
  }

  std::vector<InstructionFile> sources_;
  std::vector<OutputFile> outputs_;  ///< one for each source
  std::vector<std::string> names_;   ///< of all that the sources read, in order
  std::map<std::string, size_t> positions_;
  std::multimap<double, size_t> numbered_;  ///< the positions of names that are numbers
  Vector precisions_;
  Indices picks_;  ///< the position of each of the simulator's outputs
};

}  // namespace

std::vector<FilePair> instruction_pairs(const ConfigNode& table) {
  const ConfigNode* list = table.find("instructions");
  return list ? file_pairs(*list, {".ins"}) : std::vector<FilePair>{};
}

std::unique_ptr<OutputReader> make_instruction_reader(const SimulatorSetup& setup) {
  return std::make_unique<InstructionReader>(setup);
}

}  // namespace retrodict::impl::pest
