#include "protocol/command_table.h"

#include <array>

#include "protocol/command_rows.h"
#include "protocol/text.h"

namespace redlin {
namespace {

constexpr auto rows = [] {
  auto completed = command_rows::written;
  for (CommandSpec& row : completed) {
    const ArgumentLayout& layout = row.arguments;
    if (layout.timeout_at != 0 || layout.has_block_option) row.flags |= CommandSpec::blocking;
    if (layout.expiry_at != 0 || layout.expiry_option_from != 0) row.flags |= CommandSpec::sets_deadline;
    if (layout.databases_from != 0 || layout.database_option_from != 0 || layout.patterns_from != 0)
      row.flags |= CommandSpec::reaches_further;
  }
  return completed;
}();

// A hash table of the rows by name, with open addressing. The engine looks up every request in it.
constexpr unsigned name_cell_bits = 10;
constexpr std::size_t name_cells = std::size_t{1} << name_cell_bits;
constexpr std::size_t name_bytes_min = 3;

// A name's first and last four bytes in lower case. With its length, they spell a name of up to eight
// letters.
constexpr std::uint64_t ends_of(std::string_view name) {
  constexpr std::uint64_t lower_case_bits = 0x2020202020202020U;
  const auto at = [&](const char* bytes, unsigned index) {
    return std::uint32_t{static_cast<unsigned char>(bytes[index])} << (8 * index);
  };
  const auto word = [&](const char* bytes) -> std::uint64_t {
    return at(bytes, 0) | at(bytes, 1) | at(bytes, 2) | at(bytes, 3);
  };
  if (name.size() < 4) return at(name.data(), 0) | at(name.data(), 1) | at(name.data(), 2) | lower_case_bits;
  return word(name.data()) | (word(name.data() + name.size() - 4) << 32U) | lower_case_bits;
}

constexpr std::size_t home_cell(std::uint64_t ends) {
  return (ends * 0x9E3779B97F4A7C15U) >> (64 - name_cell_bits);
}

struct NameCell {
  std::uint64_t ends = 0;
  std::uint16_t row = 0;
  std::uint8_t size = 0;    // 0 in a vacant cell.
  bool is_spelled = false;  // Its ends and its size are the whole name.
};

constexpr auto rows_by_name = [] {
  std::array<NameCell, name_cells> cells{};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto name = rows[row].name;
    if (name.find(' ') != std::string_view::npos) continue;
    auto cell = home_cell(ends_of(name));
    while (cells[cell].size != 0) cell = (cell + 1) % name_cells;
    cells[cell] = {ends_of(name), static_cast<std::uint16_t>(row), static_cast<std::uint8_t>(name.size()),
                   name.size() <= 8 && name.find('_') == std::string_view::npos};
  }
  return cells;
}();

constexpr auto subcommand_counts = [] {
  std::array<std::uint8_t, rows.size()> counts{};
  std::size_t container = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].name.find(' ') == std::string_view::npos) {
      container = row;
    } else {
      ++counts[container];
    }
  }
  return counts;
}();

// SORT reads its first key, and writes the one after its last STORE.
void add_sort_keys(Args args, KeyUses& uses) {
  uses.push_back({1, false});
  for (std::uint32_t i = 2; i + 1 < args.size(); ++i) {
    if (is_word(args[i], "STORE")) {
      uses.resize(1);
      uses.push_back({++i, true});
    } else if (is_word(args[i], "BY") || is_word(args[i], "GET")) {
      ++i;
    }
  }
}

}  // namespace

std::span<const CommandSpec> command_table() { return rows; }

std::size_t command_index(const CommandSpec& spec) { return static_cast<std::size_t>(&spec - rows.data()); }

const CommandSpec* find_command(Args args) {
  if (args.empty() || args[0].size() < name_bytes_min) return nullptr;
  const auto ends = ends_of(args[0]);
  for (auto cell = home_cell(ends); rows_by_name[cell].size != 0; cell = (cell + 1) % name_cells) {
    const auto& [own_ends, row, size, is_spelled] = rows_by_name[cell];
    if (own_ends != ends || size != args[0].size() || (!is_spelled && !is_word(args[0], rows[row].name)))
      continue;
    for (std::size_t i = 1; i <= subcommand_counts[row] && args.size() > 1; ++i) {
      if (is_word(args[1], rows[row + i].name.substr(args[0].size() + 1))) return &rows[row + i];
    }
    return &rows[row];
  }
  return nullptr;
}

bool is_container(const CommandSpec& spec) { return subcommand_counts[command_index(spec)] > 0; }

std::size_t find_stream_option(Args args, std::string_view option) {
  std::size_t found = 0;
  for (std::size_t i = 1; i + 1 < args.size(); ++i) {
    if (is_word(args[i], option)) found = i;
    if (is_word(args[i], "STREAMS")) break;
    if (!is_word(args[i], "NOACK")) i += is_word(args[i], "GROUP") ? 2 : 1;
  }
  return found;
}

KeyUses key_uses(const CommandSpec& spec, Args args) {
  const auto& layout = spec.keys;
  const auto size = static_cast<std::int64_t>(args.size());
  using Written = KeyLayout::Written;
  KeyUses uses;
  if (spec.arguments.patterns_from != 0 && spec.has(CommandSpec::writes) && size > 1) {
    add_sort_keys(args, uses);
    return uses;
  }
  const bool may_write = spec.has(CommandSpec::writes);
  const auto add = [&](std::int64_t first, std::int64_t last, int step) {
    for (auto i = first; i <= last && i < size; i += step) {
      uses.push_back({static_cast<std::uint32_t>(i), may_write && layout.written == Written::all});
    }
  };
  if (layout.first != 0) add(layout.first, layout.last < 0 ? size + layout.last : layout.last, layout.step);
  if (layout.count_at != 0 && layout.count_at < size) {
    const auto count = parse_integer(args[layout.count_at]).value_or(0);
    if (count > 0 && count <= (size - layout.count_at - 1) / layout.step)
      add(layout.count_at + 1, layout.count_at + (count * layout.step), layout.step);
  }
  if (layout.follows_streams) {
    const auto at = static_cast<std::int64_t>(find_stream_option(args, "STREAMS"));
    if (at != 0) add(at + 1, at + ((size - at - 1) / 2), 1);
  }
  if (!uses.empty() && layout.written != Written::all) {
    (layout.written == Written::first ? uses.front() : uses.back()).may_write = may_write;
  }
  return uses;
}

}  // namespace redlin
