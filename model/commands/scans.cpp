// The SCAN family. A cursor means nothing to the model, so two rules are all that it can hold a call to: each
// item returned is there and matches, and a call that both starts and ends a scan returns every such item.
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <set>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

constexpr ErrorText bad_cursor{"ERR invalid cursor"};

struct ScanOptions {
  std::string_view pattern = "*";
  std::optional<std::string> type;
  bool names_only = false;
};

std::optional<std::uint64_t> parse_cursor(Context& context, std::string_view text) {
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const std::uint64_t cursor = std::strtoull(terminated.c_str(), &end, 10);
  if (*end != '\0' || errno != 0) return std::nullopt;
  // Releases differ on a cursor with a sign or a blank, and on an empty one.
  const bool plain = !text.empty() && text[0] >= '0' && text[0] <= '9';
  return plain || context.choices.pick(2) == 0 ? std::optional(cursor) : std::nullopt;
}

std::optional<ScanOptions> parse_scan_options(Context& context, Args args, std::size_t first) {
  ScanOptions given;
  for (OptionReader options(args, first); !options.done();) {
    if (options.take("MATCH", 1)) {
      given.pattern = options.next();
    } else if (is_word(args[0], "SCAN") && options.take("TYPE", 1)) {
      given.type = to_lower(options.next());
      constexpr auto types =
          std::to_array<std::string_view>({"string", "list", "set", "hash", "zset", "stream"});
      if (std::ranges::count(types, *given.type) == 0 && context.holds(quirk::scan_checks_type_name))
        return std::nullopt;
    } else if (is_word(args[0], "HSCAN") && options.take("NOVALUES")) {
      if (!context.holds(quirk::scan_takes_novalues)) return std::nullopt;
      given.names_only = true;
    } else if (is_word(args[0], "ZSCAN") && options.take("NOSCORES")) {
      if (!context.holds(quirk::scan_takes_noscores)) return std::nullopt;
      given.names_only = true;
    } else if (!options.take("COUNT", 1) || !parse_count(options.next(), 1)) {
      return std::nullopt;
    }
  }
  return given;
}

// How many different items a reply names. None unless it is a page of `width`-element rows, each `allowed`.
std::optional<std::size_t> count_page(
    const Reply& reply, std::size_t width,
    const std::function<bool(std::string_view name, const Reply& value)>& allowed) {
  const auto* page = reply.as<Array>();
  if (page == nullptr || page->size() != 2 || !(*page)[0].is<Bulk>() || !(*page)[1].is<Array>() ||
      !is_untyped(reply))
    return std::nullopt;
  const auto& rows = std::get<Array>((*page)[1]);
  std::set<std::string_view> names;
  for (std::size_t i = 0; i < rows.size(); i += width) {
    const auto* name = rows[i].as<Bulk>();
    if (name == nullptr || i + width > rows.size() || !allowed(name->bytes, rows[i + width - 1]))
      return std::nullopt;
    names.insert(name->bytes);
  }
  return names.size();
}

bool is_whole_scan(std::uint64_t cursor, const Reply& page) {
  return cursor == 0 && std::get<Array>(page)[0] == bulk("0");
}

Reply whole_scan(Context& context, Array rows, std::size_t width) {
  if (context.caller == Caller::script) context.choices.note_sampled("a script scans, and may get any page");
  return Array{bulk("0"), context.choose.listing(std::move(rows), width)};
}

bool scan_matches(const ScanOptions& given, std::string_view name) {
  return given.pattern == "*" || glob_matches(given.pattern, name);
}

