// [simulator] url: a client for version 1.0 of the UM-Bridge protocol.

#include <fmt/format.h>

#include <atomic>
#include <mutex>
#include <numeric>
#include <shared_mutex>

#include "core/scope_exit.h"
#include "forward/simulator/http_client.h"
#include "forward/simulator/server_config.h"
#include "forward/simulator/stopwatch.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

constexpr double kSecondsToDescribe = 60;  // for a question about the model, which runs nothing
constexpr double kSecondsToAppear = 2;     // so that a mistyped address fails soon
// A gateway's error is laid on a point once it has recurred so often with nothing else in flight.
constexpr size_t kTriesAlone = 2;
// Until the server has evaluated something, it may be starting, or may be unable to.
constexpr double kSecondsToWarmUp = 10;
constexpr size_t kMostUnprovenFailures = 5;
constexpr std::string_view kStatusComplaint = "the server answered with status ";

/// The server's model, and what its workers share.
struct ServedModel {
  ServerAddress address;
  ServerConfig config;
  double timeout = kInfinity, patience = 0;
  std::string naming;  ///< the JSON members that every request starts with
  Indices input_sizes, output_sizes;

  bool has_company = false;  ///< there are several workers
  std::shared_mutex turn;    ///< held alone for a request whose fate must be its own
  std::atomic<size_t> in_flight = 0;
  size_t unproven_failures = 0;  ///< at a gateway; counted by whoever has the turn alone
  std::mutex proof_mutex;
  std::string proof;  ///< an evaluation that the server has answered
};

/// Thrown within a worker where one of a point's requests fails.
struct FailedRequest {
  Reply reply;
};

std::string server_complaint(const HttpResponse& response) {
  const std::optional<ConfigNode> body = parse_json(response.body);
  const ConfigNode* error =
      body && body->kind == ConfigNode::Kind::table ? body->find("error") : nullptr;
  const ConfigNode* message =
      error && error->kind == ConfigNode::Kind::table ? error->find("message") : nullptr;
  return fmt::format("{}{}: {}", kStatusComplaint, response.status,
                     ending_of(message ? message->string : response.body));
}

class UmBridgeWorker final : public Worker {
 public:
  explicit UmBridgeWorker(ServedModel& model) : model_(model), client_(model.address) {}

  std::vector<Reply> answer(SolverTask task, std::span<const Vector> requests,
                            const Watch& watch) override {
    std::span<const double> rest = requests[0];
    std::string point = model_.naming + R"(, "input": [)";
    for (size_t size : model_.input_sizes) {
      point += (point.ends_with('[') ? "" : ", ") + real_list_text(rest.first(size));
      rest = rest.subspan(size);
    }
    point += ']';
    Vector outputs;
    try {
      if (task == SolverTask::adjoint) return {Reply{gradient(point, rest, watch)}};
      outputs = evaluate(point, watch);
      if (task == SolverTask::jacobian) append(outputs, jacobian(point, watch).values());
      return {Reply{std::move(outputs)}};
    } catch (const FailedRequest& failed) {
      if (outputs.empty()) return {failed.reply};
      return {without_jacobian(std::move(outputs), requests[0].size(), failed.reply.failure)};
    }
  }

