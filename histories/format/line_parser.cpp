#include "histories/format/line_parser.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <boost/unordered/unordered_flat_map.hpp>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "histories/format/encoding.h"
#include "histories/format/enum_names.h"
#include "histories/format/header_parser.h"
#include "histories/format/history_file.h"
#include "histories/format/json_values.h"
#include "protocol/text.h"

namespace redlin {
namespace {

static_assert(LineParser::padding_bytes >= simdjson::SIMDJSON_PADDING);

constexpr std::uint32_t program_clients_max = 10'000;

// The fields of an operation, found in one pass over the line.
class OperationFields {
 public:
  enum Name : std::uint8_t { client, call, returned, command, reply, until, nulls, forgotten };

  explicit OperationFields(json::Object line) {
    std::size_t usual = 0;
    for (const auto [name, value] : line) {
      std::size_t index = usual++;
      if (index >= names.size() || name != names[index]) index = index_of(name);
      if (index == names.size()) continue;
      if (values_[index]) throw BadLine(fmt::format("\"{}\" is given twice", names[index]));
      values_[index] = value;
    }
  }

  [[nodiscard]] bool has(Name name) const { return values_[name].has_value(); }
  [[nodiscard]] bool has_value(Name name) const { return has(name) && !values_[name]->is_null(); }
  json::JsonElement operator[](Name name) const {
    if (!has(name)) throw BadLine(fmt::format("the operation has no \"{}\"", names[name]));
    return *values_[name];
  }

 private:
  static constexpr auto names = std::to_array<std::string_view>(
      {"client", "call", "return", "command", "reply", "until", "nulls", "forgotten"});

  static std::size_t index_of(std::string_view name) {
    std::size_t index = 0;
    while (index < names.size() && !json::same_word(name, names[index])) ++index;
    return index;
  }

  std::array<std::optional<json::JsonElement>, names.size()> values_;
};

std::string describe_json_error(simdjson::error_code error, std::string_view line) {
  if (is_utf16(line)) return std::string(utf16_refusal);
  if (line.starts_with("\x1F\x8B")) return "this line is gzip data; compress the whole file, and only once";
  if (line.find("}\r{") != std::string_view::npos)
    return "lines end in CR alone; save the file with LF or CRLF";
  if (line.starts_with('[')) return "expected one JSON object on each line, not an array of them";
  if (line.starts_with("//") || line.starts_with('#')) return "JSON has no comments; remove this line";
  if (line.ends_with(",}") || line.ends_with(','))
    return "JSON allows no comma at the end of an object or a line";
  switch (error) {
    case simdjson::DEPTH_ERROR:
      return fmt::format("a value is nested more than {} deep", history_reply_depth_max);
    case simdjson::UTF8_ERROR:
      return R"(the line is not UTF-8; write other bytes as {"base64":"..."})";
    case simdjson::NUMBER_ERROR:
      return "a number is malformed, or too large for 64 bits and must be quoted";
    case simdjson::MEMALLOC:
      return "there is not enough memory to read the line";
    default:
      return "the line is not one whole JSON object: " + printable(line, 60);
  }
}

void collect_nulls(Reply& reply, std::vector<Null*>& nulls) {
  if (auto* null = std::get_if<Null>(&reply)) nulls.push_back(null);
  if (auto* elements = std::get_if<Array>(&reply)) {
    for (auto& element : *elements) collect_nulls(element, nulls);
  }
}

void shape_nulls(Reply& reply, simdjson::dom::array shapes) {
  std::vector<Null*> nulls;
  collect_nulls(reply, nulls);
  std::size_t next = 0;
  for (const auto shape : shapes) {
    const auto index = json::one_of(shape, "nulls", enum_names::null_shapes);
    if (next < nulls.size()) nulls[next]->shape = static_cast<Null::Shape>(index);
    ++next;
  }
  if (next != nulls.size()) {
    throw BadLine(fmt::format("\"nulls\" lists {} shapes, but the reply has {} nulls", next, nulls.size()));
  }
}

void read_outcome(const OperationFields& fields, std::optional<json::JsonElement> pushed, LineSyntax syntax,
                  Operation& operation) {
  using enum OperationFields::Name;
  const std::int64_t unit_ns = syntax.time_unit_ns;
  operation.lost = fields[returned].is_null();
  if (operation.lost) {
    if (fields.has_value(reply)) throw BadLine(R"(the operation has a "reply", but its "return" is null)");
    if (fields.has_value(until)) operation.return_ns = json::time_ns(fields[until], "until", unit_ns);
  } else {
    operation.return_ns = json::time_ns(fields[returned], "return", unit_ns);
    if (!fields.has_value(forgotten) || !json::boolean(fields[forgotten], "forgotten")) {
      operation.reply = json::reply(pushed ? *pushed : fields[reply], syntax.version >= 2);
      if (fields.has_value(nulls)) shape_nulls(*operation.reply, json::array(fields[nulls], "nulls"));
    }
  }
  if (operation.return_ns < operation.call_ns) {
    throw BadLine(fmt::format(R"("{}" ({}) is before "call" ({}))", operation.lost ? "until" : "return",
                              simdjson::minify(fields[operation.lost ? until : returned]),
                              simdjson::minify(fields[call])));
  }
}

std::uint32_t count_or_zero(json::Object object, std::string_view name) {
  const auto field = json::find(object, name);
  return field ? json::count(*field, name) : 0;
}

}  // namespace

class LineParser::State {
 public:
  explicit State(LineSyntax syntax) : syntax_(syntax) {
    // The line itself and each tag take a level too.
    if (parser_.allocate(4096, (2 * history_reply_depth_max) + 5) != simdjson::SUCCESS)
      throw std::bad_alloc();
  }

