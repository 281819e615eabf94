// The interface of harness/cli. In come the command line's words, and out go the printed result, the report
// files and an exit code. Only this folder reads options, prints results and decides the exit code.
//
// Numbers stay text here, as CLI11 reads "010" as 8.
#pragma once

#include <string>
#include <vector>

namespace redlin::cli {

// An empty string is an option that was not given.
struct Arguments {
  std::string program;     // How redlin itself was called.
  std::string subcommand;  // Empty until the words have been parsed.
  std::vector<std::string> paths;

  // Output.
  bool json = false;
  bool draw = false;
  std::string out;
  std::string allow;
  std::string write_allow;

  // Judging.
  std::string model = "redis";
  std::string dialect;
  std::string algorithm;
  std::string time;
  std::string memory;
  std::string shard;

  // The target.
  std::vector<std::string> targets;
  std::vector<std::string> replicas;
  std::string spawn;
  std::string spawn_replicas;
  std::string spawn_cluster;
  std::string bug;
  std::string schedule;
  std::string durability;
  std::string patience;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_name;
  bool tls_insecure = false;
  bool assume_room = false;
  bool hash_tag = false;
  std::vector<std::string> skip;
  std::vector<std::string> require;

  // Searching.
  std::string seed;
  std::string rounds;
  std::string clients;
  std::string workload;
  std::string faults;
  std::string scenario;
  std::string shrink_time;
  std::string baseline;
  bool keep_going = false;

  // The bounds of a scenario.
  std::string crashes;
  std::string commands;
  std::string stall;
  std::vector<std::string> script_folders;

  // Programs.
  std::vector<std::string> client_commands;
  std::string setup;
  std::string check;
  std::string follow;
  [[nodiscard]] bool names_programs() const {
    return !client_commands.empty() || !(setup + check + follow).empty();
  }

  // Recording.
  std::vector<std::string> command;
  std::vector<std::string> key_patterns;
  bool cold_scripts = false;

  std::string runs;  // replay
  std::string form;  // export
  std::string port;  // serve, and record's --listen
  std::string bind;
  std::string threads;
};

// Each subcommand returns its exit code, and throws std::exception for what ends in exit code 2.
int run_command(const Arguments& arguments);
int check_command(const Arguments& arguments);
int record_command(const Arguments& arguments);
int replay_command(const Arguments& arguments);
int export_command(const Arguments& arguments);
int explore_command(const Arguments& arguments);
int programs_command(const Arguments& arguments);  // For both `run` and `explore`.
int serve_command(const Arguments& arguments);
int merge_command(const Arguments& arguments);
int list_bugs();  // For `--bug list`.

}  // namespace redlin::cli
