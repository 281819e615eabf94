#include "harness/cli/exit_handling.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <new>
#include <string>

#include <fmt/core.h>
#include <boost/algorithm/string/replace.hpp>

#include "harness/cli/shared_options.h"
#include "harness/client/endpoint.h"
#include "harness/report/output.h"
#include "harness/report/summary.h"
#include "histories/format/files.h"
#include "protocol/text.h"

namespace redlin::cli {
namespace {

// Line by line, as a message may quote what a server printed.
void print_error(std::string_view message) {
  for (std::string_view lead = "redlin: "; !message.empty(); lead = "") {
    const std::string_view line = message.substr(0, message.find('\n'));
    std::fputs(fmt::format("{}{}\n", lead, printable(line)).c_str(), stderr);
    message.remove_prefix(std::min(line.size() + 1, message.size()));
  }
}

bool print_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return true;
  print_error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  return false;
}

// A summary that cannot be read is assumed to have some.
bool has_failures(const std::string& summary) {
  try {
    return !read_summary(summary).anomalies.empty();
  } catch (const InputError&) {
    return true;
  }
}

// If the last run's report in this folder has failures, copies it aside and returns the path of its page.
// Histories need no copy, as none is ever overwritten.
std::string keep_earlier_failures(const std::string& folder) {
  if (!std::filesystem::exists(folder + "/summary.json") || !has_failures(folder + "/summary.json"))
    return {};
  const std::string earlier = folder + "/earlier";
  std::string copy;
  for (const std::string name : {"/summary.json", "/report.html"}) {
    if (std::filesystem::exists(folder + name))
      copy = write_new_file(earlier + name, read_whole_file(folder + name));
  }
  return copy;
}

// Returns the lines that say where the files are.
std::string write_files(const Report& report, const std::string& folder) {
  const std::string earlier = keep_earlier_failures(folder);
  write_report(report, folder);
  std::string lines = fmt::format("  report    {}/report.html\n", printable(folder));
  if (!earlier.empty())
    lines += fmt::format("  earlier   {} has the last run's failures\n", printable(earlier));
  return lines;
}

// A message may repeat any word of the command line, such as a URL that stands in the wrong place.
std::string without_passwords(std::string message, std::span<char* const> words) {
  for (std::string_view word : words) {
    if (word.starts_with("--")) word.remove_prefix(word.find('=') + 1);
    boost::replace_all(message, word, without_password(word));
  }
  return message;
}

bool is_error(const Input& input) { return input.outcome == Outcome::error; }

}  // namespace

int conclude(Report& report, const AllowList& allow, const Arguments& arguments) {
  if (report.mode.empty()) report.mode = arguments.subcommand;
  if (!arguments.allow.empty()) allow.apply(report);
  const bool only_errors = !report.inputs.empty() && std::ranges::all_of(report.inputs, is_error) &&
                           report.anomalies.empty() && report.operations == 0;
  const bool has_files =
      !arguments.out.empty() || arguments.draw || std::ranges::any_of(report.anomalies, &Anomaly::fails_run);
  // Files are written before the result is printed, and a failure to write one does not hide the result.
  const auto try_to_write = [&](const std::string& path, const auto& write) {
    try {
      write();
    } catch (const std::runtime_error& error) {
      report.inputs.push_back({path, Outcome::error, error.what()});
    }
  };
  std::string files;
  if (!arguments.write_allow.empty())
    try_to_write(arguments.write_allow, [&] { extend_allow_file(report, arguments.write_allow); });
  if (has_files)
    try_to_write(out_folder(arguments), [&] { files = write_files(report, out_folder(arguments)); });

  bool printed = true;
  if (arguments.json) {
    printed = print_result(to_json(report));
  } else if (!only_errors) {
    printed = print_result(to_terminal(report, terminal_style(stdout)) + files);
  }
  for (const Input& input : report.inputs) {
    if (is_error(input)) print_error(printable(input.message));
  }
  return static_cast<int>(printed ? report.outcome() : Outcome::error);
}

int conclude(const std::exception& error, std::span<char* const> words, const Arguments& arguments) {
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  const Input input{.outcome = out_of_memory ? Outcome::undecided : Outcome::error,
                    .message = out_of_memory ? "out of memory" : without_passwords(error.what(), words)};
  const Report report{.mode = arguments.subcommand, .inputs = {input}};
  print_error(input.message);
  // Overwrite the report, or CI would read the last run's verdict. Not for a merge, whose --out may be one of
  // its inputs.
  if (!arguments.out.empty() && !arguments.subcommand.empty() && arguments.subcommand != "merge") {
    try {
      write_files(report, out_folder(arguments));
    } catch (const std::runtime_error& failure) {
      print_error(failure.what());
    }
  }
  // The words may not have been parsed.
  if (std::ranges::count(words, std::string_view("--json")) > 0) print_result(to_json(report));
  return static_cast<int>(input.outcome);
}

}  // namespace redlin::cli
