#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include "harness/export/reproducers.h"
#include "harness/report/shell_command.h"
#include "protocol/text.h"

namespace redlin::exporting {
namespace {

constexpr std::string_view pasted_prefix = "redlin-case:";
constexpr std::size_t short_operations_max = 40;
constexpr std::size_t short_bytes_max = 4000;

// redis-cli prints both kinds of null alike.
Reply without_null_shapes(Reply reply) {
  if (reply.is<Null>()) return null_string;
  if (auto* elements = std::get_if<Array>(&reply)) {
    for (Reply& element : *elements) element = without_null_shapes(element);
  }
  return reply;
}

void refuse_what_it_cannot_show(const ExportedCase& exported) {
  const auto refuse = [](std::string_view reason) {
    throw NotExportable(fmt::format("{}; use --as python", reason));
  };
  if (exported.races) refuse("it is a race, so there is no fixed order of steps");
  if (exported.title.starts_with("pipeline-reordered"))
    refuse("it needs a pipeline, which redis-cli does not send");
  if (std::ranges::count(exported.listeners, true) > 0)
    refuse("redis-cli takes no more commands once it has subscribed");
  if (exported.needs_direct) refuse("redis-cli cannot leave while it waits for a reply");
  if (!exported.culprit) return;
  if (exported.history.header.no_other_subscribers) refuse("it needs a server with no other subscribers");
  const auto& wrong = exported.history.operations[*exported.culprit].reply;
  for (const Reply& reply : exported.allowed) {
    if (wrong && without_null_shapes(reply) == without_null_shapes(*wrong))
      refuse("redis-cli prints a null string and a null array alike");
  }
}

class StepWriter {
 public:
  explicit StepWriter(const ExportedCase& exported) : exported_(exported) {}

  std::string write() {
    const std::string steps = step_lines();
    std::string text =
        fmt::format("REDIS_URL=\"{}\" bash <<'END'\n# {}\n", url_variable, printable(exported_.title));
    text += "cli() { redis-cli -u \"$REDIS_URL\" --no-auth-warning --no-raw \"$@\"; }\n";
    std::string cleaning;
    if (exported_.requirements.exclusive()) {
      text +=
          "cli INFO keyspace | grep -q Keyspace && ! cli INFO keyspace | grep -q 'keys=[1-9]' &&\n"
          "  [ \"$(cli RANDOMKEY)\" = '(nil)' ] || { echo 'This needs a server that holds no keys.'; exit 2; "
          "}\n";
      if (exported_.culprit && !exported_.history.header.script_cache_unknown)
        text += "cli SCRIPT FLUSH >/dev/null\n";
      cleaning = "cli FLUSHALL >/dev/null\n";
      if (exported_.uses_functions) {
        text +=
            "[ \"$(cli FUNCTION LIST)\" = '(empty array)' ] || { echo 'This needs a server with no "
            "functions.'; exit 2; }\n";
        cleaning += "cli FUNCTION FLUSH >/dev/null\n";
      }
    } else if (!keys_.empty()) {
      for (const std::uint32_t database : exported_.requirements.databases) {
        const std::string selecting = exported_.names_databases ? fmt::format("'SELECT {}' ", database) : "";
        cleaning += fmt::format("printf '%s\\n' {}{} | cli >/dev/null\n", selecting,
                                shell_word(fmt::format("DEL {}", fmt::join(keys_, " "))));
      }
      text += cleaning;
    }
    if (exported_.names_databases) text += "# The URL must name no database but 0.\n";
    if (exported_.timed) text += "# Time matters here, so a busy machine can change the replies.\n";
    std::string closing = "exec";
    for (const std::uint32_t client : clients_) {
      text += fmt::format("exec {1}> >(cli); client{0}() {{ printf '%s\\n' \"$@\" >&{1}; }}\n", client + 1,
                          descriptor_of(client));
      closing += fmt::format(" {}>&-", descriptor_of(client));
    }
    text += "sleep 0.2\n" + steps;
    if (!exported_.culprit)
      text += "# Redis answers them all. The fault: " + printable(exported_.sentence) + '\n';
    return text + fmt::format("{}; sleep {}\n{}END\n", closing,
                              seconds(exported_.requirements.wait_ms * millisecond_ns + (3 * turn_ns)),
                              cleaning);
  }