 private:
  static size_t total(const Indices& sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), size_t{0});
  }

  Vector evaluate(const std::string& point, const Watch& watch) {
    const std::string body = "{" + point + "}";
    Vector outputs = ask("/Evaluate", body, total(model_.output_sizes), watch);
    const std::lock_guard lock(model_.proof_mutex);
    if (model_.proof.empty()) model_.proof = body;
    return outputs;
  }

  /// One derivative of one output vector with respect to one input vector.
  Vector derive(const char* path, const std::string& point, size_t out, size_t in,
                std::span<const double> direction, const Watch& watch) {
    const bool is_gradient = std::string_view(path) == "/Gradient";
    return ask(path,
               fmt::format(R"({{{}, "outWrt": {}, "inWrt": {}, "{}": {}}})", point, out, in,
                           is_gradient ? "sens" : "vec", real_list_text(direction)),
               is_gradient ? model_.input_sizes[in] : model_.output_sizes[out], watch);
  }

  Vector gradient(const std::string& point, std::span<const double> weights, const Watch& watch) {
    Vector gradient(total(model_.input_sizes));
    for (size_t out = 0; out < model_.output_sizes.size(); ++out) {
      const auto own = weights.first(model_.output_sizes[out]);
      weights = weights.subspan(own.size());
      for (size_t in = 0, row = 0; in < model_.input_sizes.size(); ++in) {
        for (double part : derive("/Gradient", point, out, in, own, watch)) gradient[row++] += part;
      }
    }
    return gradient;
  }

  Matrix jacobian(const std::string& point, const Watch& watch) {
    std::vector<Vector> columns;
    for (size_t in = 0; in < model_.input_sizes.size(); ++in) {
      for (size_t element = 0; element < model_.input_sizes[in]; ++element) {
        Vector unit(model_.input_sizes[in]);
        unit[element] = 1;
        Vector& column = columns.emplace_back();
        for (size_t out = 0; out < model_.output_sizes.size(); ++out) {
          append(column, derive("/ApplyJacobian", point, out, in, unit, watch));
        }
      }
    }
    return Matrix::from_columns(columns);
  }

  /// The `size` numbers of the response's output.
  Vector ask(const std::string& path, const std::string& body, size_t size, const Watch& watch) {
    const HttpResponse response = deliver(path, body, watch);
    // An evaluation that is refused would be refused at any point. Derivatives can be done without.
    if (response.status >= 500 || (response.status != 200 && path != "/Evaluate")) {
      throw FailedRequest{{.failure = server_complaint(response)}};
    }
    if (response.status != 200) throw std::runtime_error(server_complaint(response));
    const std::optional<ConfigNode> answer = parse_json(response.body);
    const ConfigNode* output =
        answer && answer->kind == ConfigNode::Kind::table ? answer->find("output") : nullptr;
    Vector values;
    if (output && append_flattened(*output, values) && values.size() == size) return values;
    throw FailedRequest{{.failure = fmt::format("the server's answer to {} is not {} values: {}",
                                                path, size, ending_of(response.body))}};
  }

  /// A server may take one request at a time, so a wait, a lost connection or a gateway's error may
  /// be the fault of another point. A request that meets one is made again alone before its point
  /// is blamed.
  HttpResponse deliver(const std::string& path, const std::string& body, const Watch& watch) {
    std::optional<HttpResponse> response;
    {
      const std::shared_lock shared(model_.turn);
      const size_t queued = ++model_.in_flight;
      const ScopeExit leave([&] { --model_.in_flight; });
      response = client_.request(path, body, model_.timeout * queued, model_.patience, watch);
    }
    if (is_whole(response)) return *response;

    const std::unique_lock alone(model_.turn);
    const bool is_proven = await_recovery(watch);
    const bool may_retry = response || (is_proven && model_.has_company);
    const Stopwatch clock;
    for (size_t tries = 1; may_retry; ++tries) {
      response = client_.request(path, body, model_.timeout, model_.patience, watch);
      if (is_whole(response)) return *response;
      await_recovery(watch);
      const bool may_be_starting =
          !is_proven && clock.seconds() < std::min(model_.patience, kSecondsToWarmUp);
      if (!is_from_gateway(response) || (tries >= kTriesAlone && !may_be_starting)) break;
      back_off(clock.seconds(), watch);
    }
    if (is_from_gateway(response)) {
      if (!is_proven && ++model_.unproven_failures > kMostUnprovenFailures) give_up(response);
      throw FailedRequest{{.failure = server_complaint(*response), .may_be_transient = true}};
    }
    if (response) throw FailedRequest{{.failure = "the server dropped the connection twice"}};
    throw FailedRequest{{.failure = fmt::format("the server timed out after {} s", model_.timeout),
                         .timed_out_after = model_.timeout}};
  }

  static bool is_from_gateway(const std::optional<HttpResponse>& response) {
    return response && is_gateway_status(response->status);
  }

  static bool is_whole(const std::optional<HttpResponse>& response) {
    return response && response->fault == HttpResponse::Fault::none && !is_from_gateway(response);
  }

  [[noreturn]] void give_up(const std::optional<HttpResponse>& response) const {
    throw std::runtime_error(fmt::format(
        "the server at {} no longer answers{}; restart it{}, then run the same command to carry on",
        model_.address.origin,
        is_from_gateway(response) ? fmt::format(" (its gateway gives status {})", response->status)
                                  : "",
        is_from_gateway(response) ? ", or raise the gateway's time limit" : ""));
  }

  /// Waits until the server works again. Returns whether it showed that with an evaluation.
  bool await_recovery(const Watch& watch) {
    std::unique_lock lock(model_.proof_mutex);
    const std::string proof = model_.proof;
    lock.unlock();
    for (const Stopwatch clock;; back_off(clock.seconds(), watch)) {
      const std::optional<HttpResponse> response =
          client_.request(proof.empty() ? "/Info" : "/Evaluate", proof,
                          model_.timeout + model_.patience, model_.patience, watch);
      if (is_whole(response)) return !proof.empty();
      if (clock.seconds() >= model_.patience) give_up(response);
    }
  }

  ServedModel& model_;
  HttpClient client_;
};

class UmBridgeSolver final : public Solver {
 public:
  explicit UmBridgeSolver(const SimulatorSetup& setup)
      : setup_(setup),
        abilities_(plain_abilities(setup, 1e-10)),
        model_{ServerAddress(setup.table.at("url")), ServerConfig(config_of(setup.table))} {
    const ConfigNode& table = setup.table;
    allow_simulator_keys(table, {"url", "model", "config", "retry_seconds", "derivatives"});
    if (const ConfigNode* name = table.find("model")) name->text();
    uses_derivatives_ = table.flag_or("derivatives", true);
    model_.timeout = timeout_of(table);
    model_.patience = table.number_or("retry_seconds", 60, 0, 1e6);
    abilities_.files_per_worker = 2;  // a socket, and one to look up its host
    model_.has_company = abilities_.workers > 1;
  }

