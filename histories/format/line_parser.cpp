#include "histories/format/line_parser.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <boost/unordered/unordered_flat_map.hpp>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "histories/format/encoding.h"
#include "histories/format/enum_names.h"
#include "histories/format/history_file.h"
#include "histories/format/json_values.h"
#include "histories/format/time_units.h"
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

void read_outcome(const OperationFields& fields, std::int64_t unit_ns, Operation& operation) {
  using enum OperationFields::Name;
  operation.lost = fields[returned].is_null();
  if (operation.lost) {
    if (fields.has_value(reply)) throw BadLine(R"(the operation has a "reply", but its "return" is null)");
    if (fields.has_value(until)) operation.return_ns = json::time_ns(fields[until], "until", unit_ns);
  } else {
    operation.return_ns = json::time_ns(fields[returned], "return", unit_ns);
    if (!fields.has_value(forgotten) || !json::boolean(fields[forgotten], "forgotten")) {
      operation.reply = json::reply(fields[reply]);
      if (fields.has_value(nulls)) shape_nulls(*operation.reply, json::array(fields[nulls], "nulls"));
    }
  }
  if (operation.return_ns < operation.call_ns) {
    throw BadLine(fmt::format(R"("{}" ({}) is before "call" ({}))", operation.lost ? "until" : "return",
                              simdjson::minify(fields[operation.lost ? until : returned]),
                              simdjson::minify(fields[call])));
  }
}

std::uint64_t read_seed(json::JsonElement seed) {
  return seed.is_uint64() ? static_cast<std::uint64_t>(seed)
                          : static_cast<std::uint64_t>(json::integer(seed, "seed"));
}

Settings read_settings(json::JsonElement value) {
  json::Object fields;
  if (value.get(fields) != simdjson::SUCCESS) throw BadLine("\"settings\" must be an object");
  const auto number = [&](std::string_view name, std::int64_t least) -> std::optional<std::int64_t> {
    const auto field = json::find(fields, name);
    if (!field) return std::nullopt;
    const std::int64_t found = json::integer(*field, name);
    if (found < least) throw BadLine(fmt::format("\"{}\" must be at least {}", name, least));
    return found;
  };
  const auto flag = [&](std::string_view name) -> std::optional<bool> {
    const auto field = json::find(fields, name);
    return field ? std::optional(json::boolean(*field, name)) : std::nullopt;
  };
  Settings settings{.databases = number("databases", 1),
                    .proto_max_bulk_len = number("proto-max-bulk-len", 1),
                    .lua_time_limit_ms = number("lua-time-limit", 0),
                    .collates_by_bytes = flag("collates-by-bytes"),
                    .writable_replica = flag("writable-replica").value_or(false),
                    .import_mode = flag("import-mode").value_or(false)};
  if (const auto field = json::find(fields, "missing-commands")) {
    auto& names = settings.missing_commands.emplace();
    for (const json::JsonElement name : json::array(*field, "missing-commands"))
      names.push_back(to_upper(json::bytes(name, "missing-commands")));
  }
  return settings;
}

std::int64_t read_time_unit_ns(json::JsonElement value) {
  std::array<std::string_view, time_units.size()> unit_words;
  std::ranges::transform(time_units, unit_words.begin(), &TimestampUnit::word);
  return time_units.at(json::one_of(value, "time_unit", unit_words)).ns;
}

