// retrodict._core: the C++ API as it is. What makes it Python is in the package's own modules.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <atomic>

#include "retrodict/retrodict.h"

namespace nb = nanobind;

namespace retrodict::python {
namespace {

using Array = nb::ndarray<nb::numpy, double, nb::ndim<1>>;
using InputArray = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

Array to_array(std::span<const double> values) {
  auto* copy = new std::vector<double>(values.begin(), values.end());
  const nb::capsule owner(copy,
                          [](void* p) noexcept { delete static_cast<std::vector<double>*>(p); });
  return {copy->data(), {copy->size()}, owner};
}

void copy_from(nb::handle array, std::span<double> target) {
  const auto source = nb::cast<InputArray>(array);
  if (source.size() != target.size()) throw std::length_error("an array has the wrong size");
  std::copy_n(source.data(), source.size(), target.begin());
}

/// Whether the user has asked one run to stop.
struct Stop {
  std::shared_ptr<std::atomic<bool>> requested = std::make_shared<std::atomic<bool>>(false);
};

/// A Python callable that C++ may copy, call and drop on any thread.
class Callback {
 public:
  Callback(nb::callable callable, Stop stop)
      : callable_(new nb::callable(std::move(callable)),
                  [](nb::callable* dropped) {
                    const nb::gil_scoped_acquire gil;
                    delete dropped;
                  }),
        stop_(std::move(stop)) {}

  /// Runs use(callable) under the GIL. False if Ctrl-C cut it short, which asks the run to stop.
  template <class Use>
  bool attempt(Use use) const {
    const nb::gil_scoped_acquire gil;
    try {
      use(*callable_);
      return true;
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_KeyboardInterrupt)) throw;
      *stop_.requested = true;
      return false;
    }
  }

 private:
  std::shared_ptr<nb::callable> callable_;
  Stop stop_;
};

Distribution::Function distribution_function(const Callback& callback) {
  return [callback](std::span<const double> values, std::span<double> out) {
    // The run needs the answer in order to report what it knows.
    const auto use = [&](const nb::callable& function) {
      copy_from(function(to_array(values)), out);
    };
    if (!callback.attempt(use) && !callback.attempt(use)) throw Interruption();
  };
}

Value distribution_value(const std::vector<nb::callable>& functions, double lower, double upper,
                         const Stop& stop) {
  const auto nth = [&](size_t i) { return distribution_function({functions.at(i), stop}); };
  return Distribution{nth(0), nth(1), nth(2), nth(3), nth(4), lower, upper};
}

/// `evaluate` returns (outputs, Jacobians, failures), or None if it gave up to let the run stop.
void evaluate_batch(const Callback& evaluate, const Batch& batch) {
  std::vector<std::tuple<std::string, size_t, bool>> ports;
  for (const Port& port : batch.input_ports) ports.emplace_back(port.name, port.size, port.scalar);
  const bool finished = evaluate.attempt([&](const nb::callable& function) {
    const nb::object answer =
        function(to_array(batch.inputs), batch.size, ports, !batch.jacobians.empty(),
                 nb::cpp_function([stopping = batch.stopping] { return stopping(); }));
    if (answer.is_none()) throw Interruption();
    copy_from(answer[0], batch.outputs);
    copy_from(answer[1], batch.jacobians);
    using Failures = std::vector<std::pair<size_t, std::string>>;
    for (auto& [point, cause] : nb::cast<Failures>(answer[2])) batch.fail(point, std::move(cause));
  });
  if (!finished) throw Interruption();
}

void bind_values(nb::module_& module) {
  nb::class_<Stop>(module, "Stop")
      .def(nb::init<>())
      .def_prop_rw(
          "requested", [](const Stop& stop) { return stop.requested->load(); },
          [](Stop& stop, bool requested) { *stop.requested = requested; });
  nb::class_<Value>(module, "Value")
      .def_static("number", [](double number) { return Value(number); })
      .def_static("flag", [](bool flag) { return Value(flag); })
      .def_static("text", [](std::string text) { return Value(std::move(text)); })
      .def_static("numbers",
                  [](const InputArray& array) {
                    return Value(std::vector<double>(array.data(), array.data() + array.size()));
                  })
      .def_static("sequence", [](const std::vector<Value>& list) { return Value(list); })
      .def_static("table", [](const Table& table) { return Value(table); })
      .def_static("distribution", distribution_value);
}

