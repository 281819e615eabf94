// The only file that includes Asio, whose headers compile slowly. Its event loop never runs: sockets are
// non-blocking, and the Scheduler does the waiting, since it also runs the clients of in-process targets.
#include "harness/client/socket.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <cstring>
#include <optional>
#include <utility>

#include <asio/generic/stream_protocol.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/ssl.hpp>

#include "protocol/text.h"

namespace redlin {
namespace {

using Address = asio::generic::stream_protocol::endpoint;
using FailureCause = TransportFailure::Cause;

asio::io_context& io_context() {
  static asio::io_context context;
  return context;
}

// A stream in Asio's sense, which suspends the calling task where a socket would block the thread. It reports
// `would_block` when the patience runs out.
struct TaskStream {
  using lowest_layer_type = asio::generic::stream_protocol::socket;
  using executor_type = lowest_layer_type::executor_type;
  lowest_layer_type& lowest_layer() { return socket; }

  bool wait(short events) { return scheduler->wait_for_socket(socket.native_handle(), events, patience_ns); }

  // Waiting first saves a system call, as a reply is seldom there yet.
  std::size_t read_some(const auto& buffers, std::error_code& error) {
    std::size_t count = 0;
    error = asio::error::would_block;
    if (scheduler == nullptr) return std::exchange(may_read, false) ? socket.read_some(buffers, error) : 0;
    while (error == asio::error::would_block && wait(POLLIN)) count = socket.read_some(buffers, error);
    return count;
  }

  std::size_t write_some(const auto& buffers, std::error_code& error) {
    // TLS cannot take up a write that was left halfway.
    if (scheduler == nullptr)
      return write_or_keep({static_cast<const char*>(buffers.data()), buffers.size()}, error);
    std::size_t count = socket.write_some(buffers, error);
    while (error == asio::error::would_block && wait(POLLOUT)) count = socket.write_some(buffers, error);
    return count;
  }

  std::size_t write_or_keep(std::string_view bytes, std::error_code& error) {
    const bool was_behind = !unsent.empty();
    const std::string_view all = was_behind ? unsent.append(bytes) : bytes;
    const std::size_t count = socket.write_some(asio::buffer(all), error);
    if (error == asio::error::would_block) error.clear();
    was_behind ? unsent.erase(0, count) : unsent.assign(bytes.substr(count));
    return bytes.size();
  }

  // Returns an errno, or 0. Asio's own connect() blocks the thread, and a spawned server would inherit a
  // socket from its open().
  int connect(const Address& address) {
    socket = lowest_layer_type(io_context());
    const int descriptor = ::socket(address.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) return errno;
    socket.assign(address.protocol(), descriptor);
    socket.non_blocking(true);
    // A unix socket whose backlog is full does not queue the attempt.
    for (std::int64_t waited_ns = 0;
         ::connect(descriptor, address.data(), address.size()) != 0 && errno != EINPROGRESS;
         waited_ns += millisecond_ns) {
      if (errno != EAGAIN) return errno;
      if (waited_ns >= patience_ns) return ETIMEDOUT;
      scheduler->sleep(millisecond_ns);
    }
    int error = ETIMEDOUT;
    socklen_t size = sizeof error;
    if (wait(POLLOUT)) getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &size);
    return error;
  }

  Scheduler* scheduler;  // Null if it never waits.
  std::int64_t patience_ns;
  lowest_layer_type socket{io_context()};
  std::string unsent;
  bool may_read = false;
};

std::vector<Address> addresses_of(const Endpoint& endpoint) {
  if (endpoint.path.size() >= sizeof(sockaddr_un::sun_path))
    throw TargetError("the socket's path is too long");
  if (!endpoint.path.empty()) return {asio::local::stream_protocol::endpoint(endpoint.path)};
  std::error_code error;
  std::vector<Address> addresses;
  for (const auto& entry : asio::ip::tcp::resolver(io_context())
                               .resolve(endpoint.host, std::to_string(endpoint.port),
                                        asio::ip::resolver_base::numeric_service, error)) {
    addresses.emplace_back(entry.endpoint());
  }
  if (error)
    throw TargetError(fmt::format("cannot find the host {}: {}", printable(endpoint.host), error.message()));
  return addresses;
}

void connect_to(const Endpoint& endpoint, TaskStream& stream) {
  int error = EHOSTUNREACH;
  for (const Address& address : addresses_of(endpoint)) {
    if (error != 0) error = stream.connect(address);
  }
  if (error == EMFILE || error == ENFILE || error == EADDRNOTAVAIL || error == ENOBUFS || error == ENOMEM)
    throw TargetError(fmt::format("this machine cannot open a connection: {}", std::strerror(error)));
  if (error != 0) {
    throw TransportFailure(error == ETIMEDOUT ? FailureCause::silent : FailureCause::closed,
                           fmt::format("could not be reached ({})", std::strerror(error)));
  }
  std::error_code ignored;  // A unix socket has neither option.
  stream.socket.set_option(asio::ip::tcp::no_delay(true), ignored);
  // Close with a reset, or thousands of cuts would leave every port in TIME_WAIT.
  stream.socket.set_option(asio::socket_base::linger(true, 0), ignored);
}

// OpenSSL 3 wraps an errno, as for a missing file, in a code that Asio 1.22 has no text for.
std::string tls_error_text(const std::error_code& error) {
  const auto code = static_cast<unsigned>(error.value());
  return ERR_SYSTEM_ERROR(code) ? std::strerror(ERR_GET_REASON(code)) : error.message();
}

// `if_silent` completes "the server ..." for an operation that timed out.
void throw_if_failed(const std::error_code& error, const char* if_silent) {
  if (!error) return;
  if (error == asio::error::would_block) throw TransportFailure(FailureCause::silent, if_silent);
  if (error == asio::error::eof || error == asio::ssl::error::stream_truncated)
    throw TransportFailure(FailureCause::closed, "closed the connection");
  const bool in_tls = error.category() == asio::error::get_ssl_category();
  throw TransportFailure(
      FailureCause::closed,
      fmt::format("{} ({})", in_tls ? "broke off TLS" : "closed the connection", tls_error_text(error)));
}

}  // namespace

