#include "forward/simulator/http_client.h"

#include <fmt/core.h>

#include <future>

#include "forward/simulator/stopwatch.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

constexpr int kTooManyRequests = 429, kServiceUnavailable = 503;

bool is_unavailable(const HttpResponse& response) {
  return response.fault == HttpResponse::Fault::unreachable ||
         response.fault == HttpResponse::Fault::handshake || response.status == kTooManyRequests ||
         response.status == kServiceUnavailable;
}

[[noreturn]] void give_up(const std::string& origin, const HttpResponse& response) {
  if (response.fault == HttpResponse::Fault::certificate) {
    throw std::runtime_error(fmt::format(
        "the certificate of the server at {} cannot be trusted: {}. Mend it or the url, or set "
        "SSL_CERT_FILE to a file with the certificate that signed it",
        origin, response.body));
  }
  if (response.fault == HttpResponse::Fault::handshake) {
    throw std::runtime_error(fmt::format(
        "the TLS handshake with the server at {} failed; if it speaks plain HTTP, write http://",
        origin));
  }
  if (response.status == kTooManyRequests) {
    throw std::runtime_error(fmt::format(
        "the server at {} refuses so many requests (status 429); lower --threads or raise "
        "'retry_seconds', then run the same command to carry on",
        origin));
  }
  throw std::runtime_error(fmt::format(
      "cannot reach the server at {} ({}); start it, then run the same command to carry on", origin,
      response.body));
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

bool is_gateway_status(int status) {
  // Request and gateway time-outs, a bad gateway, no server behind it, and Cloudflare's own.
  return status == 408 || (status >= 502 && status <= 504) || (status >= 520 && status <= 530);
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
    if (response && response->fault == HttpResponse::Fault::certificate) {
      give_up(address_.origin, *response);
    }
    if (!response || !is_unavailable(*response)) return response;
    if (clock.seconds() < patience) continue;
    if (response->status == kServiceUnavailable) return response;
    give_up(address_.origin, *response);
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
