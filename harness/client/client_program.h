// A user's program that talks to a server, which it finds through its environment.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/client/endpoint.h"
#include "harness/client/process_end.h"

namespace redlin {

// This process's own, as NAME=VALUE, with `added` and with the variables that name the server.
std::vector<std::string> program_environment(const Endpoint& server,
                                             std::map<std::string, std::string> added);

// As exec takes them. They point into `strings`.
std::vector<char*> null_terminated(std::vector<std::string>& strings);

struct ClientProgramOptions {
  std::vector<std::string> words;  // The program, which is looked up in PATH, and its arguments.
  Endpoint server;                 // Becomes REDIS_URL, with the login, and REDIS_HOST and REDIS_PORT.
  std::map<std::string, std::string> environment;  // Added to this process's own.
  bool prints_to_stderr = false;                   // So that our standard output stays ours.
};

// It shares our terminal and process group, so Ctrl-C reaches it too. For one thread at a time.
class ClientProgram {
 public:
  // Throws std::runtime_error if it cannot be started.
  explicit ClientProgram(ClientProgramOptions options);
  // Kills it if it still runs.
  ~ClientProgram();
  ClientProgram(const ClientProgram&) = delete;
  ClientProgram& operator=(const ClientProgram&) = delete;

  // Empty while it runs. It never waits.
  std::optional<ProcessEnd> end();
  void signal(int number) const;

 private:
  pid_t pid_ = 0;
  std::optional<ProcessEnd> end_;
};

}  // namespace redlin
