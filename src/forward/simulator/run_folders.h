#pragma once

#include "forward/simulator/placeholders.h"

namespace retrodict::impl {

/// Whether a relative path stays inside the folder that it starts from.
bool stays_inside(const std::filesystem::path& path);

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

 private:
  struct Template {
    std::filesystem::path name;
    Pattern pattern;
  };
  std::filesystem::path source_, parent_;
  bool keeps_failures_;
  std::vector<Template> templates_;
  std::vector<std::filesystem::path> copies_;
};

}  // namespace retrodict::impl
