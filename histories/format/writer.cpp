#include <algorithm>

#include "histories/format/enum_names.h"
#include "histories/format/history_file.h"
#include "histories/format/json_writer.h"
#include "protocol/passwords.h"
#include "protocol/text.h"

namespace redlin {
namespace {

template <class Enum, std::size_t Size>
std::string_view word_for(Enum value, const std::array<std::string_view, Size>& words) {
  return words.at(static_cast<std::size_t>(value));
}

void write_list(JsonWriter& out, std::span<const std::string> items) {
  out.open('[');
  for (const std::string& item : items) out.bytes(item);
  out.close(']');
}

void write_settings(JsonWriter& out, const Settings& settings) {
  const auto number = [&](std::string_view name, std::optional<std::int64_t> value) {
    if (value) out.field(name).number(*value);
  };
  out.field("settings").open('{');
  number("databases", settings.databases);
  number("proto-max-bulk-len", settings.proto_max_bulk_len);
  number("lua-time-limit", settings.lua_time_limit_ms);
  if (settings.collates_by_bytes)
    out.field("collates-by-bytes").raw(*settings.collates_by_bytes ? "true" : "false");
  if (settings.writable_replica) out.field("writable-replica").raw("true");
  if (settings.import_mode) out.field("import-mode").raw("true");
  if (settings.missing_commands) write_list(out.field("missing-commands"), *settings.missing_commands);
  out.close('}');
}

void write_header(JsonWriter& out, const Header& header) {
  out.open('{').field("format").bytes(enum_names::format).field("version").number(header.version);
  const auto text = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) out.field(name).bytes(value);
  };
  text("title", header.title);
  text("server", header.server);
  text("anomaly", header.anomaly);
  text("bug", header.bug);
  text("key_prefix", header.key_prefix);
  if (header.seed) out.field("seed").number(*header.seed);
  text("time_unit", "ns");
  if (header.epoch_ns) out.field("epoch_ns").number(*header.epoch_ns);
  if (header.script_cache_unknown) out.field("script_cache_unknown").raw("true");
  if (header.no_other_subscribers) out.field("no_other_subscribers").raw("true");
  if (!header.known_keys.empty()) write_list(out.field("known_keys"), header.known_keys);
  if (header.durability != Durability::acknowledged)
    text("durability", word_for(header.durability, enum_names::durabilities));
  if (header.settings != Settings()) write_settings(out, header.settings);
  out.field("end_marker").raw("true").end_line();
}

void write_client(JsonWriter& out, std::string_view name) {
  out.field("client");
  parse_integer(name) ? out.raw(name) : out.bytes(name);
}

void write_command(JsonWriter& out, const Command& command) {
  out.open('[');
  for (std::size_t i = 0; i < command.size(); ++i)
    out.bytes(is_password(command.args(), i) ? hidden_password : command[i]);
  out.close(']');
}

void write_value(JsonWriter& out, const Reply& reply, std::vector<Null::Shape>& nulls) {
  const std::string_view tag = word_for(reply.type, enum_names::reply_types);
  if (!tag.empty()) out.open('{').field(tag);
  if (const auto* null = reply.as<Null>()) {
    nulls.push_back(null->shape);
    out.raw("null");
  } else if (const auto* integer = reply.as<Integer>()) {
    reply.type == ReplyType::boolean ? out.raw(integer->value != 0 ? "true" : "false")
                                     : out.number(integer->value);
  } else if (const auto* bulk = reply.as<Bulk>()) {
    out.bytes(bulk->bytes);
  } else if (const auto* status = reply.as<Status>()) {
    out.open('{').field("status").bytes(status->text).close('}');
  } else if (const auto* error = reply.as<Error>()) {
    out.open('{').field("error").bytes(error->text).close('}');
  } else {
    out.open('[');
    for (const auto& element : std::get<Array>(reply)) write_value(out, element, nulls);
    out.close(']');
  }
  if (!tag.empty()) out.close('}');
}

void write_reply(JsonWriter& out, const Reply& reply) {
  std::vector<Null::Shape> nulls;
  write_value(out, reply, nulls);
  if (std::ranges::all_of(nulls, [](auto shape) { return shape == Null::Shape::unrecorded; })) return;
  out.field("nulls").open('[');
  for (const auto shape : nulls) out.bytes(word_for(shape, enum_names::null_shapes));
  out.close(']');
}

