#include "harness/client/socket.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "protocol/text.h"

namespace redlin {
namespace {

std::string tls_error_text() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::strerror(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "no reason given";
}

[[noreturn]] void throw_closed(int error) {
  throw TransportFailure(
      TransportFailure::Cause::closed,
      error == 0 ? "closed the connection" : fmt::format("closed the connection ({})", std::strerror(error)));
}

}  // namespace

TlsContext::TlsContext(const TlsOptions& options)
    : context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free), server_name_(options.server_name) {
  const auto require = [](int result, std::string_view what) {
    if (result != 1) throw TargetError(fmt::format("cannot load {}: {}", printable(what), tls_error_text()));
  };
  SSL_CTX* context = context_.get();
  require(context != nullptr ? 1 : 0, "TLS");
  // OpenSSL writes with write(), which would raise it on a connection that the server has closed.
  std::signal(SIGPIPE, SIG_IGN);
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_verify(context, options.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  if (options.ca_file.empty()) {
    require(SSL_CTX_set_default_verify_paths(context), "the system's certificates");
  } else {
    require(SSL_CTX_load_verify_file(context, options.ca_file.c_str()), options.ca_file);
  }
  if (options.certificate_file.empty()) return;
  const std::string& key_file = options.key_file.empty() ? options.certificate_file : options.key_file;
  require(SSL_CTX_use_certificate_chain_file(context, options.certificate_file.c_str()),
          options.certificate_file);
  require(SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM), key_file);
}

TlsContext::Session TlsContext::new_session(int socket, const std::string& host) const {
  Session session(SSL_new(context_.get()), SSL_free);
  if (!session) throw std::bad_alloc();
  SSL_set_fd(session.get(), socket);
  std::string name = server_name_.empty() ? host : server_name_;
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), name.c_str()) != 1) {
    SSL_set1_host(session.get(), name.c_str());
    SSL_ctrl(session.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data());
  }
  return session;
}

Socket::~Socket() {
  tls_.reset();
  if (descriptor_ >= 0) close(descriptor_);
}

void Socket::connect(const Endpoint& endpoint, Scheduler& scheduler, std::int64_t patience_ns) {
  int error = 0;
  if (!endpoint.path.empty()) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (endpoint.path.size() >= sizeof address.sun_path) throw TargetError("the socket's path is too long");
    endpoint.path.copy(address.sun_path, endpoint.path.size());
    error = try_address(&address, sizeof address, scheduler, patience_ns);
  } else {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int failure =
            getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found)) {
      throw TargetError(
          fmt::format("cannot find the host {}: {}", printable(endpoint.host), gai_strerror(failure)));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
      error = try_address(entry->ai_addr, entry->ai_addrlen, scheduler, patience_ns);
      if (error == 0) break;
    }
    const int on = 1;
    setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    // A reset in place of a goodbye, or thousands of cuts would leave every port in TIME_WAIT.
    const linger abrupt{.l_onoff = 1, .l_linger = 0};
    setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt);
  }
  if (error == 0) return;
  if (error == EMFILE || error == ENFILE || error == EADDRNOTAVAIL || error == ENOBUFS || error == ENOMEM) {
    throw TargetError(fmt::format("this machine cannot open a connection: {}", std::strerror(error)));
  }
  throw TransportFailure(
      error == ETIMEDOUT ? TransportFailure::Cause::silent : TransportFailure::Cause::closed,
      fmt::format("could not be reached ({})", std::strerror(error)));
}

