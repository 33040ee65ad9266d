#pragma once

// The parts that are built apart (see plugins/), so that a run that needs none starts no slower.
// They are built and installed with the library, and their interfaces are private to it.

#include <filesystem>
#include <optional>
#include <string>

namespace retrodict::impl {

/// The path of a plug-in's file. `purpose` is for the message, should it be missing.
std::filesystem::path find_plugin(const std::string& file, std::string_view purpose);
/// The address of a plug-in's function. The plug-in stays loaded.
void* load_plugin(const std::string& file, const char* function, std::string_view purpose);

struct HttpResponse {
  enum class Fault { none, unreachable, dropped, handshake, certificate };
  Fault fault = Fault::none;
  int status = 0;
  std::string body;  ///< or the fault in words
};

class HttpConnection {
 public:
  virtual ~HttpConnection() = default;
  /// Posts JSON, or with no body gets. It waits for as long as the server takes.
  virtual HttpResponse request(const std::string& path, const std::string& body) = 0;
  /// Makes a request that another thread waits for return.
  virtual void abort() = 0;
};

/// The MPI ranks of this job, for as long as the object lives. Safe to use from several threads.
class Communicator {
 public:
  virtual ~Communicator() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual void send(int to, const std::string& message) = 0;
  /// Does not wait.
  virtual std::optional<std::string> receive(int from) = 0;
};

}  // namespace retrodict::impl

extern "C" {
/// `origin` is "http://host:port". The caller owns what each of these returns.
retrodict::impl::HttpConnection* retrodict_connect_http(const char* origin);
retrodict::impl::Communicator* retrodict_join_mpi();
}
