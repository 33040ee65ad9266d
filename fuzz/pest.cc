// Each of PEST's files is either refused with a message, or does what its format promises. What
// follows a form feed is the second file: a model's output, or a control file's external table.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "forward/simulator/pest/control_file.h"
#include "forward/simulator/pest/instruction_file.h"
#include "forward/simulator/pest/templates.h"

namespace {

using namespace retrodict::impl;

void fill_template(const SourceLocation& file) {
  const auto templates = pest::make_templates({pest::TemplateFile(file)}, {.inputs = {{"k", 2}}});
  const size_t length = pest::read_header(file, "tf", "").body.size();
  if (templates[0]->fill({1.0 / 3, -2e-11 / 3}).size() != length) std::abort();
}

void follow_instructions(const SourceLocation& file, std::string_view output) {
  const pest::InstructionFile reader(file);
  const size_t count =
      std::ranges::count_if(reader.instructions, &pest::Instruction::is_observation);
  if (reader.read(output).size() != count) std::abort();
}

void read_control(const SourceLocation& file, std::string_view table) {
  const pest::ControlFile control(file, [&](const pest::Field& name) {
    return SourceLocation::in_text(name.path(), std::string(table));
  });
  for (const pest::Parameter& parameter : control.parameters) {
    const bool is_tied = parameter.transform == pest::Parameter::Transform::tied;
    if (is_tied && !control.parameters.at(parameter.parent).is_adjustable()) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(bytes), size);
  const std::string_view first = text.substr(0, text.find('\f'));
  const std::string_view second = text.substr(std::min(first.size() + 1, size));
  const SourceLocation file = SourceLocation::in_text("file", std::string(first));
  try {
    if (pest::has_header(first, "tf")) {
      fill_template(file);
    } else if (pest::has_header(first, "if")) {
      follow_instructions(file, second);
    } else {
      read_control(file, second);
    }
  } catch (const retrodict::InputError&) {
    return 0;
  } catch (const UnreadableOutput&) {
    return 0;
  } catch (const FieldOverflow&) {
    return 0;
  }
  return 0;
}
