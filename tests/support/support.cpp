#include "tests/support/support.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/write.hpp>

#include "protocol/resp.h"

namespace redlin::test {
namespace {

using asio::ip::tcp;

tcp::endpoint loopback(int port) {
  return {asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)};
}

// The child is killed when the calling thread ends, so a test that crashes leaves no server behind.
int start_process(std::vector<std::string> words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (auto& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const int process = fork();
  if (process < 0) throw std::runtime_error("cannot fork");
  if (process > 0) return process;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  execvp(argv[0], argv.data());
  _exit(EXIT_FAILURE);
}

}  // namespace

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "redlin-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view contents) const {
  auto file = path(name);
  std::filesystem::create_directories(std::filesystem::path(file).parent_path());
  if (!(std::ofstream(file, std::ios::binary) << contents << std::flush)) {
    throw std::runtime_error("cannot write " + file);
  }
  return file;
}

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

int free_port() {
  asio::io_context context;
  return tcp::acceptor(context, loopback(0)).local_endpoint().port();
}

struct Client::Link {
  asio::io_context context;
  tcp::socket socket{context};
  ReplyParser parser;
  std::string received;
};

Client::Client(int port) : link_(std::make_unique<Link>()) {
  link_->socket.connect(loopback(port));
  link_->socket.set_option(tcp::no_delay(true));
}

Client::~Client() = default;

Reply Client::call(const Command& command) {
  send(command);
  return receive();
}

void Client::send(const Command& command) {
  std::string request;
  append_request(request, command.args());
  send_bytes(request);
}

void Client::send_bytes(std::string_view bytes) { asio::write(link_->socket, asio::buffer(bytes)); }

Reply Client::receive() {
  for (std::array<char, 16384> chunk{};;) {
    std::string_view rest = link_->received;
    auto reply = link_->parser.parse(rest);
    link_->received.erase(0, link_->received.size() - rest.size());
    if (reply) return std::move(*reply);
    link_->received.append(chunk.data(), link_->socket.read_some(asio::buffer(chunk)));
  }
}

RedisServer::RedisServer(const std::vector<std::string>& options) : port_(free_port()) {
  const char* chosen = std::getenv("REDLIN_TEST_SERVER");  // NOLINT(concurrency-mt-unsafe): never set.
  const std::string program = chosen != nullptr ? chosen : "redis-server";
  const auto log = folder_.write("log", "");
  std::vector<std::string> words{program, "--bind", "127.0.0.1", "--port", std::to_string(port_)};
  words.insert(words.end(), {"--unixsocket", socket_path(), "--dir", folder_.path()});
  words.insert(words.end(), {"--save", "", "--logfile", log});
  words.insert(words.end(), options.begin(), options.end());
  process_ = start_process(std::move(words));

  // The socket file appears after the port is bound, so the listener is then known to be ours.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!std::filesystem::exists(socket_path())) {
    if (waitpid(process_, nullptr, WNOHANG) == process_) process_ = 0;
    if (process_ == 0 || std::chrono::steady_clock::now() > deadline) {
      stop();
      throw std::runtime_error(program + " did not start. Is it installed? Its log: " + read_file(log));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  client_ = std::make_unique<Client>(port_);
}

RedisServer::~RedisServer() { stop(); }

void RedisServer::stop() const {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

std::string name_and_version(RedisServer& server) {
  const auto info = std::get<Bulk>(server.call({"INFO", "server"})).bytes;
  const std::string product = info.find("valkey_version:") == std::string::npos ? "redis" : "valkey";
  const auto start = info.find(':', info.find(product + "_version")) + 1;
  return product + ' ' + info.substr(start, info.find('\r', start) - start);
}

}  // namespace redlin::test