struct TlsContext {
  asio::ssl::context context{asio::ssl::context::tls_client};
  TlsOptions options;
};

std::shared_ptr<TlsContext> load_tls_context(const TlsOptions& options) {
  auto tls = std::make_shared<TlsContext>(TlsContext{.options = options});
  asio::ssl::context& context = tls->context;
  context.set_verify_mode(options.verify ? asio::ssl::verify_peer : asio::ssl::verify_none);
  std::string loading = options.ca_file.empty() ? "the system's certificates" : options.ca_file;
  try {
    if (options.ca_file.empty()) {
      context.set_default_verify_paths();
    } else {
      context.load_verify_file(loading);
    }
    if (options.certificate_file.empty()) return tls;
    loading = options.certificate_file;
    context.use_certificate_chain_file(loading);
    if (!options.key_file.empty()) loading = options.key_file;
    context.use_private_key_file(loading, asio::ssl::context::pem);
  } catch (const std::system_error& error) {
    throw TargetError(fmt::format("cannot load {}: {}", printable(loading), tls_error_text(error.code())));
  }
  return tls;
}

void raise_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

struct Socket::Streams {
  TaskStream plain;
  std::optional<asio::ssl::stream<TaskStream&>> tls;
};

Socket::Socket(const Endpoint& endpoint, TlsContext* tls, Scheduler& scheduler, std::int64_t patience_ns)
    : streams_(new Streams{{&scheduler, patience_ns}}) {
  connect_to(endpoint, streams_->plain);
  if (!endpoint.tls) return;
  auto& stream = streams_->tls.emplace(streams_->plain, tls->context);
  // OpenSSL checks the name, since Asio's host_name_verification does not say why it refuses one.
  SSL* const session = stream.native_handle();
  std::string name = tls->options.server_name.empty() ? endpoint.host : tls->options.server_name;
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name.c_str()) != 1) {
    SSL_set1_host(session, name.c_str());
    SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data());
  }
  std::error_code error;
  stream.handshake(asio::ssl::stream_base::client, error);
  if (const long result = SSL_get_verify_result(session); tls->options.verify && result != X509_V_OK) {
    throw TargetError(fmt::format("the certificate of {} is not trusted: {}. See --tls-ca and --tls-name",
                                  printable(endpoint.url()), X509_verify_cert_error_string(result)));
  }
  throw_if_failed(error, "did not answer the TLS handshake");
}

Socket::Socket(int descriptor) : streams_(new Streams{{nullptr, 0}}) {
  auto& socket = streams_->plain.socket;
  socket.assign(asio::ip::tcp::v4(), descriptor);
  socket.non_blocking(true);
  std::error_code ignored;  // The other end may be gone already.
  socket.set_option(asio::ip::tcp::no_delay(true), ignored);
}

// Asio's destructor would turn the linger option off first.
Socket::~Socket() {
  std::error_code ignored;
  streams_->plain.socket.close(ignored);
}

void Socket::use_scheduler(Scheduler& scheduler) { streams_->plain.scheduler = &scheduler; }

void Socket::write(std::string_view bytes, std::int64_t patience_ns) {
  auto& [plain, tls] = *streams_;
  plain.patience_ns = patience_ns;
  std::error_code error;
  while (!bytes.empty() && !error) {
    const auto rest = asio::buffer(bytes);
    bytes.remove_prefix(tls ? tls->write_some(rest, error) : plain.write_some(rest, error));
  }
  throw_if_failed(error, "stopped reading");
}

std::size_t Socket::read(std::span<char> buffer, std::int64_t patience_ns) {
  auto& [plain, tls] = *streams_;
  plain.patience_ns = patience_ns;
  std::error_code error;
  const auto room = asio::buffer(buffer.data(), buffer.size());
  const std::size_t count = tls ? tls->read_some(room, error) : plain.read_some(room, error);
  if (error != asio::error::would_block) throw_if_failed(error, "");
  return count;
}

void Socket::stop_writing() {
  std::error_code ignored;
  streams_->plain.socket.shutdown(asio::socket_base::shutdown_send, ignored);
}

void Socket::stop_waiting() { streams_->plain.scheduler = nullptr; }

int Socket::descriptor() const { return streams_->plain.socket.native_handle(); }

void Socket::send(std::string_view bytes) {
  if (!bytes.empty()) return write(bytes, 0);
  std::error_code error;
  if (unsent_bytes() > 0) streams_->plain.write_or_keep({}, error);
  throw_if_failed(error, "");
}

std::size_t Socket::unsent_bytes() const { return streams_->plain.unsent.size(); }

void Socket::receive(std::span<char> buffer, const std::function<void(std::string_view)>& take) {
  streams_->plain.may_read = true;
  // One read may bring several records of TLS.
  while (const std::size_t count = read(buffer, 0)) take({buffer.data(), count});
}

}  // namespace redlin