Reply scan(Context& context, Args args) {
  const auto cursor = parse_cursor(context, args[1]);
  if (!cursor) return bad_cursor;
  const auto given = parse_scan_options(context, args, 2);
  if (!given) return errors::syntax;
  auto candidates = context.keys.names(given->pattern);
  std::erase_if(candidates, [&](std::string_view name) {
    return given->type &&
           given->type != type_name(*context.keys.store().read({context.keys.database(), name}).value);
  });
  const auto allowed = [&](std::string_view name, const Reply& /*value*/) {
    return std::ranges::binary_search(candidates, name) && context.keys.exists_preferring(name, true);
  };
  const auto is_page = [&](const Reply& reply) {
    const auto count = count_page(reply, 1, allowed);
    if (!count || !is_whole_scan(*cursor, reply)) return count.has_value();
    // The keys on the page are by now known to be alive, and the others are dead if they can be.
    const auto is_alive = [&](std::string_view name) { return context.keys.exists_preferring(name, false); };
    return std::cmp_greater_equal(*count, std::ranges::count_if(candidates, is_alive));
  };
  if (auto page = context.choose.any_reply(is_page)) return *page;
  Array rows;
  for (const std::string_view name : context.choose.live_keys(candidates)) rows.push_back(bulk(name));
  return whole_scan(context, std::move(rows), 1);
}

Reply scanned_value(Context& /*context*/, const std::string& member) { return bulk(member); }
Reply scanned_value(Context& /*context*/, const Field& field) { return bulk(field.value); }
Reply scanned_value(Context& context, const Scored& member) {
  return std::get<Bulk>(context.choose.score(member.score));
}

// ZSCAN prints a score in a way that depends on how the key is stored.
bool is_scanned_value(const Scored& member, const Reply& value) {
  return value.is<Bulk>() && parse_double(std::get<Bulk>(value).bytes) == member.score;
}
bool is_scanned_value(const Field& field, const Reply& value) { return equivalent(bulk(field.value), value); }
bool is_scanned_value(const std::string& /*member*/, const Reply& /*value*/) { return true; }

template <class Type>
Reply scan_key(Context& context, Args args) {
  const auto cursor = parse_cursor(context, args[2]);
  if (!cursor) return bad_cursor;
  auto found = context.keys.find<Type>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  if (!found.exists) return Array{bulk("0"), Array{}};
  const auto given = parse_scan_options(context, args, 3);
  if (!given) return errors::syntax;
  const std::size_t width = std::is_same_v<Type, MemberSet> || given->names_only ? 1 : 2;
  if constexpr (std::is_same_v<Type, Hash>) {
    const auto is_whole = [&](const Reply& page) {
      return page.is<Array>() && !page.as<Array>()->empty() && is_whole_scan(*cursor, page);
    };
    context.choose.live_fields(args[1], {.width = width,
                                         .skipped = 1,
                                         .rows_max = context.choose.gives(is_whole) ? SIZE_MAX : 0,
                                         .pattern = given->pattern});
    found = context.keys.find<Hash>(args[1]);
  }

  const auto allowed = [&](std::string_view name, const Reply& value) {
    const auto* item = found->find(name);
    return item != nullptr && scan_matches(*given, name) && (width == 1 || is_scanned_value(*item, value));
  };
  const auto matching_items = [&] {
    auto items = found->in_order().items();
    std::erase_if(items, [&](const auto& item) { return !scan_matches(*given, name_of(item)); });
    return items;
  };
  const auto is_page = [&](const Reply& reply) {
    const auto count = count_page(reply, width, allowed);
    return count && (!is_whole_scan(*cursor, reply) || *count >= matching_items().size());
  };
  if (auto page = context.choose.any_reply(is_page)) return *page;
  Array rows;
  for (const auto& item : matching_items()) {
    rows.push_back(bulk(name_of(item)));
    if (width == 2) rows.push_back(scanned_value(context, item));
  }
  return whole_scan(context, std::move(rows), width);
}

}  // namespace

Definitions scan_commands() {
  return {{"SCAN", scan},
          {"SSCAN", scan_key<MemberSet>},
          {"HSCAN", scan_key<Hash>},
          {"ZSCAN", scan_key<SortedSet>}};
}

}  // namespace redlin::model