  bool parse(std::string_view line, std::vector<Operation>& operations, OtherLine& other) {
    json::JsonElement root;
    if (const auto error = parser_.parse(line.data(), line.size(), false).get(root)) {
      throw BadLine(describe_json_error(error, line));
    }
    if (!root.is_object()) throw BadLine("expected one JSON object on each line, not " + printable(line, 60));
    line_ = line;
    const OperationFields fields{json::Object(root)};
    if (!fields.has_value(OperationFields::command)) {
      if (auto unsent = syntax_.version >= 2 ? read_unsent(json::Object(root), fields) : std::nullopt) {
        operations.push_back(std::move(*unsent));
        return true;
      }
      other = read_other(json::Object(root), fields);
      return false;
    }
    Operation operation{.client = client(fields[OperationFields::client]),
                        .call_ns = json::time_ns(fields[OperationFields::call], "call", syntax_.time_unit_ns),
                        .command = command(fields[OperationFields::command])};
    read_outcome(fields, std::nullopt, syntax_, operation);
    operations.push_back(std::move(operation));
    return true;
  }

  [[nodiscard]] const std::vector<std::string>& client_names() const { return client_names_; }
  [[nodiscard]] LineSyntax syntax() const { return syntax_; }

 private:
  // A push, or a command of the starting state. The Assembler supplies the times that are left out.
  std::optional<Operation> read_unsent(json::Object line, const OperationFields& fields) {
    using enum OperationFields::Name;
    const auto time = [&](OperationFields::Name field, std::string_view name) {
      return fields.has_value(field) ? json::time_ns(fields[field], name, syntax_.time_unit_ns) : unstated_ns;
    };
    if (const auto words = json::find(line, "start")) {
      Operation start{.client = fields.has_value(client) ? this->client(fields[client])
                                                         : client_named(std::string(start_client)),
                      .call_ns = time(call, "call"),
                      .return_ns = time(returned, "return"),
                      .command = this->command(*words, true),
                      .is_start = true};
      if ((start.call_ns == unstated_ns) != (start.return_ns == unstated_ns) ||
          start.return_ns < start.call_ns)
        throw BadLine(R"(a "start" has no times, or else a "call" and a "return" that is not before it)");
      return start;
    }
    for (const auto [name, value] : line) {
      if (!json::same_word(name, "pushed")) continue;
      Operation push{.client = this->client(fields[client]),
                     .call_ns = time(call, "call"),
                     .command = push_command(),
                     .is_push = true};
      if (!fields.has_value(returned)) throw BadLine(R"(the push has no "return")");
      read_outcome(fields, value, syntax_, push);
      return push;
    }
    return std::nullopt;
  }

