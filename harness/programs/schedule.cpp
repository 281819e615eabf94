#include "harness/programs/schedule.h"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include "histories/format/encoding.h"
#include "histories/format/files.h"
#include "protocol/text.h"

namespace redlin::programs {
namespace {

constexpr std::string_view schedule_heading = "redlin schedule 1";

std::string line_of(const ProgramStep& step) {
  const auto [client, connection] = step.sender;
  if (step.kind == ProgramStep::Kind::wait) return fmt::format("wait {}", step.wait_ms);
  if (step.kind == ProgramStep::Kind::die) return fmt::format("kill {}", client + 1);
  std::string line = std::to_string(client + 1);
  if (connection > 0) line += fmt::format(".{}", connection + 1);
  line += ' ' + step.command_name;
  if (step.outcome > 0) line += fmt::format(" outcome {}", step.outcome + 1);
  if (step.kind == ProgramStep::Kind::lose_reply) line += " lose-reply";
  if (step.kind == ProgramStep::Kind::lose_request) line += " lose-request";
  return line;
}

std::int64_t number_in_range(std::string_view what, std::string_view word, std::int64_t least,
                             std::int64_t most) {
  const auto number = parse_integer(word);
  if (number && *number >= least && *number <= most) return *number;
  throw std::invalid_argument(
      fmt::format("{} must be from {} to {}, not {}", what, least, most, show_word(word)));
}

std::uint32_t index_from(std::string_view what, std::string_view word, std::size_t count = INT32_MAX) {
  return static_cast<std::uint32_t>(number_in_range(what, word, 1, static_cast<std::int64_t>(count)) - 1);
}

ProgramStep request_from(std::span<const std::string> words, std::size_t clients) {
  constexpr std::size_t outcomes_max = 100'000;
  const std::size_t dot = words[0].find('.');
  ProgramStep step{.sender = {index_from("the client", words[0].substr(0, dot), clients)},
                   .command_name = to_upper(words[1])};
  if (dot != std::string::npos)
    step.sender.connection = index_from("the connection", words[0].substr(dot + 1));
  words = words.subspan(2);
  if (words.size() >= 2 && words[0] == "outcome") {
    step.outcome = index_from("the outcome", words[1], outcomes_max);
    words = words.subspan(2);
  }
  if (words.size() == 1 && words[0] == "lose-reply") step.kind = ProgramStep::Kind::lose_reply;
  if (words.size() == 1 && words[0] == "lose-request") step.kind = ProgramStep::Kind::lose_request;
  if (!words.empty() && step.kind == ProgramStep::Kind::send)
    throw std::invalid_argument(show_word(words[0]) + " was not expected");
  return step;
}

void add_line(ProgramSchedule& schedule, std::span<const std::string> words, std::size_t clients) {
  constexpr std::int64_t wait_ms_max = std::int64_t{100} * 365 * 24 * 3600 * 1000;
  if (words.size() < 2) throw std::invalid_argument("a step is a client and a command, as in `1 GET`");
  if (words.size() == 2 && words[0] == "seed") {
    schedule.seed = number_in_range("the seed", words[1], 0, INT64_MAX);
  } else if (words.size() == 2 && words[0] == "wait") {
    schedule.steps.push_back(
        {.kind = ProgramStep::Kind::wait, .wait_ms = number_in_range("the wait", words[1], 0, wait_ms_max)});
  } else if (words.size() == 2 && words[0] == "kill") {
    schedule.steps.push_back(
        {.kind = ProgramStep::Kind::die, .sender = {index_from("the client", words[1], clients)}});
  } else {
    schedule.steps.push_back(request_from(words, clients));
  }
}

}  // namespace

std::size_t ProgramSchedule::switches() const {
  std::size_t count = 0;
  const ProgramStep* last = nullptr;
  for (const ProgramStep& step : steps) {
    if (!step.is_request()) continue;
    count += last != nullptr && last->sender != step.sender ? 1 : 0;
    last = &step;
  }
  return count;
}

std::size_t ProgramSchedule::faults() const {
  return steps.size() - std::ranges::count(steps, ProgramStep::Kind::send, &ProgramStep::kind);
}

std::string name_in_schedule(const Command& command) {
  constexpr std::size_t size_max = 32;
  std::string name = to_upper(command[0].substr(0, size_max));
  std::ranges::replace_if(name, [](char byte) { return byte <= ' ' || byte > '~'; }, '?');
  return name.empty() ? "?" : name;
}

std::string format_schedule(const ProgramSchedule& schedule) {
  std::string text = fmt::format("{}\n", schedule_heading);
  if (schedule.seed) text += fmt::format("seed {}\n", *schedule.seed);
  for (const ProgramStep& step : schedule.steps) text += line_of(step) + '\n';
  return text;
}

ProgramSchedule read_schedule(const std::string& path, std::size_t clients) {
  std::istringstream lines{std::string(without_byte_order_mark(read_whole_file(path), path))};
  std::string line;
  std::getline(lines, line);
  if (line.substr(0, line.find_last_not_of(" \r") + 1) != schedule_heading)
    throw InputError(path, 1, fmt::format("a schedule starts with `{}`", schedule_heading));
  ProgramSchedule schedule;
  for (std::uint64_t number = 2; std::getline(lines, line); ++number) {
    std::istringstream stream(line);
    const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
    try {
      if (!words.empty() && !words[0].starts_with('#')) add_line(schedule, words, clients);
    } catch (const std::invalid_argument& error) {
      throw InputError(path, number, error.what());
    }
  }
  return schedule;
}

}  // namespace redlin::programs
