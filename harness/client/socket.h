// A byte stream to a server, over TCP, TLS or a unix socket. Its calls block only the calling task.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "harness/client/endpoint.h"
#include "harness/client/target_error.h"
#include "harness/client/transport.h"

struct ssl_st;
struct ssl_ctx_st;

namespace redlin {

// The certificates of a run, loaded once.
class TlsContext {
 public:
  explicit TlsContext(const TlsOptions& options);  // Throws TargetError.

  using Session = std::unique_ptr<ssl_st, void (*)(ssl_st*)>;
  [[nodiscard]] Session new_session(int socket, const std::string& host) const;

 private:
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
  std::string server_name_;
};

class Socket {
 public:
  Socket() = default;
  ~Socket();
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  // All of these throw TransportFailure. A certificate that is not trusted throws TargetError.
  void connect(const Endpoint& endpoint, Scheduler& scheduler, std::int64_t patience_ns);
  void start_tls(const TlsContext& tls, const Endpoint& endpoint, Scheduler& scheduler,
                 std::int64_t patience_ns);
  void write(std::string_view bytes, Scheduler& scheduler, std::int64_t patience_ns);
  // Returns how many bytes came, or 0 if none came in time.
  std::size_t read(std::span<char> buffer, Scheduler& scheduler, std::int64_t patience_ns);

  // The server sees the end of the stream, and can still answer.
  void stop_writing() const;

 private:
  int try_address(const void* address, unsigned size, Scheduler& scheduler, std::int64_t patience_ns);
  [[nodiscard]] short wanted_by_tls(int result) const;

  int descriptor_ = -1;
  TlsContext::Session tls_{nullptr, nullptr};
};

}  // namespace redlin
