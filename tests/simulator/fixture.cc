#include "simulator/fixture.h"

#include <fstream>

#include "forward/simulator/stopwatch.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {

SimulatorTest::SimulatorTest() {
  std::string name = std::filesystem::temp_directory_path() / "retrodict test XXXXXX";
  setup = {.inputs = {{"x", 1, true}}, .outputs = {{"g", 1}}, .folder = mkdtemp(name.data())};
  setup.results = setup.folder / "results";
}

SimulatorTest::~SimulatorTest() { std::filesystem::remove_all(setup.folder); }

void SimulatorTest::write(const std::string& name, const std::string& text) const {
  std::ofstream(setup.folder / name) << text;
}

std::string SimulatorTest::read(const std::string& name) const {
  return file_contents(setup.folder / name).value_or("");
}

std::shared_ptr<ForwardModel> SimulatorTest::model(const std::string& keys) {
  setup.table = parse_json("{" + keys + "}").value();
  return make_simulator(setup);
}

std::shared_ptr<ForwardModel> SimulatorTest::script(const std::string& body,
                                                    const std::string& more_keys) {
  write("model.sh", R"(take() { read -r x || return; x=${x#*: }; x=${x%\}}; echo "$x" >>calls; }
                       give() { echo "{\"g\": [$1]}"; }
                      )" +
                        body);
  return model(R"("command": ["sh", "model.sh"])" + (more_keys.empty() ? "" : ", " + more_keys));
}

size_t SimulatorTest::calls() const { return lines_of(read("calls")).size(); }

ForwardAnswer SimulatorTest::run(ForwardModel& model, const Vector& xs) {
  return model.run(Matrix(1, xs.size(), xs), false, budget);
}

std::string SimulatorTest::failure_of(ForwardModel& model, double x) {
  const ForwardAnswer answer = run(model, {x});
  return answer.failures.empty() ? "" : answer.failures[0].second;
}

bool SimulatorTest::has_ended(const std::string& pid_file) const {
  const std::string status = "/proc/" + std::to_string(std::stoi(read(pid_file))) + "/stat";
  for (const Stopwatch clock; clock.seconds() < 5; clock.doze()) {
    std::string line;
    if (!std::getline(std::ifstream(status), line) || line.find(") Z") != line.npos) return true;
  }
  return false;
}

std::string thrown_by(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  if (text.find(part) != text.npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << text << "' lacks '" << part << "'";
}

}  // namespace retrodict::impl
