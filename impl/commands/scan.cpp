// The SCAN family. An element that is present from a scan's start to its end is returned at least once.
#include <cerrno>
#include <cstdlib>
#include <string>
#include <vector>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "impl/store/dictionary.h"
#include "impl/store/sorted_set.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

struct ScanArguments {
  std::size_t count = 10;
  std::string_view pattern = "*";
  std::optional<std::string> type;
  bool names_only = false;

  [[nodiscard]] bool accept(const Entry& entry) const {
    return (pattern == "*" || glob_matches(pattern, entry.key())) &&
           (!type || *type == kind_name(entry.kind()));
  }
};

std::optional<std::uint64_t> scan_cursor(const HandlerCall& call, std::size_t index) {
  // Redis reads it with strtoull, which takes a plus sign and leading zeros.
  const std::string text(call.args[index]);
  char* end = nullptr;
  errno = 0;
  const std::uint64_t cursor = std::strtoull(text.c_str(), &end, 10);
  if (text.empty() || *end != '\0' || errno != 0 || parse_integer(text).value_or(0) < 0)
    return call.fail("ERR invalid cursor");
  return cursor;
}

// `kind` is empty for SCAN itself.
std::optional<ScanArguments> scan_options(const HandlerCall& call, std::optional<Kind> kind) {
  ScanArguments options;
  for (std::size_t i = kind ? 3 : 2; i < call.args.size(); ++i) {
    const bool has_value = i + 1 < call.args.size();
    if (has_value && call.is(i, "COUNT")) {
      const auto count = call.count(++i, 1, errors::syntax);
      if (!count) return std::nullopt;
      options.count = *count;
    } else if (has_value && call.is(i, "MATCH")) {
      options.pattern = call.args[++i];
    } else if (has_value && !kind && call.is(i, "TYPE")) {
      options.type = to_lower(call.args[++i]);
    } else if (kind == Kind::hash && call.is(i, "NOVALUES")) {
      options.names_only = true;
    } else {
      return call.fail(errors::syntax);
    }
  }
  return options;
}

struct ScanPage {
  const ScanArguments& options;
  std::vector<const Entry*> entries;
  std::size_t visited = 0;

  void visit(const Entry& entry) {
    ++visited;
    if (options.accept(entry)) entries.push_back(&entry);
  }
  [[nodiscard]] bool full() const { return visited >= options.count; }

  std::uint32_t fill(const HashTable<Entry>& table, std::uint32_t cursor) {
    do {
      cursor = table.scan(cursor, [&](const Entry& entry) { visit(entry); });
    } while (cursor != 0 && !full());
    return cursor;
  }
};

void begin_page(Output& out, std::uint64_t cursor, std::size_t size) {
  out.array(2);
  out.bulk(Digits(static_cast<std::int64_t>(cursor)).view());
  out.array(size);
}

// The cursor has the stripe in its low bits, and that stripe's own cursor above them.
void scan_keys(const HandlerCall& call) {
  const auto cursor = scan_cursor(call, 1);
  const auto options = cursor ? scan_options(call, std::nullopt) : std::nullopt;
  if (!options) return;
  const Database& database = call.keys.whole(call.keys.selected);
  ScanPage page{*options};
  std::size_t stripe = *cursor % stripe_count;
  auto position = static_cast<std::uint32_t>(*cursor / stripe_count);
  while (stripe < stripe_count && !page.full()) {
    position = page.fill(database.shards[stripe].entries, position);
    if (position == 0) ++stripe;
  }
  std::erase_if(page.entries, [&](const Entry* entry) { return !call.keys.survives(*entry); });
  begin_page(call.out, (position * stripe_count) + (stripe % stripe_count), page.entries.size());
  for (const Entry* entry : page.entries) call.out.bulk(entry->key());
}

template <Kind kind>
void scan_elements(const HandlerCall& call) {
  const auto cursor = scan_cursor(call, 2);
  const auto key = cursor ? call.open(1, kind) : std::nullopt;
  if (!key) return;
  const auto* source = key->template as<EntryTable>();
  if (source == nullptr) return begin_page(call.out, 0, 0);
  const auto options = scan_options(call, kind);
  if (!options) return;
  ScanPage page{*options};
  std::uint32_t next = 0;
  // Redis gives a small collection whole, whatever the cursor and COUNT, and applications rely on it.
  if (source->size() > packed_elements_max) {
    next = page.fill(source->table(), static_cast<std::uint32_t>(*cursor));
  } else {
    source->for_each(
        [&](std::string_view name, std::string_view /*value*/) { page.visit(*source->find(name)); });
  }
  const bool with_values = kind != Kind::set && !options->names_only;
  begin_page(call.out, next, page.entries.size() * (with_values ? 2 : 1));
  for (const Entry* entry : page.entries) {
    call.out.bulk(entry->key());
    if (kind == Kind::sorted_set) call.out.bulk(format_double(RankedSet::score(*entry), /*shortest=*/true));
    if (kind == Kind::hash && with_values) call.out.bulk(entry->string());
  }
}

}  // namespace

Bindings scan_commands() {
  return {
      {"SCAN", scan_keys},
      {"SSCAN", scan_elements<Kind::set>},
      {"HSCAN", scan_elements<Kind::hash>},
      {"ZSCAN", scan_elements<Kind::sorted_set>},
  };
}

}  // namespace redlin::impl
