#pragma once

// The seam between a command and the formats of its files: how an input file is made, and how
// the outputs are found in the files that it writes.

#include <functional>

#include "forward/simulator/simulator.h"

namespace retrodict::impl {

/// A value that its field cannot hold, and that would push later columns along.
class FieldOverflow : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Output that does not hold the numbers that it should. It fails the point.
class UnreadableOutput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class InputTemplate {
 public:
  virtual ~InputTemplate() = default;
  /// May throw FieldOverflow.
  virtual std::string fill(const Vector& inputs) const = 0;
  /// Whether it holds this row of the inputs.
  virtual bool uses(size_t row) const = 0;
  /// The relative error to which its fields round an input, where the format tells.
  virtual double precision() const { return 0; }
};

/// A file that the command writes.
struct OutputFile {
  std::string name;      ///< in the run's folder; "-" is standard output
  SourceLocation place;  ///< where the user named it
};

class OutputReader {
 public:
  /// Gives a file's text, which lasts until the next call, or throws UnreadableOutput.
  using Contents = std::function<std::string_view(const std::string& name)>;

  virtual ~OutputReader() = default;
  virtual std::vector<OutputFile> files() const = 0;
  /// All the outputs, one after another. Throws UnreadableOutput.
  virtual Vector read(const Contents& contents) const = 0;
  /// The relative error to which its fields round an output, where the format tells.
  virtual double precision() const { return 0; }
};

/// A template or an instruction file, and the model's file that it makes or reads.
struct FilePair {
  std::string own;
  std::string model;  ///< in the run's folder
  SourceLocation place;
};

/// Each item of the list is [own, model], or a lone name: the model's file is then that name less
/// any of `endings`.
std::vector<FilePair> file_pairs(const ConfigNode& list, const std::vector<std::string>& endings);

/// Whether a relative path stays inside the folder that it starts from.
bool stays_inside(const std::filesystem::path& path);
/// What a file of the problem's folder is called in a run's folder.
std::filesystem::path name_in_run(const std::filesystem::path& file);

}  // namespace retrodict::impl