void bind_problem(nb::module_& module) {
  nb::class_<Simulator>(module, "Simulator")
      .def(nb::init<>())
      .def_rw("inputs", &Simulator::inputs)
      .def_rw("has_jacobians", &Simulator::batch_has_jacobians)
      .def_rw("thread_safe", &Simulator::thread_safe)
      .def_rw("costly", &Simulator::costly)
      .def_rw("identity", &Simulator::identity)
      .def_rw("batch_size", &Simulator::batch_size)
      .def_rw("workers", &Simulator::workers)
      .def_rw("precision", &Simulator::precision)
      .def("add_output", [](Simulator& simulator, std::string name,
                            size_t size) { simulator.outputs.push_back({std::move(name), size}); })
      .def("set_batch", [](Simulator& simulator, nb::callable evaluate, const Stop& stop) {
        simulator.batch = std::bind_front(evaluate_batch, Callback(std::move(evaluate), stop));
      });
  nb::class_<Problem>(module, "Problem")
      .def(nb::init<>())
      .def_static("from_file", &Problem::from_file, WithoutGil())
      .def("set", [](Problem& problem, const std::vector<std::string>& path,
                     const Value& value) { problem.set(path, value); })
      .def("simulator", [](Problem& problem, const Simulator& s) { problem.simulator(s); })
      .def("replace", [](Problem& problem, const std::string& name,
                         const std::string& toml) { problem.replace(name, toml); })
      .def("replace_data_file", [](Problem& problem, const std::filesystem::path& file) {
        problem.replace_data_file(file);
      });
}

void bind_options(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def_rw("method", &Options::method)
      .def_rw("tolerance", &Options::tolerance)
      .def_rw("ess", &Options::ess)
      .def_rw("max_evaluations", &Options::max_evaluations)
      .def_rw("max_seconds", &Options::max_seconds)
      .def_rw("round_size", &Options::round_size)
      .def_rw("loo", &Options::loo)
      .def_rw("loo_by", &Options::loo_by)
      .def_rw("thrifty", &Options::thrifty)
      .def_rw("seed", &Options::seed)
      .def_rw("threads", &Options::threads)
      .def_rw("store", &Options::store)
      .def("stop_on",
           [](Options& options, const Stop& stop) {
             options.interrupted = [stop] { return stop.requested->load(); };
           })
      .def("explain_to",
           [](Options& options, nb::callable explain, const Stop& stop) {
             options.on_decision =
                 [callback = Callback(std::move(explain), stop)](const std::string& decision) {
                   callback.attempt([&](const nb::callable& function) { function(decision); });
                 };
           })
      .def("report_to", [](Options& options, nb::callable report, const Stop& stop) {
        options.on_progress = [callback = Callback(std::move(report), stop)](const Progress& now) {
          callback.attempt([&](const nb::callable& function) {
            function(now.stage, now.fraction, now.evaluations, now.seconds);
          });
        };
      });
}

nb::tuple draws_of(const Result& result, std::string_view candidate) {
  const Draws draws = result.draws(candidate);
  return nb::make_tuple(draws.names, to_array(draws.values), to_array(draws.log_likelihood),
                        to_array(draws.log_prior), draws.chains);
}

nb::tuple vector_of(const Result& result, std::string_view name,
                    std::optional<std::string_view> candidate) {
  const Elements v = result.vector(name, candidate);
  nb::list statistics;
  for (const auto* row : {&v.mean, &v.sd, &v.mcse, &v.q05, &v.q50, &v.q95})
    statistics.append(to_array(*row));
  return nb::make_tuple(statistics, to_array(v.draws), v.labels);
}

nb::list pointwise_of(const Result& result, std::string_view candidate) {
  std::vector<Pointwise> all;
  {
    const nb::gil_scoped_release released;
    all = result.pointwise(candidate);
  }
  nb::list list;
  for (const Pointwise& one : all) {
    list.append(nb::make_tuple(one.name, to_array(one.data), to_array(one.log_likelihood)));
  }
  return list;
}

void bind_result(nb::module_& module) {
  nb::class_<Result>(module, "Result")
      .def("text", [](const Result& result) { return result.text(); })
      .def("summary_json", &Result::summary_json)
      .def("draws", draws_of)
      .def("vector", vector_of, nb::arg("name"), nb::arg("candidate").none())
      .def("pointwise", pointwise_of)
      .def("save", &Result::save, WithoutGil());
}

}  // namespace
}  // namespace retrodict::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own parameter
NB_MODULE(_core, module) {
  using namespace retrodict::python;
  // A result holds its model, whose globals may hold the result: that ends with the interpreter.
  nb::set_leak_warnings(false);
  const nb::exception<retrodict::InputError> input_error(module, "InputError", PyExc_ValueError);
  bind_values(module);
  bind_problem(module);
  bind_options(module);
  bind_result(module);
  module.def("run", &retrodict::run, WithoutGil());
  module.def("version", &retrodict::version);
  module.def("printable", &retrodict::printable);
}
