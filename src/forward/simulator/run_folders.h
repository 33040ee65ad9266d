#pragma once

#include "forward/simulator/model_files.h"

namespace retrodict::impl {

/// The pairs that `templates` lists; none where there is no such key.
std::vector<FilePair> template_pairs(const ConfigNode& table);

/// A folder for each evaluation, with the filled `templates` and copies of `files`.
class RunFolders {
 public:
  explicit RunFolders(const SimulatorSetup& setup);

  /// One evaluation's folder, removed with this object unless it is kept.
  class Folder {
   public:
    explicit Folder(const std::filesystem::path& parent);
    ~Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    const std::filesystem::path& path() const { return path_; }

   private:
    std::filesystem::path path_;
  };

  std::unique_ptr<Folder> prepare(const Vector& inputs) const;
  /// Keeps the first few that fail, for the user to look into.
  void keep_failed(const Folder& folder) const;

  /// Whether each folder starts with a file of this name.
  bool provides(const std::filesystem::path& name) const;
  /// Whether that file is a filled template.
  bool fills(const std::filesystem::path& name) const;
  bool uses(size_t row) const;
  double precision() const;
  /// The templates, as the user named them.
  const std::vector<std::string>& sources() const { return sources_; }

 private:
  struct Template {
    std::filesystem::path name;
    std::unique_ptr<InputTemplate> text;
  };
  void read_templates(const SimulatorSetup& setup);

  std::filesystem::path source_, parent_;
  bool keeps_failures_;
  std::vector<std::string> sources_;
  std::vector<Template> templates_;
  std::vector<std::filesystem::path> copies_;
};

}  // namespace retrodict::impl
