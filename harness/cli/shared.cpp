#include "harness/cli/shared.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "harness/cli/failure.h"
#include "harness/cli/values.h"
#include "harness/net/endpoint.h"
#include "harness/report/output.h"
#include "histories/files.h"
#include "protocol/text.h"

namespace redlin::cli {
namespace {

std::string password_from_environment() {
  const char* password = std::getenv("REDLIN_PASSWORD");
  return password != nullptr ? password : "";
}

// Ours, and those that the spawned command gives its server.
std::vector<std::string> passwords_in(const Arguments& arguments) {
  std::vector<std::string> passwords{password_from_environment()};
  for (std::string target : arguments.targets) {
    if (target.find("://") == std::string::npos) continue;
    if (const std::size_t blank = target.rfind("{port}"); blank != std::string::npos)
      target.replace(blank, 6, "1");
    passwords.push_back(parse_url(target).password);
  }
  std::istringstream words(arguments.spawn);
  for (std::string previous, word; words >> word; previous = word) {
    std::erase_if(word, [](char c) { return c == '\'' || c == '"'; });
    if (previous.starts_with("--") &&
        (previous.ends_with("pass") || previous.ends_with("auth") || previous.ends_with("password"))) {
      passwords.push_back(word);
    }
  }
  std::erase(passwords, "");
  return passwords;
}

// As a shell word, with the environment's password in place of each one.
std::string spell_without(std::string_view text, std::span<const std::string> passwords) {
  for (const std::string& password : passwords) {
    const std::size_t at = text.find(password);
    if (at == std::string_view::npos) continue;
    return spell_without(text.substr(0, at), passwords) + "\"$REDLIN_PASSWORD\"" +
           spell_without(text.substr(at + password.size()), passwords);
  }
  return text.empty() ? "" : shell_word(text);
}

void print_result(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw OutputError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

}  // namespace

CheckOptions check_options(const Arguments& arguments) {
  CheckOptions options;
  if (!arguments.dialect.empty()) {
    std::vector<std::string_view> names;
    for (const Dialect& dialect : dialects()) names.push_back(dialect.name);
    options.dialect = find_dialect(arguments.dialect);
    if (options.dialect == nullptr)
      options.dialect = &dialects()[parse_choice("--dialect", arguments.dialect, names)];
  }
  constexpr std::array<std::string_view, 2> algorithms{"fast", "plain"};
  if (!arguments.algorithm.empty()) {
    options.search.algorithm =
        static_cast<checker::Algorithm>(parse_choice("--algorithm", arguments.algorithm, algorithms));
  }
  if (!arguments.memory.empty()) options.search.memory_bytes = parse_bytes("--memory", arguments.memory);
  return options;
}

TargetOptions target_options(const Arguments& arguments) {
  TargetOptions options{.targets = arguments.targets,
                        .spawn = arguments.spawn,
                        .bug = arguments.bug,
                        .password = password_from_environment(),
                        .tls = {arguments.tls_ca, arguments.tls_cert, arguments.tls_key, arguments.tls_name,
                                !arguments.tls_insecure}};
  constexpr std::array<std::string_view, 4> schedules{"mixed", "seeded", "lockstep", "threads"};
  constexpr std::array<std::string_view, 2> durabilities{"acknowledged", "snapshot"};
  if (!arguments.schedule.empty()) {
    options.schedule = static_cast<Schedule>(parse_choice("--schedule", arguments.schedule, schedules));
  }
  if (!arguments.durability.empty()) {
    options.durability =
        static_cast<Durability>(parse_choice("--durability", arguments.durability, durabilities));
  }
  if (!arguments.patience.empty()) {
    options.patience =
        std::chrono::ceil<std::chrono::milliseconds>(parse_duration("--patience", arguments.patience));
    if (options.patience.count() == 0) throw std::invalid_argument("--patience must be more than 0");
  }
  return options;
}

AllowList allow_list(const Arguments& arguments) {
  return arguments.allow.empty() ? AllowList() : AllowList::read(arguments.allow);
}

std::string out_folder(const Arguments& arguments) {
  std::string folder = arguments.out.empty() ? "redlin-out" : arguments.out;
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  return folder;
}

std::string spell_option(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format(" {} {}", name, shell_word(value));
}

ReplayCommand replay_command_for(const Arguments& arguments) {
  std::string words;
  for (const std::string& target : arguments.targets)
    words += spell_option("--target", without_password(target));
  if (!arguments.spawn.empty())
    words += " --spawn " + spell_without(arguments.spawn, passwords_in(arguments));
  words += spell_option("--bug", arguments.bug) + spell_option("--schedule", arguments.schedule) +
           spell_option("--dialect", arguments.dialect) + spell_option("--durability", arguments.durability) +
           spell_option("--patience", arguments.patience) + spell_option("--tls-ca", arguments.tls_ca) +
           spell_option("--tls-cert", arguments.tls_cert) + spell_option("--tls-key", arguments.tls_key) +
           spell_option("--tls-name", arguments.tls_name) + (arguments.tls_insecure ? " --tls-insecure" : "");
  return {shell_word(arguments.program), words};
}

int conclude(Report& report, std::string_view mode, const AllowList& allow, const Arguments& arguments) {
  if (report.mode.empty()) report.mode = mode;
  if (!arguments.allow.empty()) allow.apply(report);
  const Outcome outcome = report.outcome();
  const bool has_files = !arguments.out.empty() || arguments.draw || outcome == Outcome::anomaly;
  // The verdict is shown even if the files cannot be written, and the files are there when it is shown.
  std::exception_ptr failure;
  try {
    if (has_files) write_report(report, out_folder(arguments));
    if (!arguments.write_allow.empty()) extend_allow_file(report, arguments.write_allow);
  } catch (const std::runtime_error&) {
    failure = std::current_exception();
  }
  note_result_printed();
  if (arguments.json) {
    std::string object = to_json(report);
    print_result(object.ends_with('\n') ? object : object + '\n');
  } else {
    print_result(to_terminal(report, terminal_style(stdout)));
    if (has_files && !failure)
      print_result(fmt::format("  report    {}/report.html\n", printable(out_folder(arguments))));
  }
  if (failure) std::rethrow_exception(failure);
  return static_cast<int>(outcome);
}

}  // namespace redlin::cli
