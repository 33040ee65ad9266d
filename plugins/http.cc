// HTTP and HTTPS through cpp-httplib.

#include <httplib.h>

#include <csignal>

#include "forward/simulator/plugins.h"

namespace retrodict::impl {
namespace {

class HttplibConnection final : public HttpConnection {
 public:
  explicit HttplibConnection(const char* origin) : client_(origin) {
    constexpr time_t kConnectSeconds = 5;
    constexpr time_t kLongestWait = 20 * 86400;  // httplib counts it in an int of milliseconds
    client_.set_keep_alive(true);
    client_.set_tcp_nodelay(true);
    client_.set_connection_timeout(kConnectSeconds);
    client_.set_read_timeout(kLongestWait);
    client_.set_write_timeout(kLongestWait);
  }

  HttpResponse request(const std::string& path, const std::string& body) override {
    sigset_t broken_pipe;  // each request has a thread of its own, which this mask ends with
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

    const httplib::Result result =
        body.empty() ? client_.Get(path) : client_.Post(path, body, "application/json");
    if (result) return {.status = result->status, .body = result->body};
    const httplib::Error error = result.error();
    if (error == httplib::Error::SSLConnection) return {.fault = HttpResponse::Fault::handshake};
    if (error == httplib::Error::SSLServerVerification ||
        error == httplib::Error::SSLLoadingCerts) {
      return {.fault = HttpResponse::Fault::certificate, .body = certificate_fault(error)};
    }
    const bool was_sent = error == httplib::Error::Read || error == httplib::Error::Write;
    return {.fault = was_sent ? HttpResponse::Fault::dropped : HttpResponse::Fault::unreachable,
            .body = httplib::to_string(error) + " error"};
  }

  void abort() override { client_.stop(); }

 private:
  std::string certificate_fault(httplib::Error error) const {
    if (error == httplib::Error::SSLLoadingCerts) return "the trusted certificates cannot be read";
    const long result = client_.get_openssl_verify_result();
    return result == X509_V_OK ? "it is made out to another host name"
                               : X509_verify_cert_error_string(result);
  }

  httplib::Client client_;
};

}  // namespace
}  // namespace retrodict::impl

retrodict::impl::HttpConnection* retrodict_connect_http(const char* origin) {
  return new retrodict::impl::HttplibConnection(origin);
}
