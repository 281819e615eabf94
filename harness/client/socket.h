// A byte stream to a server, over TCP, TLS or a unix socket. Its calls block only the calling task.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "harness/client/endpoint.h"
#include "harness/client/target_error.h"
#include "harness/client/transport.h"

namespace redlin {

// The certificates of a run, loaded once. Throws TargetError.
struct TlsContext;
std::shared_ptr<TlsContext> load_tls_context(const TlsOptions& options);

// Lets this process have as many connections as the system allows, up to 65,536.
void raise_file_limit();

// Its functions throw TransportFailure. Each waits for `patience_ns` at most without progress.
class Socket {
 public:
  // `tls` is needed if the endpoint has TLS. Throws TargetError too, as for a certificate that is not
  // trusted.
  Socket(const Endpoint& endpoint, TlsContext* tls, Scheduler& scheduler, std::int64_t patience_ns);
  // Takes over a TCP connection that was accepted. It never waits.
  explicit Socket(int descriptor);
  ~Socket();

  void use_scheduler(Scheduler& scheduler);

  void write(std::string_view bytes, std::int64_t patience_ns);
  // Returns how many bytes came, or 0 if none came in time.
  std::size_t read(std::span<char> buffer, std::int64_t patience_ns);
  // The server sees the end of the stream, and can still answer.
  void stop_writing();

  // For an event loop, in place of write() and read().
  void stop_waiting();
  [[nodiscard]] int descriptor() const;
  // Keeps what the system does not take yet, and sends that first at the next call.
  void send(std::string_view bytes);
  [[nodiscard]] std::size_t unsent_bytes() const;
  // Reads once from the system, into `buffer`, and hands what came to `take`.
  void receive(std::span<char> buffer, const std::function<void(std::string_view)>& take);

 private:
  struct Streams;
  std::unique_ptr<Streams> streams_;
};

}  // namespace redlin
