#include "forward/simulator/pest/templates.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "data/cell.h"

namespace retrodict::impl::pest {
namespace {

/// What a number may spend on other things than digits after its first: "1.", "e-5".
constexpr double kSpaceOverhead = 4;

/// scale × input + offset, which also covers a tied parameter. A fixed one has no input.
struct Filling {
  std::optional<size_t> row;
  double scale = 1, offset = 0;
  size_t width = std::numeric_limits<size_t>::max();  ///< of its narrowest space

  std::optional<std::string> text(const Vector& inputs) const {
    return number_in_width(row ? scale * inputs[*row] + offset : offset, width);
  }
};
using Fillings = std::map<std::string, Filling>;

/// The rows of the inputs by name, "k" or "k[2]".
class InputRows {
 public:
  explicit InputRows(const std::vector<Port>& inputs) {
    for (const Port& port : inputs) {
      for (size_t i = 1; i <= port.size; ++i) {
        names_.push_back(port.scalar ? port.name : fmt::format("{}[{}]", port.name, i));
        by_folded_.emplace(fold_case(names_.back()), names_.size() - 1);
      }
    }
  }

  /// PEST's names have no case, so two inputs that differ in nothing else need `is_exact`.
  size_t find(const std::string& name, bool is_exact, const SourceLocation& place) const {
    const auto [first, last] = by_folded_.equal_range(fold_case(name));
    std::vector<size_t> rows;
    for (auto each = first; each != last; ++each) {
      if (!is_exact || names_[each->second] == name) rows.push_back(each->second);
    }
    if (rows.empty()) {
      const std::string hint = suggestion(name, names_);
      place.fail(fmt::format("{} is not among the simulator's inputs{}{}", quote_cell(name),
                             is_exact ? "" : " or its 'parameters'", hint));
    }
    if (names_[rows.front()] != names_[rows.back()]) {
      place.fail(fmt::format("this may be '{}' or '{}'; say which in 'parameters'",
                             names_[rows.front()], names_[rows.back()]));
    }
    return rows.front();
  }

 private:
  std::vector<std::string> names_;
  std::multimap<std::string, size_t> by_folded_;
};

Filling read_filling(const ConfigNode& entry, const InputRows& rows) {
  if (entry.kind == ConfigNode::Kind::number) return {.offset = entry.number()};
  if (entry.kind != ConfigNode::Kind::table) return {rows.find(entry.text(), true, entry.place)};
  entry.allow_only({"input", "scale", "offset"});
  constexpr double kLargest = std::numeric_limits<double>::max();
  const ConfigNode& input = entry.at("input");
  return {rows.find(input.text(), true, input.place),
          entry.number_or("scale", 1, -kLargest, kLargest),
          entry.number_or("offset", 0, -kLargest, kLargest)};
}

Fillings find_fillings(const std::vector<TemplateFile>& files, const SimulatorSetup& setup) {
  const ConfigNode& stated = setup.table.section("parameters");
  if (files.empty() && stated.table().empty()) return {};
  const InputRows rows(setup.inputs);
  Fillings fillings;
  for (const ConfigNode& entry : stated.table()) {
    if (!fillings.emplace(fold_case(entry.key), read_filling(entry, rows)).second) {
      entry.key_place.fail("this name is given twice: PEST's names have no letter case");
    }
  }
  for (const TemplateFile& each : files) {
    for (const TemplateFile::Space& space : each.spaces) {
      const SourceLocation place = place_of(space.field, each.file);
      const auto [found, is_new] = fillings.try_emplace(space.name);
      Filling& filling = found->second;
      if (is_new) filling.row = rows.find(space.name, false, place);
      filling.width = std::min(filling.width, space.field.size());
      if (!filling.row && !filling.text({})) {
        place.fail(fmt::format("this space is too narrow for {}", filling.offset));
      }
    }
  }
  for (const ConfigNode& entry : stated.table()) {
    if (fillings.at(fold_case(entry.key)).width != Filling().width) continue;
    entry.key_place.fail(fmt::format("no PEST template has a space for {}", quote_cell(entry.key)));
  }
  return fillings;
}

class FilledTemplate final : public InputTemplate {
 public:
  FilledTemplate(TemplateFile source, const Fillings& all) : source_(std::move(source)) {
    for (const TemplateFile::Space& space : source_.spaces) {
      const Filling& filling = fillings_[space.name] = all.at(space.name);
      if (!filling.row) continue;
      rows_.insert(*filling.row);
      precision_ = std::max(precision_, std::pow(10.0, kSpaceOverhead - filling.width));
    }
  }

  std::string fill(const Vector& inputs) const override {
    std::map<std::string_view, std::string> numbers;
    for (const auto& [name, filling] : fillings_) {
      std::optional<std::string> number = filling.text(inputs);
      if (!number) {
        throw FieldOverflow(fmt::format("a value of {} is too wide for its space of {} characters",
                                        quote_cell(name), filling.width));
      }
      numbers.emplace(name, std::move(*number));
    }
    std::string text;
    for (const TemplateFile::Space& space : source_.spaces) {
      const std::string& number = numbers.at(space.name);
      // Flush right: an old Fortran program may read trailing blanks as zeros.
      text.append(space.before).append(space.field.size() - number.size(), ' ').append(number);
    }
    return text.append(source_.rest);
  }

  bool uses(size_t row) const override { return rows_.contains(row); }
  double precision() const override { return precision_; }

 private:
  TemplateFile source_;
  Fillings fillings_;
  std::set<size_t> rows_;
  double precision_ = 0;
};

}  // namespace

std::vector<std::unique_ptr<InputTemplate>> make_templates(std::vector<TemplateFile> files,
                                                           const SimulatorSetup& setup) {
  const Fillings fillings = find_fillings(files, setup);
  std::vector<std::unique_ptr<InputTemplate>> templates;
  for (TemplateFile& file : files) {
    templates.push_back(std::make_unique<FilledTemplate>(std::move(file), fillings));
  }
  return templates;
}

}  // namespace retrodict::impl::pest