  static ServerNode read_node(json::Object line, json::JsonElement name) {
    ServerNode node{.name = name.is_number() ? simdjson::minify(name) : json::bytes(name, "node")};
    if (const auto role = json::find(line, "role")) node.role = to_lower(json::text(*role, "role"));
    if (const auto clients = json::find(line, "clients")) {
      for (const auto each : json::array(*clients, "clients")) {
        node.clients.push_back(each.is_string() ? std::string(std::string_view(each))
                                                : std::to_string(json::integer(each, "clients")));
      }
    }
    return node;
  }

  OtherLine read_other(json::Object line, const OperationFields& fields) {
    if (const auto kind = json::find(line, "event")) return read_event(line, *kind);
    if (const auto format = json::find(line, "format")) {
      HeaderLine header = read_header(line, *format);
      syntax_ = {header.header.version, header.time_unit_ns};
      return header;
    }
    if (const auto part = json::find(line, "program")) return read_program_part(*part);
    using enum OperationFields::Name;
    if (fields.has(call) || fields.has(returned) || fields.has(reply) || fields.has(command)) {
      if (json::find(line, "pushed") || json::find(line, "start"))
        throw BadLine(R"(this line needs a header with "version":2)");
      throw BadLine("the operation has no \"command\"");
    }
    if (syntax_.version >= 2) {
      if (const auto source = json::find(line, "script")) return ScriptLine{json::bytes(*source, "script")};
      if (const auto name = json::find(line, "node")) return read_node(line, *name);
    }
    if (json::find(line, "time_unit"))
      throw BadLine(R"("time_unit" belongs in the header, beside "format":"redlin-history")");
    return {};
  }

  OtherLine read_event(json::Object line, json::JsonElement kind) {
    const auto name = json::text(kind, "event");
    if (json::same_word(name, "end")) return EndLine{};
    const auto* known =
        std::ranges::find_if(enum_names::events, [&](auto word) { return json::same_word(name, word); });
    if (known == enum_names::events.end()) return {};
    Event event{.kind = static_cast<Event::Kind>(known - enum_names::events.begin())};
    if (event.kind >= Event::Kind::gap && syntax_.version < 2) return {};
    const auto time = json::find(line, "time");
    if (!time && event.kind != Event::Kind::note) throw BadLine("the event has no \"time\"");
    if (time) event.time_ns = json::time_ns(*time, "time", syntax_.time_unit_ns);
    const auto end = json::find(line, "end");
    event.end_ns = end ? json::time_ns(*end, "end", syntax_.time_unit_ns) : event.time_ns;
    if (event.end_ns < event.time_ns) throw BadLine(R"(the event's "end" is before its "time")");
    if (const auto field = json::find(line, "client")) event.client = client(*field);
    if (const auto field = json::find(line, "text")) event.text = json::bytes(*field, "text");
    return event;
  }

  OtherLine read_program_part(json::JsonElement element) {
    if (!element.is_object()) return {};
    const json::Object part(element);
    if (const auto prefix = json::find(part, "key_prefix"))
      return ProgramLine{json::bytes(*prefix, "key_prefix")};
    if (const auto kind = json::find(part, "fault")) {
      return ServerFault{
          .kind = static_cast<ServerFault::Kind>(json::one_of(*kind, "fault", enum_names::faults)),
          .phase = count_or_zero(part, "phase"),
          .delay_us = count_or_zero(part, "delay_us"),
          .duration_ms = count_or_zero(part, "duration_ms"),
          .node = count_or_zero(part, "node")};
    }
    const auto commands = json::find(part, "commands");
    if (!commands) throw BadLine("the pipeline has no \"commands\"");
    PipelineLine result{
        .client = count_or_zero(part, "client"),
        .pipeline = {.phase = count_or_zero(part, "phase"), .pause_ms = count_or_zero(part, "pause_ms")}};
    if (result.client >= program_clients_max) {
      throw BadLine(fmt::format("a program's clients are numbered below {}", program_clients_max));
    }
    for (const auto words : json::array(*commands, "commands"))
      result.pipeline.commands.push_back(command(words, true));
    if (result.pipeline.commands.empty()) throw BadLine("the pipeline has no \"commands\"");
    if (const auto field = json::find(part, "detached"))
      result.pipeline.detached = json::boolean(*field, "detached");
    if (const auto field = json::find(part, "cut")) {
      result.pipeline.cut = static_cast<Cut>(json::one_of(*field, "cut", enum_names::cuts));
    }
    return result;
  }

