#pragma once

#include "forward/simulator/model_files.h"

namespace retrodict::impl {

/// Text with placeholders for a simulator's inputs: {{k}}, {{source[2]}}, {{k:10.3E}}.
class Pattern final : public InputTemplate {
 public:
  /// What to make of double braces that hold no input's name.
  enum class Strangers { refuse, keep };
  /// `start` is the place of the text's first character.
  Pattern(std::string_view text, const SourceLocation& start, const std::vector<Port>& inputs,
          Strangers strangers);

  std::string fill(const Vector& inputs) const override;
  bool has_fields() const { return !fields_.empty(); }
  bool uses(size_t row) const override;

 private:
  struct Field {
    std::string before;  ///< the plain text since the last field
    std::string spelling;
    size_t first = 0, count = 1;
    std::string format;  ///< for fmt; empty for the exact decimal
    size_t width = 0;
  };
  static Field read_field(std::string_view body, const Port& port, size_t first,
                          const SourceLocation& place);

  std::vector<Field> fields_;
  std::string rest_;
};

}  // namespace retrodict::impl