HeaderLine read_header(json::Object line, json::JsonElement format) {
  if (!json::same_word(json::text(format, "format"), enum_names::format)) {
    throw BadLine(fmt::format("the format is {}, not \"{}\"", show_bytes(std::string_view(format)),
                              enum_names::format));
  }
  if (const auto field = json::find(line, "version")) {
    if (const auto version = json::integer(*field, "version"); version != enum_names::version) {
      throw BadLine(fmt::format("the file is of format version {}, and this redlin reads version {}", version,
                                enum_names::version));
    }
  }
  const auto text = [&](std::string_view name) {
    const auto field = json::find(line, name);
    return field ? json::bytes(*field, name) : std::string();
  };
  const auto flag = [&](std::string_view name) {
    const auto field = json::find(line, name);
    return field && json::boolean(*field, name);
  };
  Header header{.title = text("title"),
                .server = to_lower(text("server")),
                .key_prefix = text("key_prefix"),
                .script_cache_unknown = flag("script_cache_unknown"),
                .anomaly = text("anomaly"),
                .bug = text("bug")};
  if (const auto field = json::find(line, "seed")) header.seed = read_seed(*field);
  if (const auto field = json::find(line, "epoch_ns")) header.epoch_ns = json::integer(*field, "epoch_ns");
  if (const auto field = json::find(line, "durability")) {
    header.durability = static_cast<Durability>(json::one_of(*field, "durability", enum_names::durabilities));
  }
  if (const auto field = json::find(line, "settings")) header.settings = read_settings(*field);
  const auto unit = json::find(line, "time_unit");
  header.time_unit_assumed = !unit;
  return {.header = std::move(header),
          .promises_end_marker = flag("end_marker"),
          .time_unit_ns = unit ? read_time_unit_ns(*unit) : 1};
}

std::uint32_t count_or_zero(json::Object object, std::string_view name) {
  const auto field = json::find(object, name);
  return field ? json::count(*field, name) : 0;
}

}  // namespace

class LineParser::State {
 public:
  explicit State(std::int64_t time_unit_ns) : unit_ns_(time_unit_ns) {
    // The line itself and a tagged value take a level each.
    if (parser_.allocate(4096, history_reply_depth_max + 3) != simdjson::SUCCESS) throw std::bad_alloc();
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
      other = read_other(json::Object(root), fields);
      return false;
    }
    Operation operation{.client = client(fields[OperationFields::client]),
                        .call_ns = json::time_ns(fields[OperationFields::call], "call", unit_ns_),
                        .command = command(fields[OperationFields::command])};
    read_outcome(fields, unit_ns_, operation);
    operations.push_back(std::move(operation));
    return true;
  }

  [[nodiscard]] const std::vector<std::string>& client_names() const { return client_names_; }
  [[nodiscard]] std::int64_t time_unit_ns() const { return unit_ns_; }

 private:
  OtherLine read_other(json::Object line, const OperationFields& fields) {
    if (const auto kind = json::find(line, "event")) return read_event(line, *kind);
    if (const auto format = json::find(line, "format")) {
      HeaderLine header = read_header(line, *format);
      unit_ns_ = header.time_unit_ns;
      return header;
    }
    if (const auto part = json::find(line, "program")) return read_program_part(*part);
    using enum OperationFields::Name;
    if (fields.has(call) || fields.has(returned) || fields.has(reply) || fields.has(command)) {
      throw BadLine("the operation has no \"command\"");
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
    const auto time = json::find(line, "time");
    if (!time && event.kind != Event::Kind::note) throw BadLine("the event has no \"time\"");
    if (time) event.time_ns = json::time_ns(*time, "time", unit_ns_);
    const auto end = json::find(line, "end");
    event.end_ns = end ? json::time_ns(*end, "end", unit_ns_) : event.time_ns;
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
          .duration_ms = count_or_zero(part, "duration_ms")};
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
        if (in_program) throw BadLine("a fraction in a program must be quoted");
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

  std::int64_t unit_ns_;
  simdjson::dom::parser parser_;
  simdjson::ondemand::parser spelling_parser_;
  std::string_view line_;
  std::vector<std::string_view> args_;
  std::array<RecentCommand, 16384> recent_commands_;
  std::vector<std::string> client_names_;
  boost::unordered_flat_map<std::string, std::uint32_t> named_clients_;
  boost::unordered_flat_map<std::int64_t, std::uint32_t> numbered_clients_;
};

LineParser::LineParser(std::int64_t time_unit_ns) : state_(std::make_unique<State>(time_unit_ns)) {}
LineParser::~LineParser() = default;

bool LineParser::parse(std::string_view line, std::vector<Operation>& operations, OtherLine& other) {
  return state_->parse(line, operations, other);
}

const std::vector<std::string>& LineParser::client_names() const { return state_->client_names(); }

std::int64_t LineParser::time_unit_ns() const { return state_->time_unit_ns(); }

}  // namespace redlin
