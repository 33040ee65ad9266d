#pragma once

#include <memory>

#include "forward/simulator/plugins.h"
#include "forward/simulator/solver.h"

namespace retrodict::impl {

struct ServerAddress {
  /// Checks the text of `url`.
  explicit ServerAddress(const ConfigNode& url);
  std::string origin;  ///< "http://host:port"
  std::string prefix;  ///< of every path
};

/// One connection to a server, whose waits can be timed and abandoned.
class HttpClient {
 public:
  explicit HttpClient(ServerAddress address) : address_(std::move(address)) {}

  /// Nothing after `timeout` seconds without a response. While the server cannot be reached it
  /// tries again, ever less often, and throws after `patience` seconds. Status 503 is waited
  /// out likewise, but then returned, since this very request may be its cause.
  std::optional<HttpResponse> request(const std::string& path, const std::string& body,
                                      double timeout, double patience, const Watch& watch);

 private:
  std::optional<HttpResponse> attempt(const std::string& path, const std::string& body,
                                      double timeout, const Watch& watch);

  ServerAddress address_;
  std::unique_ptr<HttpConnection> connection_;
};

/// Whether a status tells of the way to a server, and not of what the server made of a request.
bool is_gateway_status(int status);

/// Waits before another try, for longer the longer the tries have gone on.
void back_off(double seconds_so_far, const Watch& watch);

}  // namespace retrodict::impl
