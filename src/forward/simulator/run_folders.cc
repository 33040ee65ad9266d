#include "forward/simulator/run_folders.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "forward/simulator/pest/templates.h"
#include "forward/simulator/placeholders.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {

namespace fs = std::filesystem;

std::vector<FilePair> template_pairs(const ConfigNode& table) {
  const ConfigNode* list = table.find("templates");
  return list ? file_pairs(*list, {".tpl", ".template"}) : std::vector<FilePair>{};
}

RunFolders::RunFolders(const SimulatorSetup& setup)
    : source_(setup.folder),
      parent_(setup.results.empty() ? fs::temp_directory_path() : setup.results / "runs"),
      keeps_failures_(!setup.results.empty()) {
  read_templates(setup);
  if (const ConfigNode* files = setup.table.find("files")) {
    for (const std::string& file : files->texts()) {
      const fs::path whole = fs::weakly_canonical(source_ / file);
      if (stays_inside(fs::weakly_canonical(parent_).lexically_relative(whole))) {
        files->place.fail(fmt::format("'{}' holds the folder that it would be copied to", file));
      }
      copies_.emplace_back(file);
    }
  }
}

void RunFolders::read_templates(const SimulatorSetup& setup) {
  std::vector<pest::TemplateFile> pest_files;
  for (const auto& [file, name, place] : template_pairs(setup.table)) {
    const std::optional<std::string> text = file_contents(source_ / file);
    if (!text) place.fail(fmt::format("cannot read the template '{}'", file));
    if (!stays_inside(name)) place.fail(fmt::format("'{}' is outside the run's own folder", name));
    if (provides(name)) place.fail(fmt::format("two templates make '{}'", name));
    sources_.push_back(file);
    templates_.push_back({name});
    if (pest::has_header(*text, "tf")) {
      pest_files.emplace_back(pest::read_file(source_ / file, file, place));
    } else {
      templates_.back().text = std::make_unique<Pattern>(
          *text, SourceLocation::in_text(file, *text), setup.inputs, Pattern::Strangers::refuse);
    }
  }
  auto of_pest = pest::make_templates(std::move(pest_files), setup);
  auto next = of_pest.begin();
  for (Template& each : templates_) {
    if (!each.text) each.text = std::move(*next++);
  }
}

RunFolders::Folder::Folder(const fs::path& parent) {
  fs::create_directories(parent);
  std::string name = parent / "running-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot make a folder in " + parent.string());
  }
  path_ = name;
}

RunFolders::Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::unique_ptr<RunFolders::Folder> RunFolders::prepare(const Vector& inputs) const {
  auto folder = std::make_unique<Folder>(parent_);
  const auto make_way = [&](const fs::path& name) {
    fs::path file = folder->path() / name;
    fs::create_directories(file.parent_path());
    return file;
  };
  for (const fs::path& file : copies_) {
    fs::copy(source_ / file, make_way(name_in_run(file)),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }
  for (const Template& each : templates_) {
    const fs::path file = make_way(each.name);
    if (!(std::ofstream(file, std::ios::binary) << each.text->fill(inputs) << std::flush)) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
    }
  }
  return folder;
}

void RunFolders::keep_failed(const Folder& folder) const {
  constexpr int kKept = 10;
  for (int number = 1; keeps_failures_ && number <= kKept; ++number) {
    std::error_code taken;  // a rename never replaces a folder that holds files
    fs::rename(folder.path(), parent_ / fmt::format("failed-{}", number), taken);
    if (!taken) return;
  }
}

bool RunFolders::provides(const fs::path& name) const {
  const fs::path normal = name.lexically_normal();
  return fills(name) || std::ranges::any_of(copies_, [&](const fs::path& file) {
           return stays_inside(normal.lexically_relative(name_in_run(file)));
         });
}

bool RunFolders::fills(const fs::path& name) const {
  return std::ranges::count(templates_, name.lexically_normal(), &Template::name) > 0;
}

bool RunFolders::uses(size_t row) const {
  return std::ranges::any_of(templates_,
                             [row](const Template& each) { return each.text->uses(row); });
}

double RunFolders::precision() const {
  double worst = 0;
  for (const Template& each : templates_) worst = std::max(worst, each.text->precision());
  return worst;
}

}  // namespace retrodict::impl
