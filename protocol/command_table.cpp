#include "protocol/command_table.h"

#include <array>

#include "protocol/text.h"

namespace redlin {
namespace {

constexpr int none = 0;
using enum CommandSpec::Flag;
constexpr auto picks = CommandSpec::random;
constexpr Releases always = release::all;
using release::since_7_0;

using Written = KeyLayout::Written;
constexpr KeyLayout no_keys;
constexpr KeyLayout one_key{.first = 1, .last = 1};
constexpr KeyLayout two_keys{.first = 1, .last = 2};
constexpr KeyLayout all_keys{.first = 1, .last = -1};
constexpr KeyLayout keys_then_timeout{.first = 1, .last = -2};
constexpr KeyLayout key_value_pairs{.first = 1, .last = -1, .step = 2};
constexpr KeyLayout counted_at_1{.count_at = 1};
constexpr KeyLayout counted_at_2{.count_at = 2};
constexpr KeyLayout source_destination{.first = 1, .last = 2, .written = Written::last};
constexpr KeyLayout destination_source{.first = 1, .last = 2, .written = Written::first};
constexpr KeyLayout destination_sources{.first = 1, .last = -1, .written = Written::first};
constexpr KeyLayout operation_destination_sources{.first = 2, .last = -1, .written = Written::first};
constexpr KeyLayout destination_counted_sources{
    .first = 1, .last = 1, .count_at = 2, .written = Written::first};

using time_unit::milliseconds, time_unit::seconds, time_unit::unix_milliseconds, time_unit::unix_seconds;
constexpr ArgumentLayout timeout_first{.timeout_at = 1};
constexpr ArgumentLayout timeout_last{.timeout_at = -1};
constexpr ArgumentLayout expiry_in(TimeUnit unit) { return {.unit = unit, .expiry_at = 2}; }

// A container's subcommands follow it directly.
constexpr auto written_rows = std::to_array<CommandSpec>({
    {"WATCH", -2, no_script | runs_without_data | runs_while_busy, Family::transaction, all_keys},
    {"UNWATCH", 1, no_script | runs_without_data | runs_while_busy, Family::transaction},
    {"MULTI", 1, no_script | runs_without_data | runs_while_busy, Family::transaction},
    {"EXEC", 1, no_script | runs_without_data, Family::transaction},
    {"DISCARD", 1, no_script | runs_without_data | runs_while_busy, Family::transaction},

    {"PING", -1, none, Family::connection},
    {"ECHO", 2, none, Family::connection},
    {"SELECT", 2, runs_without_data, Family::connection, no_keys, always, {.databases_from = 1}},
    {"RESET", 1, no_script | runs_without_data | runs_while_busy, Family::connection},
    {"QUIT", -1, no_script | runs_without_data | runs_while_busy, Family::connection},
    {"HELLO", -1, no_script | runs_without_data | runs_while_busy | unspecified, Family::connection},
    {"AUTH", -2, no_script | runs_without_data | runs_while_busy, Family::connection},
    {"CLIENT", -2, none, Family::connection},
    {"CLIENT ID", 2, no_script | runs_without_data | unspecified, Family::connection},
    {"CLIENT GETNAME", 2, no_script | runs_without_data | unspecified, Family::connection},
    {"CLIENT SETNAME", 3, no_script | runs_without_data, Family::connection},
    {"CLIENT SETINFO", 4, no_script | runs_without_data, Family::connection, {}, release::since_7_2},
    {"CLIENT INFO", 2, no_script | runs_without_data | unspecified, Family::connection},
    {"CLIENT LIST", -2, no_script | server_wide | runs_without_data | unspecified, Family::connection},

    {"TIME", 1, picks | runs_without_data, Family::server},
    {"PUBLISH", 3, runs_without_data, Family::server},
    {"DBSIZE", 1, whole_database | server_wide, Family::server},
    {"FLUSHDB", -1, writes | whole_database | server_wide | basic, Family::server},
    {"FLUSHALL", -1, writes | whole_database | server_wide | basic, Family::server},
    {"SWAPDB",
     3,
     writes | whole_database | server_wide | moves_deadline | basic,
     Family::server,
     no_keys,
     always,
     {.databases_from = 1}},
    {"INFO", -1, runs_without_data | unspecified, Family::server},
    {"COMMAND", -1, runs_without_data | unspecified, Family::server},
    {"COMMAND COUNT", 2, runs_without_data | unspecified, Family::server},
    {"COMMAND DOCS", -2, runs_without_data | unspecified, Family::server, no_keys, since_7_0},
    {"COMMAND INFO", -2, runs_without_data | unspecified, Family::server},
    {"COMMAND LIST", -2, runs_without_data | unspecified, Family::server, no_keys, since_7_0},
    {"COMMAND GETKEYS", -4, runs_without_data | unspecified, Family::server},
    {"CONFIG", -2, server_wide, Family::server},
    {"CONFIG GET", -3, no_script | server_wide | runs_without_data | unspecified, Family::server},
    {"CONFIG SET", -4, no_script | server_wide | runs_without_data | unspecified, Family::server},
    {"CONFIG RESETSTAT", 2, no_script | server_wide | runs_without_data, Family::server},

    {"EVAL", -3, writes | no_script | runs_script, Family::script, counted_at_2},
    {"EVALSHA", -3, writes | no_script | runs_script, Family::script, counted_at_2},
    {"EVAL_RO", -3, no_script | runs_script, Family::script, counted_at_2, since_7_0},
    {"EVALSHA_RO", -3, no_script | runs_script, Family::script, counted_at_2, since_7_0},
    {"FCALL", -3, writes | no_script | runs_script, Family::script, counted_at_2, since_7_0},
    {"FCALL_RO", -3, no_script | runs_script, Family::script, counted_at_2, since_7_0},
    {"SCRIPT", -2, none, Family::script},
    {"SCRIPT LOAD", 3, no_script, Family::script},
    {"SCRIPT EXISTS", -3, no_script, Family::script},
    {"SCRIPT FLUSH", -2, no_script | server_wide, Family::script},
    {"SCRIPT KILL", 2, no_script | server_wide, Family::script},
    {"FUNCTION", -2, none, Family::script, no_keys, since_7_0},
    {"FUNCTION LOAD", -3, writes | no_script | server_wide | needs_memory, Family::script, no_keys,
     since_7_0},
    {"FUNCTION DELETE", 3, writes | no_script | server_wide, Family::script, no_keys, since_7_0},
    {"FUNCTION FLUSH", -2, writes | no_script | server_wide, Family::script, no_keys, since_7_0},
    {"FUNCTION LIST", -2, no_script | server_wide | unordered, Family::script, no_keys, since_7_0},

    {"DEL", -2, writes | idle_if_zero | basic, Family::key, all_keys},
    {"UNLINK", -2, writes | idle_if_zero | basic, Family::key, all_keys},
    {"EXISTS", -2, basic, Family::key, all_keys},
    {"TOUCH", -2, none, Family::key, all_keys},
    {"TYPE", 2, basic, Family::key, one_key},
    {"RENAME", 3, writes | moves_deadline, Family::key, two_keys},
    {"RENAMENX", 3, writes | moves_deadline | idle_if_zero, Family::key, two_keys},
    {"COPY",
     -3,
     writes | moves_deadline | idle_if_zero | needs_memory,
     Family::key,
     source_destination,
     always,
     {.database_option_from = 3}},
    {"MOVE", 3, writes | moves_deadline | idle_if_zero, Family::key, one_key, always, {.databases_from = 2}},
    {"KEYS", 2, whole_database | server_wide | unordered, Family::key},
    {"SCAN", -2, whole_database | server_wide | picks | unordered | unspecified, Family::key},
    {"RANDOMKEY", 1, whole_database | server_wide | picks, Family::key},
    {"SORT", -2, writes | needs_memory, Family::key, one_key, always, {.patterns_from = 2}},
    {"SORT_RO", -2, none, Family::key, one_key, since_7_0, {.patterns_from = 2}},
    {"EXPIRE", -3, writes | idle_if_zero, Family::key, one_key, always, expiry_in(seconds)},
    {"PEXPIRE", -3, writes | idle_if_zero, Family::key, one_key, always, expiry_in(milliseconds)},
    {"EXPIREAT", -3, writes | idle_if_zero, Family::key, one_key, always, expiry_in(unix_seconds)},
    {"PEXPIREAT", -3, writes | idle_if_zero, Family::key, one_key, always, expiry_in(unix_milliseconds)},
    {"PERSIST", 2, writes | idle_if_zero | basic, Family::key, one_key},
    {"TTL", 2, reveals_deadline, Family::key, one_key, always, {.unit = seconds}},
    {"PTTL", 2, reveals_deadline, Family::key, one_key, always, {.unit = milliseconds}},
    {"EXPIRETIME", 2, none, Family::key, one_key, since_7_0, {.unit = unix_seconds}},
    {"PEXPIRETIME", 2, reveals_deadline, Family::key, one_key, since_7_0, {.unit = unix_milliseconds}},

    {"GET", 2, basic, Family::string, one_key},
    {"SET",
     -3,
     writes | overwrites | needs_memory | basic,
     Family::string,
     one_key,
     always,
     {.expiry_option_from = 3}},
    {"SETNX", 3, writes | idle_if_zero | needs_memory | basic, Family::string, one_key},
    {"SETEX", 4, writes | overwrites | needs_memory | basic, Family::string, one_key, always,
     expiry_in(seconds)},
    {"PSETEX", 4, writes | overwrites | needs_memory | basic, Family::string, one_key, always,
     expiry_in(milliseconds)},
    {"GETSET", 3, writes | needs_memory | basic, Family::string, one_key},
    {"GETDEL", 2, writes | idle_if_null | basic, Family::string, one_key},
    {"GETEX", -2, writes | idle_if_null | basic, Family::string, one_key, always, {.expiry_option_from = 2}},
    {"MGET", -2, basic, Family::string, all_keys},
    {"MSET", -3, writes | overwrites | needs_memory | basic, Family::string, key_value_pairs},
    {"MSETNX", -3, writes | idle_if_zero | needs_memory, Family::string, key_value_pairs},
    {"APPEND", 3, writes | needs_memory | basic, Family::string, one_key},
    {"STRLEN", 2, basic, Family::string, one_key},
    {"GETRANGE", 4, none, Family::string, one_key},
    {"SUBSTR", 4, none, Family::string, one_key},
    {"SETRANGE", 4, writes | idle_if_zero | needs_memory, Family::string, one_key},
    {"INCR", 2, writes | needs_memory | basic, Family::string, one_key},
    {"DECR", 2, writes | needs_memory | basic, Family::string, one_key},
    {"INCRBY", 3, writes | needs_memory | basic, Family::string, one_key},
    {"DECRBY", 3, writes | needs_memory | basic, Family::string, one_key},
    {"INCRBYFLOAT", 3, writes | needs_memory, Family::string, one_key},
    {"LCS", -3, none, Family::string, two_keys, since_7_0},

    {"GETBIT", 3, none, Family::bit, one_key},
    {"SETBIT", 4, writes | needs_memory, Family::bit, one_key},
    {"BITCOUNT", -2, none, Family::bit, one_key},
    {"BITPOS", -3, none, Family::bit, one_key},
    {"BITOP", -4, writes | needs_memory, Family::bit, operation_destination_sources},
    {"BITFIELD", -2, writes | needs_memory, Family::bit, one_key},
    {"BITFIELD_RO", -2, none, Family::bit, one_key},

    {"LPUSH", -3, writes | needs_memory | basic, Family::list, one_key},
    {"RPUSH", -3, writes | needs_memory | basic, Family::list, one_key},
    {"LPUSHX", -3, writes | idle_if_zero | needs_memory | basic, Family::list, one_key},
    {"RPUSHX", -3, writes | idle_if_zero | needs_memory | basic, Family::list, one_key},
    {"LPOP", -2, writes | idle_if_null, Family::list, one_key},
    {"RPOP", -2, writes | idle_if_null, Family::list, one_key},
    {"LLEN", 2, basic, Family::list, one_key},
    {"LINDEX", 3, basic, Family::list, one_key},
    {"LRANGE", 4, none, Family::list, one_key},
    {"LPOS", -3, none, Family::list, one_key},
    {"LSET", 4, writes | needs_memory, Family::list, one_key},
    {"LINSERT", 5, writes | idle_if_zero | needs_memory, Family::list, one_key},
    {"LREM", 4, writes | idle_if_zero, Family::list, one_key},
    {"LTRIM", 4, writes, Family::list, one_key},
    {"LMOVE", 5, writes | idle_if_null | needs_memory, Family::list, two_keys},
    {"RPOPLPUSH", 3, writes | idle_if_null | needs_memory, Family::list, two_keys},
    {"LMPOP", -4, writes | idle_if_null | names_source, Family::list, counted_at_1, since_7_0},
    {"BLPOP", -3, writes | no_script | idle_if_null | names_source, Family::list, keys_then_timeout, always,
     timeout_last},
    {"BRPOP", -3, writes | no_script | idle_if_null | names_source, Family::list, keys_then_timeout, always,
     timeout_last},
    {"BLMOVE", 6, writes | no_script | idle_if_null | needs_memory, Family::list, two_keys, always,
     timeout_last},
    {"BRPOPLPUSH", 4, writes | no_script | idle_if_null | needs_memory, Family::list, two_keys, always,
     timeout_last},
    {"BLMPOP", -5, writes | idle_if_null | names_source, Family::list, counted_at_2, since_7_0,
     timeout_first},

    {"HSET", -4, writes | needs_memory | basic, Family::hash, one_key},
    {"HMSET", -4, writes | needs_memory | basic, Family::hash, one_key},
    {"HSETNX", 4, writes | idle_if_zero | needs_memory | basic, Family::hash, one_key},
    {"HGET", 3, basic, Family::hash, one_key},
    {"HMGET", -3, basic, Family::hash, one_key},
    {"HDEL", -3, writes | idle_if_zero | basic, Family::hash, one_key},
    {"HEXISTS", 3, basic, Family::hash, one_key},
    {"HLEN", 2, basic, Family::hash, one_key},
    {"HSTRLEN", 3, basic, Family::hash, one_key},
    {"HKEYS", 2, unordered | basic, Family::hash, one_key},
    {"HVALS", 2, unordered | basic, Family::hash, one_key},
    {"HGETALL", 2, unordered | basic, Family::hash, one_key},
    {"HINCRBY", 4, writes | needs_memory | basic, Family::hash, one_key},
    {"HINCRBYFLOAT", 4, writes | needs_memory, Family::hash, one_key},
    {"HRANDFIELD", -2, picks, Family::hash, one_key},
    {"HSCAN", -3, picks | unordered | unspecified, Family::hash, one_key},

    {"SADD", -3, writes | idle_if_zero | needs_memory | basic, Family::set, one_key},
    {"SREM", -3, writes | idle_if_zero | basic, Family::set, one_key},
    {"SCARD", 2, basic, Family::set, one_key},
    {"SISMEMBER", 3, basic, Family::set, one_key},
    {"SMISMEMBER", -3, basic, Family::set, one_key},
    {"SMEMBERS", 2, unordered | basic, Family::set, one_key},
    {"SMOVE", 4, writes | idle_if_zero, Family::set, two_keys},
    {"SPOP", -2, writes | picks | idle_if_null, Family::set, one_key},
    {"SRANDMEMBER", -2, picks, Family::set, one_key},
    {"SINTER", -2, unordered, Family::set, all_keys},
    {"SUNION", -2, unordered, Family::set, all_keys},
    {"SDIFF", -2, unordered, Family::set, all_keys},
    {"SINTERCARD", -3, none, Family::set, counted_at_1, since_7_0},
    {"SINTERSTORE", -3, writes | needs_memory, Family::set, destination_sources},
    {"SUNIONSTORE", -3, writes | needs_memory, Family::set, destination_sources},
    {"SDIFFSTORE", -3, writes | needs_memory, Family::set, destination_sources},
    {"SSCAN", -3, picks | unordered | unspecified, Family::set, one_key},

    {"ZADD", -4, writes | idle_if_null | needs_memory, Family::sorted_set, one_key},
    {"ZINCRBY", 4, writes | needs_memory, Family::sorted_set, one_key},
    {"ZREM", -3, writes | idle_if_zero | basic, Family::sorted_set, one_key},
    {"ZCARD", 2, basic, Family::sorted_set, one_key},
    {"ZSCORE", 3, basic, Family::sorted_set, one_key},
    {"ZMSCORE", -3, basic, Family::sorted_set, one_key},
    // Before Redis 7.2 these two take exactly 3 arguments.
    {"ZRANK", -3, none, Family::sorted_set, one_key},
    {"ZREVRANK", -3, none, Family::sorted_set, one_key},
    {"ZCOUNT", 4, none, Family::sorted_set, one_key},
    {"ZLEXCOUNT", 4, none, Family::sorted_set, one_key},
    {"ZRANGE", -4, none, Family::sorted_set, one_key},
    {"ZREVRANGE", -4, none, Family::sorted_set, one_key},
    {"ZRANGEBYSCORE", -4, none, Family::sorted_set, one_key},
    {"ZREVRANGEBYSCORE", -4, none, Family::sorted_set, one_key},
    {"ZRANGEBYLEX", -4, none, Family::sorted_set, one_key},
    {"ZREVRANGEBYLEX", -4, none, Family::sorted_set, one_key},
    {"ZRANGESTORE", -5, writes | needs_memory, Family::sorted_set, destination_source},
    {"ZREMRANGEBYRANK", 4, writes | idle_if_zero, Family::sorted_set, one_key},
    {"ZREMRANGEBYSCORE", 4, writes | idle_if_zero, Family::sorted_set, one_key},
    {"ZREMRANGEBYLEX", 4, writes | idle_if_zero, Family::sorted_set, one_key},
    {"ZPOPMIN", -2, writes | idle_if_null, Family::sorted_set, one_key},
    {"ZPOPMAX", -2, writes | idle_if_null, Family::sorted_set, one_key},
    {"ZMPOP", -4, writes | idle_if_null | names_source, Family::sorted_set, counted_at_1, since_7_0},
    {"BZPOPMIN", -3, writes | no_script | idle_if_null | names_source, Family::sorted_set, keys_then_timeout,
     always, timeout_last},
    {"BZPOPMAX", -3, writes | no_script | idle_if_null | names_source, Family::sorted_set, keys_then_timeout,
     always, timeout_last},
    {"BZMPOP", -5, writes | idle_if_null | names_source, Family::sorted_set, counted_at_2, since_7_0,
     timeout_first},
    {"ZRANDMEMBER", -2, picks, Family::sorted_set, one_key},
    {"ZUNION", -3, none, Family::sorted_set, counted_at_1},
    {"ZINTER", -3, none, Family::sorted_set, counted_at_1},
    {"ZDIFF", -3, none, Family::sorted_set, counted_at_1},
    {"ZINTERCARD", -3, none, Family::sorted_set, counted_at_1, since_7_0},
    {"ZUNIONSTORE", -4, writes | needs_memory, Family::sorted_set, destination_counted_sources},
    {"ZINTERSTORE", -4, writes | needs_memory, Family::sorted_set, destination_counted_sources},
    {"ZDIFFSTORE", -4, writes | needs_memory, Family::sorted_set, destination_counted_sources},
    {"ZSCAN", -3, picks | unordered | unspecified, Family::sorted_set, one_key},
});

constexpr auto rows = [] {
  auto completed = written_rows;
  for (CommandSpec& row : completed) {
    const ArgumentLayout& layout = row.arguments;
    if (layout.timeout_at != 0) row.flags |= blocking;
    if (layout.expiry_at != 0 || layout.expiry_option_from != 0) row.flags |= sets_deadline;
    if (layout.databases_from != 0 || layout.database_option_from != 0 || layout.patterns_from != 0)
      row.flags |= reaches_further;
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

KeyUses key_uses(const CommandSpec& spec, Args args) {
  const auto& layout = spec.keys;
  const auto size = static_cast<std::int64_t>(args.size());
  KeyUses uses;
  if (spec.arguments.patterns_from != 0 && spec.has(writes) && size > 1) {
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
    if (count < size - layout.count_at) add(layout.count_at + 1, layout.count_at + count, 1);
  }
  if (!uses.empty() && layout.written != Written::all) {
    (layout.written == Written::first ? uses.front() : uses.back()).may_write = may_write;
  }
  return uses;
}

}  // namespace redlin
