#include <algorithm>

#include <fmt/format.h>

#include "harness/export/reproducer_source.h"
#include "harness/export/reproducers.h"
#include "harness/report/columns.h"
#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::exporting {
namespace {

std::string bytes_literal(std::string_view bytes) {
  std::string text = "b\"";
  for (const char each : bytes) {
    if (each == '"' || each == '\\') text += '\\';
    text += each >= ' ' && each <= '~' ? std::string(1, each)
                                       : fmt::format("\\x{:02x}", static_cast<unsigned char>(each));
  }
  return text + '"';
}

std::string reply_literal(const Reply& reply);

std::string list_literal(const Array& replies) {
  std::vector<std::string> elements;
  for (const Reply& element : replies) elements.push_back(reply_literal(element));
  return fmt::format("[{}]", fmt::join(elements, ", "));
}

std::string contents_literal(const Reply& reply) {
  if (const auto* integer = reply.as<Integer>()) return std::to_string(integer->value);
  if (const auto* bulk = reply.as<Bulk>()) return bytes_literal(bulk->bytes);
  if (const auto* status = reply.as<Status>()) return fmt::format("Status({})", bytes_literal(status->text));
  if (const auto* error = reply.as<Error>()) return fmt::format("Error({})", bytes_literal(error->text));
  if (const auto* null = reply.as<Null>()) {
    if (null->shape == Null::Shape::unrecorded) return "Null.EITHER";
    if (*null == null_resp3) return "Null.RESP3";
    return null->shape == Null::Shape::array ? "Null.ARRAY" : "Null.STRING";
  }
  return list_literal(*reply.as<Array>());
}

std::string reply_literal(const Reply& reply) {
  if (reply.type == ReplyType::plain) return contents_literal(reply);
  std::string wire;
  append_reply(wire, reply);
  return fmt::format("Typed(b\"{}\", {})", wire.front(), contents_literal(reply));
}

// What came for these operations, value by value, as a client reads it that does not know the commands.
std::string values_literal(const History& history, std::span<const OperationIndex> operations) {
  std::vector<std::string> values;
  for (const OperationIndex index : operations) {
    const std::optional<Reply>& reply = history.operations[index].reply;
    if (!reply) {
      values.emplace_back("None");
      continue;
    }
    std::string wire;
    append_reply(wire, *reply);
    ReplyParser parser;
    for (std::string_view rest = wire; const auto value = rest.empty() ? std::nullopt : parser.parse(rest);)
      values.push_back(reply_literal(*value));
  }
  return fmt::format("[{}]", fmt::join(values, ", "));
}

std::string command_literal(const ExportedCase& exported, const Command& command) {
  std::vector<std::string> words;
  for (std::size_t position = 0; position < command.size(); ++position) {
    const auto key = exported.key_at(command, position);
    words.push_back(key ? fmt::format("Key({})", bytes_literal(*key)) : bytes_literal(command[position]));
  }
  return fmt::format("[{}]", fmt::join(words, ", "));
}

// `numbers` has the number that the script gives each operation.
std::string step_lines(const ExportedCase& exported, const ReproducerStep& step,
                       const std::vector<std::size_t>& numbers) {
  const std::uint32_t client = step.client + 1;
  const double time_ms = static_cast<double>(step.time_ns) / millisecond_ns;
  const std::string by_ms = exported.timed ? fmt::format(", by_ms={}", time_ms) : "";
  if (step.kind == ReproducerStep::Kind::close)
    return fmt::format("    Close(client={}{}),\n", client,
                       step.operations.empty() ? "" : ", waits=True" + by_ms);
  if (step.kind == ReproducerStep::Kind::read) {
    const bool expects = exported.culprit && exported.listeners[step.client];
    return fmt::format("    Read(client={}, up_to={}{}{}),\n", client, numbers[step.operations.back()], by_ms,
                       expects ? ", values=" + values_literal(exported.history, step.operations) : "");
  }
  const bool waits = exported.timed ? step.time_ns > 0 : step.pause_ns > 0;
  std::string text = fmt::format("    Send(client={}{}, commands={{\n", client,
                                 waits ? fmt::format(", at_ms={}", time_ms) : "");
  for (const OperationIndex index : step.operations)
    text += fmt::format("        {}: {},\n", numbers[index],
                        command_literal(exported, exported.history.operations[index].command));
  return text + "    }),\n";
}

std::string python_comment(std::string_view text) {
  std::string lines;
  for (const std::string& line : wrap_text(printable(text), 110)) lines += "# " + line + '\n';
  return lines;
}

std::string case_lines(const ExportedCase& exported) {
  std::vector<std::size_t> numbers(exported.history.operations.size());
  std::size_t sent = 0;
  for (const ReproducerStep& step : exported.schedule) {
    if (step.kind != ReproducerStep::Kind::send) continue;
    for (const OperationIndex index : step.operations) numbers[index] = ++sent;
  }
  // A push goes by the number of its client's command before.
  std::vector<std::size_t> latest(exported.history.clients.size());
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    std::size_t& number = latest[exported.history.operations[index].client];
    numbers[index] = number = std::max(number, numbers[index]);
  }
  std::string text =
      python_comment(exported.title) + python_comment(exported.sentence) + "STEPS: list[Step] = [\n";
  for (const ReproducerStep& step : exported.schedule) text += step_lines(exported, step, numbers);
  text += "]\n";
  if (exported.culprit) {
    text +=
        "# No correct server gives all the replies of one of these sets to the commands with these "
        "numbers.\n";
    if (std::ranges::count(exported.listeners, true) > 0)
      text += "# That is, in a run that gives all the `values` above.\n";
    for (const Reply& reply : exported.allowed)
      text += python_comment(
          fmt::format("Redis may answer command {} with {}", numbers[*exported.culprit], show_reply(reply)));
  } else {
    text +=
        "# None: the fault is a closed connection, silence, or bytes that are not one reply for each "
        "command.\n";
  }
  text += "WRONG: list[dict[int, Reply]] = [\n";
  for (const WrongReplies& replies : wrong_replies_of(exported)) {
    std::vector<std::string> entries;
    for (const auto& [index, reply] : replies) {
      if (!exported.listeners[exported.history.operations[index].client])
        entries.push_back(fmt::format("{}: {}", numbers[index], reply_literal(reply)));
    }
    text += fmt::format("    {{{}}},\n", fmt::join(entries, ", "));
  }
  const Header& header = exported.history.header;
  const Requirements& needs = exported.requirements;
  text += fmt::format("]\nCASE = Case(\n    recorded_prefix={},\n", bytes_literal(header.key_prefix));
  if (exported.races) text += "    races=True,\n";
  if (exported.names_databases)
    text += fmt::format("    databases=[{}],\n", fmt::join(needs.databases, ", "));
  if (needs.exclusive())
    text += fmt::format("    needs_empty_server={},\n", bytes_literal(needs.exclusive_because));
  if (exported.culprit && !header.script_cache_unknown) text += "    needs_empty_script_cache=True,\n";
  if (exported.culprit && header.no_other_subscribers) text += "    needs_no_subscribers=True,\n";
  if (exported.uses_functions) text += "    uses_functions=True,\n";
  if (exported.needs_direct) text += "    needs_direct=True,\n";
  if (exported.one_release || exported.needs_direct)
    text += fmt::format("    only_on={},\n", bytes_literal(header.server));
  if (needs.wait_ms > 0) text += fmt::format("    blocking_ms={},\n", needs.wait_ms);
  return text + ")\n";
}

}  // namespace

std::string to_python(const ExportedCase& exported) {
  constexpr std::string_view first_line = "# ---- The case ----\n";
  std::string script(reproducer_source);
  const std::size_t from = script.find(first_line) + first_line.size();
  return script.replace(from, script.find("# ---- End of the case ----") - from, case_lines(exported));
}

}  // namespace redlin::exporting