void write_node(JsonWriter& out, const ServerNode& node) {
  out.open('{').field("node").bytes(node.name).field("role").bytes(node.role);
  write_list(out.field("clients"), node.clients);
  out.end_line();
}

void write_pipeline(JsonWriter& out, std::size_t client, const Pipeline& pipeline) {
  out.open('{').field("program").open('{').field("client").number(client).field("phase").number(
      pipeline.phase);
  if (pipeline.pause_ms != 0) out.field("pause_ms").number(pipeline.pause_ms);
  if (pipeline.detached) out.field("detached").raw("true");
  if (pipeline.cut != Cut::none) out.field("cut").bytes(word_for(pipeline.cut, enum_names::cuts));
  out.field("commands").open('[');
  for (const auto& command : pipeline.commands) write_command(out, command);
  out.close(']').close('}').end_line();
}

void write_program(JsonWriter& out, const Program& program) {
  out.open('{')
      .field("program")
      .open('{')
      .field("key_prefix")
      .bytes(program.key_prefix)
      .close('}')
      .end_line();
  // By phase, which is how a person reads it.
  std::vector<std::pair<std::size_t, const Pipeline*>> pipelines;
  for (std::size_t client = 0; client < program.clients.size(); ++client) {
    for (const auto& pipeline : program.clients[client]) {
      if (!pipeline.commands.empty()) pipelines.emplace_back(client, &pipeline);
    }
  }
  std::ranges::stable_sort(pipelines, {}, [](const auto& entry) { return entry.second->phase; });
  for (const auto& [client, pipeline] : pipelines) write_pipeline(out, client, *pipeline);
  for (const auto& fault : program.faults) {
    out.open('{').field("program").open('{').field("fault").bytes(word_for(fault.kind, enum_names::faults));
    out.field("phase").number(fault.phase).field("delay_us").number(fault.delay_us);
    if (fault.node != 0) out.field("node").number(fault.node);
    out.field("duration_ms").number(fault.duration_ms).close('}').end_line();
  }
}

}  // namespace

void append_header_line(std::string& text, const Header& header) {
  JsonWriter out(text);
  write_header(out, header);
}

void append_operation_line(std::string& text, std::string_view client, const Operation& operation) {
  JsonWriter out(text);
  out.open('{');
  if (!operation.is_start || client != start_client) write_client(out, client);
  out.field("call").number(operation.call_ns).field("return");
  if (operation.lost) out.raw("null");
  if (operation.lost && operation.return_ns != never_ns) out.field("until");
  if (!operation.lost || operation.return_ns != never_ns) out.number(operation.return_ns);
  if (!operation.is_push)
    write_command(out.field(operation.is_start ? "start" : "command"), operation.command);
  if (!operation.lost && !operation.is_start) {
    if (operation.reply) write_reply(out.field(operation.is_push ? "pushed" : "reply"), *operation.reply);
    if (!operation.reply && operation.is_push) out.field("pushed").raw("null");
    if (!operation.reply) out.field("forgotten").raw("true");
  }
  out.end_line();
}

void append_event_line(std::string& text, std::string_view client, const Event& event) {
  JsonWriter out(text);
  out.open('{').field("event").bytes(word_for(event.kind, enum_names::events));
  out.field("time").number(event.time_ns);
  if (event.end_ns > event.time_ns) out.field("end").number(event.end_ns);
  if (event.client) write_client(out, client);
  if (!event.text.empty()) out.field("text").bytes(event.text);
  out.end_line();
}

void append_script_line(std::string& text, std::string_view source) {
  JsonWriter(text).open('{').field("script").bytes(source).end_line();
}

void append_end_line(std::string& text) { JsonWriter(text).open('{').field("event").bytes("end").end_line(); }

std::string format_history(const History& history) {
  const auto name_of = [&](std::uint32_t client) {
    return client < history.clients.size() ? history.clients[client] : std::to_string(client);
  };
  std::string text;
  JsonWriter out(text);
  write_header(out, history.header);
  for (const auto& operation : history.operations)
    append_operation_line(text, name_of(operation.client), operation);
  for (const auto& event : history.events) append_event_line(text, name_of(event.client.value_or(0)), event);
  for (const auto& source : history.header.scripts) append_script_line(text, source);
  for (const auto& node : history.header.nodes) write_node(out, node);
  if (history.program) write_program(out, *history.program);
  append_end_line(text);
  return text;
}

}  // namespace redlin