 private:
  // Enough for redis-cli to send a command and print its reply.
  static constexpr std::int64_t turn_ns = 100 * millisecond_ns;

  static std::string seconds(std::int64_t time_ns) {
    const std::int64_t whole_ms = time_ns / millisecond_ns;
    return fmt::format("{:g}", static_cast<double>(whole_ms) / 1000);
  }

  // The shell's file descriptor for the pipe to its redis-cli. bash keeps 10 for itself.
  static std::uint32_t descriptor_of(std::uint32_t client) { return client + 11; }

  std::string step_lines() {
    std::string text;
    const ReproducerStep* previous = nullptr;
    for (const ReproducerStep& step : exported_.schedule) {
      if (step.kind == ReproducerStep::Kind::read) continue;
      if (previous != nullptr) {
        std::int64_t wait_ns =
            step.client == previous->client ? step.pause_ns : std::max(step.pause_ns, turn_ns);
        if (exported_.timed && step.kind == ReproducerStep::Kind::send)
          wait_ns = step.time_ns - previous->time_ns;
        if (wait_ns > 0) text += fmt::format("sleep {}\n", seconds(std::max(wait_ns, millisecond_ns)));
      }
      if (step.kind == ReproducerStep::Kind::close) {
        text += fmt::format("client{} quit  # It disconnects.\n", step.client + 1);
        continue;
      }
      previous = &step;
      clients_.insert(step.client);
      for (const OperationIndex index : step.operations)
        text += fmt::format("client{} {}{}\n", step.client + 1, shell_word(typed(index)), remark(index));
    }
    return text;
  }

  // As redis-cli reads it from a line.
  std::string typed(OperationIndex index) {
    const Command& command = exported_.history.operations[index].command;
    std::vector<std::string> words;
    for (std::size_t position = 0; position < command.size(); ++position) {
      const auto key = exported_.key_at(command, position);
      words.push_back(show_word(key ? std::string(pasted_prefix) + *key : command[position], show_all));
      if (key) keys_.insert(words.back());
    }
    return fmt::to_string(fmt::join(words, " "));
  }

  [[nodiscard]] std::string remark(OperationIndex index) const {
    const auto& reply = exported_.history.operations[index].reply;
    if (!reply) return "";
    const auto shown = [&](const Reply& each, std::size_t width) {
      return boost::replace_all_copy(show_reply(each, width), exported_.history.header.key_prefix,
                                     pasted_prefix);
    };
    if (index != exported_.culprit) return reply->is<Status>() ? "" : "  # " + shown(*reply, 60);
    std::vector<std::string> allowed;
    for (const Reply& each : exported_.allowed) allowed.push_back(shown(each, show_width));
    return fmt::format("  # WRONG: {}{}{}", shown(*reply, show_width),
                       allowed.empty() ? "" : "   Redis: ", fmt::join(allowed, " or "));
  }

  const ExportedCase& exported_;
  std::set<std::uint32_t> clients_;
  std::set<std::string> keys_;
};

}  // namespace

std::string to_redis_cli(const ExportedCase& exported) {
  refuse_what_it_cannot_show(exported);
  return StepWriter(exported).write();
}

std::string short_steps(const History& history, const Explanation* explanation, const CheckOptions& options) {
  if (history.operations.size() > short_operations_max) return "";
  try {
    std::string steps = to_redis_cli(make_case(history, explanation, options));
    return steps.size() <= short_bytes_max ? steps : "";
  } catch (const NotExportable&) {
    return "";
  }
}

}  // namespace redlin::exporting
