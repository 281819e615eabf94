#include "histories/format/header_parser.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "histories/format/enum_names.h"
#include "histories/format/time_units.h"
#include "protocol/text.h"

namespace redlin {
namespace {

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

}  // namespace

HeaderLine read_header(json::Object line, json::JsonElement format) {
  if (!json::same_word(json::text(format, "format"), enum_names::format)) {
    throw BadLine(fmt::format("the format is {}, not \"{}\"", show_bytes(std::string_view(format)),
                              enum_names::format));
  }
  const auto version_field = json::find(line, "version");
  const std::int64_t version = version_field ? json::integer(*version_field, "version") : 1;
  if (version < 1 || version > enum_names::version_max) {
    throw BadLine(fmt::format("the file is of format version {}, and this redlin reads versions 1 to {}",
                              version, enum_names::version_max));
  }
  const auto text = [&](std::string_view name) {
    const auto field = json::find(line, name);
    return field ? json::bytes(*field, name) : std::string();
  };
  const auto flag = [&](std::string_view name) {
    const auto field = json::find(line, name);
    return field && json::boolean(*field, name);
  };
  Header header{.version = static_cast<int>(version),
                .title = text("title"),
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
  if (version >= 2) {
    header.no_other_subscribers = flag("no_other_subscribers");
    if (const auto field = json::find(line, "known_keys"))
      header.known_keys = json::list_of_bytes(*field, "known_keys");
  }
  const auto unit = json::find(line, "time_unit");
  header.time_unit_assumed = !unit;
  return {.header = std::move(header),
          .promises_end_marker = flag("end_marker"),
          .time_unit_ns = unit ? read_time_unit_ns(*unit) : 1};
}

}  // namespace redlin