  std::uint32_t client(json::JsonElement name) {
    if (name.is_string()) return client_named(std::string(std::string_view(name)));
    const auto number = json::integer(name, "client");
    const auto [entry, added] = numbered_clients_.try_emplace(number, 0);
    if (added) entry->second = client_named(std::to_string(number));
    return entry->second;
  }

  std::uint32_t client_named(std::string name) {
    const auto [entry, added] =
        named_clients_.try_emplace(name, static_cast<std::uint32_t>(client_names_.size()));
    if (added) client_names_.push_back(std::move(name));
    return entry->second;
  }

  // Most commands repeat, so a table of recent ones saves their allocation and most of the memory.
  Command command(json::JsonElement value, bool in_program = false) {
    args_.clear();
    XXH64_hash_t seed = 0;
    for (const auto arg : json::array(value, "command")) {
      if (!arg.is_string()) return unusual_command(simdjson::dom::array(value), in_program);
      const auto bytes = args_.emplace_back(std::string_view(arg));
      seed = XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
    }
    if (args_.empty()) throw BadLine("\"command\" is empty");
    auto& recent = recent_commands_[seed % recent_commands_.size()];
    const auto hash = static_cast<std::uint32_t>(seed >> 32U);
    if (recent.hash == hash && std::ranges::equal(recent.command.args(), args_)) return recent.command;
    Command command{Args(args_)};
    // Cache it only when it is seen twice, or one-off commands would evict those that repeat.
    if (std::exchange(recent.missed_hash, hash) == hash) recent = {hash, 0, command};
    return command;
  }

  Command unusual_command(simdjson::dom::array words, bool in_program) {
    std::vector<std::string> args;
    std::vector<std::string> spellings;
    for (const auto word : words) {
      if (word.type() == simdjson::dom::element_type::DOUBLE) {
        if (in_program) throw BadLine("a fraction in a program or a starting state must be quoted");
        if (spellings.empty()) spellings = argument_spellings();
        args.push_back(spellings.at(args.size()));
      } else {
        args.push_back(word.is_number() ? simdjson::minify(word) : json::bytes(word, "an argument"));
      }
    }
    return Command(args);
  }

  // To Redis 1.50 and 1.5 are different bytes, and only the on-demand parser keeps a number's spelling.
  std::vector<std::string> argument_spellings() {
    std::vector<std::string> spellings;
    simdjson::ondemand::document line = spelling_parser_.iterate(line_, line_.size() + padding_bytes);
    for (auto field : line.get_object()) {
      if (!json::same_word(field.unescaped_key(), "command")) continue;
      for (auto word : field.value().get_array()) {
        const std::string_view token = word.raw_json_token();
        spellings.emplace_back(token.substr(0, token.find_first_of(" \t\r")));
      }
    }
    return spellings;
  }

  struct RecentCommand {
    std::uint32_t hash = 0;
    std::uint32_t missed_hash = 0;
    Command command;
  };

  LineSyntax syntax_;
  simdjson::dom::parser parser_;
  simdjson::ondemand::parser spelling_parser_;
  std::string_view line_;
  std::vector<std::string_view> args_;
  std::array<RecentCommand, 16384> recent_commands_;
  std::vector<std::string> client_names_;
  boost::unordered_flat_map<std::string, std::uint32_t> named_clients_;
  boost::unordered_flat_map<std::int64_t, std::uint32_t> numbered_clients_;
};

LineParser::LineParser(LineSyntax syntax) : state_(std::make_unique<State>(syntax)) {}
LineParser::~LineParser() = default;

bool LineParser::parse(std::string_view line, std::vector<Operation>& operations, OtherLine& other) {
  return state_->parse(line, operations, other);
}

const std::vector<std::string>& LineParser::client_names() const { return state_->client_names(); }

LineSyntax LineParser::syntax() const { return state_->syntax(); }

}  // namespace redlin
