// Loads a model's shared library and answers retrodict's calls (forward/simulator/library.cc).

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <limits>
#include <vector>

#include "forward/simulator/library_wire.h"
#include "retrodict/model.h"

namespace retrodict::impl {
namespace {

[[noreturn]] void refuse(const char* why) {
  std::fprintf(stderr, "%s\n", why);
  std::exit(1);
}

/// A value for each of a batch's points. What the library leaves unset stays NaN.
struct Block {
  Block(size_t size, size_t count)
      : size(size), values(size * count, std::numeric_limits<double>::quiet_NaN()) {}
  double* point(size_t index) { return values.data() + index * size; }
  size_t size;
  std::vector<double> values;
};

class Host {
 public:
  explicit Host(const char* file) {
    // The pipes move aside, so that the model's own reading and printing cannot disturb them.
    calls_ = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3), "r");
    replies_ = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w");
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);

    library_ = dlopen(file, RTLD_NOW);
    if (!library_) refuse(dlerror());
    decltype(&retrodict_model) describe = nullptr;
    if (!find("retrodict_model", describe) || !find("retrodict_evaluate", evaluate_)) {
      refuse("it must export retrodict_model and retrodict_evaluate, with C linkage");
    }
    model_.has_jacobian = find("retrodict_jacobian", jacobian_);
    model_.has_adjoint = find("retrodict_adjoint", adjoint_);
    if (describe(&model_.inputs, &model_.outputs, &model_.batch) != RETRODICT_MODEL_VERSION) {
      refuse("retrodict_model must return 1, the version of the interface that retrodict speaks");
    }
    std::fwrite(&model_, sizeof model_, 1, replies_);
  }

  void serve() {
    LibraryCall call;
    while (std::fflush(replies_) == 0 && std::fread(&call, sizeof call, 1, calls_) == 1)
      answer(call);
  }

 private:
  template <class Function>
  bool find(const char* name, Function& function) const {
    function = reinterpret_cast<Function>(dlsym(library_, name));
    return function != nullptr;
  }

  void answer(const LibraryCall& call) {
    const size_t count = call.count, in = model_.inputs, out = model_.outputs;
    const bool is_jacobian = call.task == SolverTask::jacobian,
               is_adjoint = call.task == SolverTask::adjoint;
    Block inputs(in, count), weights(is_adjoint ? out : 0, count);
    Block results(is_adjoint ? in : out, count), jacobians(is_jacobian ? in * out : 0, count);
    for (size_t i = 0; i < count; ++i) {
      for (Block* block : {&inputs, &weights}) {
        if (block->size == 0) continue;
        if (std::fread(block->point(i), sizeof(double), block->size, calls_) != block->size) return;
      }
    }
    const std::int32_t status =
        is_jacobian  ? jacobian_(call.count, inputs.point(0), results.point(0), jacobians.point(0))
        : is_adjoint ? adjoint_(call.count, inputs.point(0), weights.point(0), results.point(0))
                     : evaluate_(call.count, inputs.point(0), results.point(0));
    std::fwrite(&status, sizeof status, 1, replies_);
    for (size_t i = 0; i < count; ++i) {
      for (Block* block : {&results, &jacobians}) {
        if (block->size > 0) std::fwrite(block->point(i), sizeof(double), block->size, replies_);
      }
    }
  }

  std::FILE *calls_, *replies_;
  void* library_;
  LibraryGreeting model_;
  decltype(&retrodict_evaluate) evaluate_ = nullptr;
  decltype(&retrodict_jacobian) jacobian_ = nullptr;
  decltype(&retrodict_adjoint) adjoint_ = nullptr;
};

}  // namespace
}  // namespace retrodict::impl

int main(int count, char** words) {
  if (count != 2) retrodict::impl::refuse("retrodict starts this program; it has no use alone");
  retrodict::impl::Host(words[1]).serve();
}
