#include "forward/simulator/placeholders.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

/// Takes the digits with which `text` starts.
std::optional<size_t> take_count(std::string_view& text) {
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return count;
}

bool take_character(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

Pattern::Pattern(std::string_view text, const SourceLocation& start,
                 const std::vector<Port>& inputs, Strangers strangers) {
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), &Port::name);
  size_t done = 0;
  for (size_t open = text.find("{{"); open != text.npos; open = text.find("{{", open + 1)) {
    if (text.substr(open).starts_with("{{{")) continue;
    const size_t close = text.find_first_of("}\n", open);
    const bool closed = close != text.npos && text.substr(close).starts_with("}}");
    const std::string_view body = without_margins(text.substr(open + 2, close - open - 2));
    const std::string_view name = without_margins(body.substr(0, body.find_first_of("[:")));
    const size_t index = std::ranges::find(names, name) - names.begin();
    if (!closed || index == names.size()) {
      if (strangers == Strangers::keep) continue;
      if (!closed) start.after(open).fail("this placeholder is not closed by }}");
      start.after(open).fail(fmt::format("'{}' is not among the simulator's inputs{}",
                                         ending_of(name), suggestion(name, names)));
    }
    size_t first = 0;
    for (size_t i = 0; i < index; ++i) first += inputs[i].size;
    fields_.push_back(read_field(body, inputs[index], first, start.after(open)));
    fields_.back().before = text.substr(done, open - done);
    done = close + 2;
  }
  rest_ = text.substr(done);
}

Pattern::Field Pattern::read_field(std::string_view body, const Port& port, size_t first,
                                   const SourceLocation& place) {
  constexpr size_t kWidest = 100;
  Field field{.spelling = std::string(body), .first = first, .count = port.size};
  std::string_view rest = without_margins(body.substr(port.name.size()));
  if (take_character(rest, '[')) {
    const size_t position = take_count(rest).value_or(0);
    if (position < 1 || position > port.size || !take_character(rest, ']')) {
      place.fail(fmt::format("the index of '{}' must be from 1 to {}", port.name, port.size));
    }
    field.first += position - 1;
    field.count = 1;
  }
  if (rest.empty()) return field;
  const bool has_colon = take_character(rest, ':');
  field.format = fmt::format("{{:{}}}", rest);
  field.width = take_count(rest).value_or(0);
  const size_t digits = take_character(rest, '.') ? take_count(rest).value_or(kWidest) : 0;
  if (!has_colon || std::max(field.width, digits) >= kWidest || rest.size() != 1 ||
      rest.find_first_of("eEfgG") != 0) {
    place.fail("a format is a width, a precision and one of e, E, f, g, G, as in {{k:12.5E}}");
  }
  return field;
}

std::string Pattern::fill(const Vector& inputs) const {
  std::string text;
  for (const Field& field : fields_) {
    text += field.before;
    for (size_t i = 0; i < field.count; ++i) {
      const double value = inputs[field.first + i];
      const std::string written =
          field.format.empty() ? real_text(value) : fmt::format(fmt::runtime(field.format), value);
      if (field.width > 0 && written.size() > field.width) {
        throw FieldOverflow(fmt::format("a value is too wide for {{{{{}}}}}", field.spelling));
      }
      if (i > 0 && field.width == 0) text += ' ';
      text += written;
    }
  }
  return text + rest_;
}

bool Pattern::uses(size_t row) const {
  return std::ranges::any_of(fields_, [row](const Field& field) {
    return row >= field.first && row < field.first + field.count;
  });
}

}  // namespace retrodict::impl