  Identity identity() const override {
    const ConfigNode* name = setup_.table.find("model");
    return {.facts = {"'url': " + model_.address.origin + model_.address.prefix,
                      "'model': " + json_string(name ? name->text() : ""),
                      "'config': " + model_.config.identity},
            .folder = setup_.folder};
  }

  Abilities open() override {
    HttpClient client(model_.address);
    model_.naming =
        fmt::format(R"("name": {}, "config": {})",
                    json_string(choose_model(describe(client, "/Info"))), model_.config.json);
    const ConfigNode info = describe(client, "/ModelInfo");
    const ConfigNode& support = info.section("support");
    if (!support.flag_or("Evaluate", false)) refuse("its model cannot be evaluated");
    abilities_.traits.has_adjoint = uses_derivatives_ && support.flag_or("Gradient", false);
    abilities_.traits.has_jacobian = uses_derivatives_ && support.flag_or("ApplyJacobian", false);
    model_.input_sizes = match(describe(client, "/InputSizes"), "input", setup_.inputs);
    model_.output_sizes = match(describe(client, "/OutputSizes"), "output", setup_.outputs);
    return abilities_;
  }

  std::unique_ptr<Worker> hire(size_t) override { return std::make_unique<UmBridgeWorker>(model_); }

  /// Stores of version 1 hold a gateway's errors as the model's.
  bool is_transient(const std::string& failure) const override {
    if (!failure.starts_with(kStatusComplaint)) return false;
    std::string_view status = std::string_view(failure).substr(kStatusComplaint.size());
    return is_gateway_status(static_cast<int>(take_number(status).value_or(0)));
  }

 private:
  static ConfigNode config_of(const ConfigNode& table) {
    const ConfigNode* config = table.find("config");
    return config ? *config : ConfigNode();
  }

  [[noreturn]] void refuse(const std::string& why) const {
    setup_.table.at("url").place.fail("cannot use this UM-Bridge server: " + why);
  }

  ConfigNode describe(HttpClient& client, const std::string& path) const {
    const double patience = std::min(model_.patience, kSecondsToAppear);
    const Watch unwatched = [] {};
    std::optional<HttpResponse> response;
    for (const Stopwatch clock;; back_off(clock.seconds(), unwatched)) {
      response = client.request(path, model_.naming.empty() ? "" : "{" + model_.naming + "}",
                                kSecondsToDescribe, patience, unwatched);
      if (!response || !is_gateway_status(response->status) || clock.seconds() >= patience) break;
    }
    if (!response || response->fault != HttpResponse::Fault::none) refuse("no answer to " + path);
    if (response->status != 200)
      refuse(fmt::format("for {}, {}", path, server_complaint(*response)));
    std::optional<ConfigNode> answer = parse_json(response->body);
    if (!answer || answer->kind != ConfigNode::Kind::table) {
      refuse(fmt::format("its answer to {} is not a JSON object", path));
    }
    answer->key = "the server's answer to " + path;
    return *answer;
  }

  std::string choose_model(const ConfigNode& info) const {
    const ConfigNode& version = info.at("protocolVersion");
    std::string_view spelled = version.string;
    if (take_number(spelled).value_or(version.scalar) != 1) {
      refuse(fmt::format("it speaks protocol {}, not 1.0", ending_of(json_text(version))));
    }
    const std::vector<std::string> names = info.at("models").texts();
    const ConfigNode* wanted = setup_.table.find("model");
    if (!wanted && names.size() == 1) return names[0];
    if (wanted && std::ranges::find(names, wanted->text()) != names.end()) return wanted->text();
    const std::string offered = ending_of(fmt::format("'{}'", fmt::join(names, "', '")));
    if (!wanted) refuse("set 'model' to one of " + offered);
    wanted->place.fail(
        fmt::format("the server has no model '{}'; it has {}", wanted->text(), offered));
  }

  /// The server may group the same numbers into other vectors than the problem does, but the same
  /// count of vectors with other lengths means that they are out of order.
  Indices match(const ConfigNode& answer, const std::string& kind,
                const std::vector<Port>& ports) const {
    Indices theirs, ours;
    for (double size : answer.at(kind + "Sizes").numbers()) {
      theirs.push_back(ConfigNode::of(size).count(0, 1 << 30));
    }
    for (const Port& port : ports) ours.push_back(port.size);
    const bool same_total =
        std::accumulate(theirs.begin(), theirs.end(), size_t{0}) == total_size(ports);
    if (theirs.size() == ours.size() ? theirs != ours : !same_total) {
      refuse(fmt::format("its {0}s have the lengths [{1}], but those in '{0}s' have [{2}]", kind,
                         fmt::join(theirs, ", "), fmt::join(ours, ", ")));
    }
    return theirs;
  }

  SimulatorSetup setup_;
  Abilities abilities_;
  ServedModel model_;
  bool uses_derivatives_ = true;
};

}  // namespace

std::unique_ptr<Solver> make_umbridge_solver(const SimulatorSetup& setup) {
  return std::make_unique<UmBridgeSolver>(setup);
}

}  // namespace retrodict::impl
