#include "harness/client/client_program.h"

#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "protocol/text.h"

namespace redlin {
namespace {

std::string url_with_login(const Endpoint& server) {
  std::string url = server.url();
  if (server.user.empty() && server.password.empty()) return url;
  const auto escaped = [](const std::string& text) {
    return boost::urls::encode(text, boost::urls::unreserved_chars);
  };
  return url.insert(split_url(url).scheme.size(),
                    fmt::format("{}:{}@", escaped(server.user), escaped(server.password)));
}

}  // namespace

std::vector<std::string> program_environment(const Endpoint& server,
                                             std::map<std::string, std::string> added) {
  added.insert({{"REDIS_URL", url_with_login(server)},
                {"REDIS_HOST", server.host},
                {"REDIS_PORT", std::to_string(server.port)}});
  std::vector<std::string> entries;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    if (!added.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : added) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

ClientProgram::ClientProgram(ClientProgramOptions options) {
  std::vector<std::string> environment = program_environment(options.server, std::move(options.environment));
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (options.prints_to_stderr) posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  const int error = posix_spawnp(&pid_, options.words.at(0).c_str(), &files, nullptr,
                                 null_terminated(options.words).data(), null_terminated(environment).data());
  posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    throw std::runtime_error(
        fmt::format("cannot run {}: {}", show_word(options.words[0]), std::strerror(error)));
}

ClientProgram::~ClientProgram() {
  if (!end()) signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::optional<ProcessEnd> ClientProgram::end() {
  if (!end_) end_ = end_of_child(pid_);
  return end_;
}

void ClientProgram::signal(int number) const {
  if (!end_) ::kill(pid_, number);
}

}  // namespace redlin
