#include <algorithm>

#include <fmt/core.h>
#include <openssl/evp.h>
#include <simdjson.h>

#include "histories/format/enum_names.h"
#include "histories/format/history_file.h"
#include "protocol/passwords.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// Appends compact JSON, and puts the commas in by itself.
class JsonWriter {
 public:
  JsonWriter& open(char bracket) { return raw({&bracket, 1}); }
  JsonWriter& close(char bracket) {
    text_ += bracket;
    return *this;
  }
  JsonWriter& field(std::string_view name) {
    raw("\"").text_.append(name).append("\":");
    return *this;
  }
  JsonWriter& raw(std::string_view token) {
    if (!text_.empty() && std::string_view("{[:\n").find(text_.back()) == std::string_view::npos)
      text_ += ',';
    text_ += token;
    return *this;
  }
  JsonWriter& number(std::integral auto value) { return raw(std::to_string(value)); }
  JsonWriter& bytes(std::string_view value) {
    return simdjson::validate_utf8(value) ? string(value) : base64(value);
  }
  void end_line() { text_ += "}\n"; }
  std::string take() && { return std::move(text_); }

 private:
  JsonWriter& string(std::string_view value) {
    raw("\"");
    for (const char c : value) {
      if (c == '"' || c == '\\') {
        text_.append(1, '\\').append(1, c);
      } else if (c == '\n') {
        text_ += "\\n";
      } else if (static_cast<unsigned char>(c) < 0x20 || c == 0x7F) {
        text_ += fmt::format("\\u{:04x}", static_cast<int>(c));
      } else {
        text_ += c;
      }
    }
    return close('"');
  }

  JsonWriter& base64(std::string_view value) {
    std::string code(((value.size() + 2) / 3 * 4) + 1, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(code.data()),
                    reinterpret_cast<const unsigned char*>(value.data()), static_cast<int>(value.size()));
    code.pop_back();
    return open('{').field("base64").string(code).close('}');
  }

  std::string text_;
};

template <class Enum, std::size_t Size>
std::string_view word_for(Enum value, const std::array<std::string_view, Size>& words) {
  return words.at(static_cast<std::size_t>(value));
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
  if (settings.missing_commands) {
    out.field("missing-commands").open('[');
    for (const std::string& name : *settings.missing_commands) out.bytes(name);
    out.close(']');
  }
  out.close('}');
}

void write_header(JsonWriter& out, const Header& header) {
  out.open('{').field("format").bytes(enum_names::format).field("version").number(enum_names::version);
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
  if (header.durability != Durability::acknowledged)
    text("durability", word_for(header.durability, enum_names::durabilities));
  if (header.settings != Settings()) write_settings(out, header.settings);
  out.field("end_marker").raw("true").end_line();
}

void write_client(JsonWriter& out, const History& history, std::uint32_t client) {
  out.field("client");
  if (client >= history.clients.size()) {
    out.number(client);
  } else if (const auto& name = history.clients[client]; parse_integer(name)) {
    out.raw(name);
  } else {
    out.bytes(name);
  }
}

void write_command(JsonWriter& out, const Command& command) {
  out.open('[');
  for (std::size_t i = 0; i < command.size(); ++i)
    out.bytes(is_password(command.args(), i) ? hidden_password : command[i]);
  out.close(']');
}

void write_reply(JsonWriter& out, const Reply& reply, std::vector<Null::Shape>& nulls) {
  if (const auto* null = reply.as<Null>()) {
    nulls.push_back(null->shape);
    out.raw("null");
  } else if (const auto* integer = reply.as<Integer>()) {
    out.number(integer->value);
  } else if (const auto* bulk = reply.as<Bulk>()) {
    out.bytes(bulk->bytes);
  } else if (const auto* status = reply.as<Status>()) {
    out.open('{').field("status").bytes(status->text).close('}');
  } else if (const auto* error = reply.as<Error>()) {
    out.open('{').field("error").bytes(error->text).close('}');
  } else {
    out.open('[');
    for (const auto& element : std::get<Array>(reply)) write_reply(out, element, nulls);
    out.close(']');
  }
}

void write_operation(JsonWriter& out, const History& history, const Operation& operation) {
  write_client(out.open('{'), history, operation.client);
  out.field("call").number(operation.call_ns).field("return");
  if (operation.lost) out.raw("null");
  if (operation.lost && operation.return_ns != never_ns) out.field("until");
  if (!operation.lost || operation.return_ns != never_ns) out.number(operation.return_ns);
  write_command(out.field("command"), operation.command);
  std::vector<Null::Shape> nulls;
  if (!operation.lost && operation.reply) write_reply(out.field("reply"), *operation.reply, nulls);
  if (!operation.lost && !operation.reply) out.field("forgotten").raw("true");
  if (std::ranges::any_of(nulls, [](auto shape) { return shape != Null::Shape::unrecorded; })) {
    out.field("nulls").open('[');
    for (const auto shape : nulls) out.bytes(word_for(shape, enum_names::null_shapes));
    out.close(']');
  }
  out.end_line();
}

void write_event(JsonWriter& out, const History& history, const Event& event) {
  out.open('{')
      .field("event")
      .bytes(word_for(event.kind, enum_names::events))
      .field("time")
      .number(event.time_ns);
  if (event.end_ns > event.time_ns) out.field("end").number(event.end_ns);
  if (event.client) write_client(out, history, *event.client);
  if (!event.text.empty()) out.field("text").bytes(event.text);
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
    out.field("duration_ms").number(fault.duration_ms).close('}').end_line();
  }
}

}  // namespace

std::string format_history(const History& history) {
  JsonWriter out;
  write_header(out, history.header);
  for (const auto& operation : history.operations) write_operation(out, history, operation);
  for (const auto& event : history.events) write_event(out, history, event);
  if (history.program) write_program(out, *history.program);
  out.open('{').field("event").bytes("end").end_line();
  return std::move(out).take();
}

}  // namespace redlin