// Returns an errno, or 0.
int Socket::try_address(const void* address, unsigned size, Scheduler& scheduler, std::int64_t patience_ns) {
  const auto* generic = static_cast<const sockaddr*>(address);
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = socket(generic->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (descriptor_ < 0) return errno;
  // A unix socket whose backlog is full does not queue the attempt.
  for (std::int64_t waited_ns = 0; ::connect(descriptor_, generic, size) != 0; waited_ns += millisecond_ns) {
    if (errno == EINPROGRESS) break;
    if (errno != EAGAIN) return errno;
    if (waited_ns >= patience_ns) return ETIMEDOUT;
    scheduler.sleep(millisecond_ns);
  }
  if (!scheduler.wait_for_socket(descriptor_, POLLOUT, patience_ns)) return ETIMEDOUT;
  int error = 0;
  socklen_t error_size = sizeof error;
  getsockopt(descriptor_, SOL_SOCKET, SO_ERROR, &error, &error_size);
  return error;
}

void Socket::start_tls(const TlsContext& tls, const Endpoint& endpoint, Scheduler& scheduler,
                       std::int64_t patience_ns) {
  tls_ = tls.new_session(descriptor_, endpoint.host);
  while (true) {
    ERR_clear_error();
    const int result = SSL_connect(tls_.get());
    if (result == 1) return;
    if (const long verdict = SSL_get_verify_result(tls_.get());
        verdict != X509_V_OK && SSL_get_verify_mode(tls_.get()) != SSL_VERIFY_NONE) {
      throw TargetError(fmt::format("the certificate of {} is not trusted: {}. See --tls-ca and --tls-name",
                                    printable(endpoint.url()), X509_verify_cert_error_string(verdict)));
    }
    if (!scheduler.wait_for_socket(descriptor_, wanted_by_tls(result), patience_ns)) {
      throw TransportFailure(TransportFailure::Cause::silent, "did not answer the TLS handshake");
    }
  }
}

// The event that a TLS call needs in order to go on. Throws if it has failed.
short Socket::wanted_by_tls(int result) const {
  switch (SSL_get_error(tls_.get(), result)) {
    case SSL_ERROR_WANT_READ:
      return POLLIN;
    case SSL_ERROR_WANT_WRITE:
      return POLLOUT;
    case SSL_ERROR_SSL:
      throw TransportFailure(TransportFailure::Cause::closed,
                             fmt::format("broke off TLS ({})", tls_error_text()));
    case SSL_ERROR_SYSCALL:
      throw_closed(errno);
    default:
      throw_closed(0);
  }
}

void Socket::write(std::string_view bytes, Scheduler& scheduler, std::int64_t patience_ns) {
  while (!bytes.empty()) {
    std::size_t written = 0;
    short wanted = POLLOUT;
    if (tls_) {
      ERR_clear_error();
      if (SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &written) != 1) wanted = wanted_by_tls(0);
    } else if (const ssize_t count = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
               count >= 0) {
      written = count;
    } else if (errno != EAGAIN && errno != EINTR) {
      throw_closed(errno);
    }
    bytes.remove_prefix(written);
    if (written == 0 && !scheduler.wait_for_socket(descriptor_, wanted, patience_ns)) {
      throw TransportFailure(TransportFailure::Cause::silent, "stopped reading");
    }
  }
}

std::size_t Socket::read(std::span<char> buffer, Scheduler& scheduler, std::int64_t patience_ns) {
  // Waiting first saves a system call, as a reply is seldom there yet.
  short wanted = tls_ && SSL_pending(tls_.get()) > 0 ? 0 : POLLIN;
  while (wanted == 0 || scheduler.wait_for_socket(descriptor_, wanted, patience_ns)) {
    if (tls_) {
      std::size_t count = 0;
      ERR_clear_error();
      if (SSL_read_ex(tls_.get(), buffer.data(), buffer.size(), &count) == 1) return count;
      wanted = wanted_by_tls(0);
    } else if (const ssize_t count = recv(descriptor_, buffer.data(), buffer.size(), 0); count > 0) {
      return count;
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
      throw_closed(count == 0 ? 0 : errno);
    }
  }
  return 0;
}

void Socket::stop_writing() const { shutdown(descriptor_, SHUT_WR); }

}  // namespace redlin
