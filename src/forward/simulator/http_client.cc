#include "forward/simulator/http_client.h"

#include <fmt/core.h>

#include <future>

#include "forward/simulator/stopwatch.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

bool is_unavailable(const HttpResponse& response) {
  const int status = response.status;
  return response.fault == HttpResponse::Fault::unreachable || status == 429 || status == 502 ||
         status == 503;
}

bool is_port(std::string_view text) {
  const std::optional<double> port = take_number(text);
  return port && text.empty() && *port >= 1 && *port <= 65535;
}

}  // namespace

ServerAddress::ServerAddress(const ConfigNode& url) {
  const std::string& text = url.text();
  const size_t host = text.starts_with("http://") ? 7 : text.starts_with("https://") ? 8 : 0;
  const size_t path = std::min(text.find('/', host), text.size());
  origin = text.substr(0, path);
  prefix = text.substr(path);
  while (prefix.ends_with('/')) prefix.pop_back();
  const size_t colon = origin.rfind(':');
  const bool has_port = colon >= host && colon != std::string::npos && !origin.ends_with(']');
  if (host == 0 || path == host || text.find_first_of(" \t\r\n?#@") != std::string::npos ||
      (has_port && !is_port(std::string_view(origin).substr(colon + 1)))) {
    url.place.fail("'url' must have the form http://host:port, with or without a path");
  }
}

void back_off(double seconds_so_far, const Watch& watch) {
  const double pause = std::clamp(seconds_so_far / 2, 0.02, 2.0);
  for (const Stopwatch clock; clock.seconds() < pause; clock.doze()) watch();
}

std::optional<HttpResponse> HttpClient::request(const std::string& path, const std::string& body,
                                                double timeout, double patience,
                                                const Watch& watch) {
  for (const Stopwatch clock;; back_off(clock.seconds(), watch)) {
    std::optional<HttpResponse> response = attempt(path, body, timeout, watch);
    if (!response || !is_unavailable(*response)) return response;
    if (clock.seconds() >= patience) {
      throw std::runtime_error(fmt::format(
          "cannot reach the server at {} ({}); start it, then run the same command to carry on",
          address_.origin,
          response->status != 0 ? fmt::format("status {}", response->status) : response->body));
    }
  }
}

std::optional<HttpResponse> HttpClient::attempt(const std::string& path, const std::string& body,
                                                double timeout, const Watch& watch) {
  if (!connection_) {
    const auto connect = reinterpret_cast<decltype(&retrodict_connect_http)>(
        load_plugin("http.so", "retrodict_connect_http", "a model at a url"));
    connection_.reset(connect(address_.origin.c_str()));
  }
  std::future<HttpResponse> response = std::async(
      std::launch::async, [&] { return connection_->request(address_.prefix + path, body); });
  const auto is_ready = [&] {
    return response.wait_for(std::chrono::milliseconds(20)) == std::future_status::ready;
  };
  const auto abandon = [&] {
    for (connection_->abort(); !is_ready();) connection_->abort();
  };
  try {
    for (const Stopwatch clock; clock.seconds() < timeout; watch()) {
      if (is_ready()) return response.get();
    }
  } catch (...) {
    if (response.valid()) abandon();
    throw;
  }
  abandon();
  return std::nullopt;
}

}  // namespace retrodict::impl
