#include "harness/record/snapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "harness/client/interrupt.h"
#include "harness/record/stream_snapshot.h"
#include "harness/targets/server/introspection.h"
#include "histories/format/history_file.h"
#include "protocol/text.h"

namespace redlin {
namespace {

constexpr std::size_t keys_per_batch = 256;
// These keep a line far below the limit of a history file.
constexpr std::size_t words_per_command = 1000;
constexpr std::size_t bytes_per_command = std::size_t{1} << 20U;

struct SnapshotType {
  std::string_view name;
  std::string_view size;                 // The command that tells its size.
  std::array<std::string_view, 6> read;  // KEY stands for the key.
  std::string_view add;                  // The command that builds it.
  std::size_t words_per_element = 1;
};
constexpr std::array<SnapshotType, 6> snapshot_types{{
    {"string", "STRLEN", {"GET", "KEY"}, "SET"},
    {"list", "LLEN", {"LRANGE", "KEY", "0", "-1"}, "RPUSH"},
    {"set", "SCARD", {"SMEMBERS", "KEY"}, "SADD"},
    {"hash", "HLEN", {"HGETALL", "KEY"}, "HSET", 2},
    {"zset", "ZCARD", {"ZRANGE", "KEY", "0", "-1", "WITHSCORES"}, "ZADD", 2},
    {"stream", "XLEN", {"XINFO", "STREAM", "KEY", "FULL", "COUNT", "0"}, "XADD"},
}};

struct SnapshotKey {
  std::string name;
  const SnapshotType* type = nullptr;  // Null for a type that the model lacks.
  Reply value;
  Reply ttl_ms;
  Reply field_ttls_ms;

  [[nodiscard]] bool is(std::string_view type_name) const {
    return type != nullptr && type->name == type_name;
  }
};

// Those of INFO, and the first 16, as not every server lists them truly.
std::set<std::int64_t> databases_to_visit(ConnectionPool& server) {
  std::set<std::int64_t> databases{server.endpoint().database};
  for (int database = 0; database < 16; ++database) databases.insert(database);
  const std::string keyspace = ask_info(server, "keyspace").text;
  for (auto at = keyspace.find("\ndb"); at != std::string::npos; at = keyspace.find("\ndb", at + 1))
    databases.insert(parse_integer(keyspace.substr(at + 3, keyspace.find(':', at) - at - 3)).value_or(0));
  return databases;
}

class SnapshotTaker {
 public:
  SnapshotTaker(ConnectionPool& server, HistoryStream& history) : server_(server), history_(history) {}

  void take_functions() {
    const Reply libraries = call_or_error(server_, {"FUNCTION", "LIST", "WITHCODE"});
    for (const Reply& library : items_of(libraries)) {
      if (const Reply* code = value_named(library, "library_code"))
        write({"FUNCTION", "LOAD", bulk_text(*code)});
    }
  }

  void take_database(std::int64_t database, std::span<const std::string> patterns) {
    if (!select(database)) return;
    const std::set<std::string> names = list_keys(patterns);
    if (names.empty()) return;
    if (database != 0) write({"SELECT", std::to_string(database)});
    for (auto name = names.begin(); name != names.end();) {
      std::vector<SnapshotKey> batch;
      while (name != names.end() && batch.size() < keys_per_batch) batch.push_back({*name++});
      read_types(batch);
      require_room_for(batch);
      read_values(batch);
      read_deadlines(batch);
      for (const SnapshotKey& key : batch) write_key(key);
    }
  }

 private:
  // False if the server has no such database. Some proxies say so by hanging up.
  bool select(std::int64_t database) {
    const bool is_own = database == server_.endpoint().database;
    try {
      if (!connection_ || (is_own && has_selected_)) connection_ = server_.take(scheduler_);
      has_selected_ = !is_own;
      return is_own || !connection_->call({"SELECT", std::to_string(database)}).is<Error>();
    } catch (const TransportFailure& failure) {
      if (is_own || failure.cause != TransportFailure::Cause::closed) throw;
      connection_.reset();
      return false;
    }
  }

  std::vector<Reply> call_all(std::span<const Command> commands) {
    if (interrupted()) throw TargetError("interrupted while reading the server's keys");
    return connection_->call_all(commands);
  }

  std::set<std::string> list_keys(std::span<const std::string> patterns) {
    static const std::string every_key = "*";
    std::set<std::string> names;
    for (const std::string& pattern : patterns.empty() ? std::span(&every_key, 1) : patterns) {
      for (std::string cursor; cursor != "0";) {
        const Command scan{"SCAN", cursor.empty() ? "0" : cursor, "MATCH", pattern, "COUNT", "1000"};
        Reply page = std::move(call_all({&scan, 1}).front());
        if (page.is<Error>()) page = Array{Bulk{"0"}, connection_->call({"KEYS", pattern})};
        if (items_of(page).size() != 2 || !items_of(page)[1].is<Array>())
          throw TargetError("cannot list the server's keys, as it refuses both SCAN and KEYS");
        cursor = bulk_text(items_of(page)[0]);
        for (const Reply& name : items_of(items_of(page)[1]))
          keys_ += names.insert(bulk_text(name)).second ? 1 : 0;
        require_at_most(keys_, snapshot_keys_max, "keys");
      }
    }
    return names;
  }

  static void require_at_most(std::int64_t amount, std::int64_t most, std::string_view unit) {
    if (amount <= most) return;
    throw TargetError(
        fmt::format("the server holds more than {} {}, the most that record reads first. Name the keys that "
                    "the program uses, "
                    "as in --keys 'jobs:*'",
                    most, unit));
  }

  // Sends what `ask` gives for each key in one pipeline, and hands each reply to `take`.
  void for_each_reply(std::vector<SnapshotKey>& keys, const auto& ask, const auto& take) {
    std::vector<Command> commands;
    std::vector<SnapshotKey*> asked;
    for (SnapshotKey& key : keys) {
      if (std::optional<Command> command = ask(key)) {
        commands.push_back(std::move(*command));
        asked.push_back(&key);
      }
    }
    std::vector<Reply> replies = call_all(commands);
    for (std::size_t i = 0; i < asked.size(); ++i) take(*asked[i], std::move(replies[i]));
  }

  void read_types(std::vector<SnapshotKey>& keys) {
    for_each_reply(
        keys, [](const SnapshotKey& key) { return Command{"TYPE", key.name}; },
        [](SnapshotKey& key, const Reply& reply) {
          for (const SnapshotType& type : snapshot_types) {
            if (reply == Reply(Status{std::string(type.name)})) key.type = &type;
          }
        });
  }

  // Before the values are asked for, since the server builds each reply whole in its memory.
  void require_room_for(std::vector<SnapshotKey>& keys) {
    for_each_reply(
        keys,
        [](const SnapshotKey& key) {
          return key.type != nullptr ? std::optional(Command{key.type->size, key.name}) : std::nullopt;
        },
        [&](const SnapshotKey& key, const Reply& size) {
          (key.is("string") ? expected_bytes_ : elements_) += integer_of(size).value_or(0);
        });
    require_at_most(elements_, snapshot_elements_max, "elements");
    for_each_reply(
        keys,
        [](const SnapshotKey& key) {
          return key.type != nullptr && !key.is("string")
                     ? std::optional(Command{"MEMORY", "USAGE", key.name})
                     : std::nullopt;
        },
        [&](const SnapshotKey& /*key*/, const Reply& bytes) {
          expected_bytes_ += integer_of(bytes).value_or(0);
        });
    require_at_most(expected_bytes_ >> 20U, snapshot_bytes_max >> 20U, "MB");
  }

  void read_values(std::vector<SnapshotKey>& keys) {
    const auto ask = [](const SnapshotKey& key) -> std::optional<Command> {
      if (key.type == nullptr) return std::nullopt;
      std::vector<std::string_view> args;
      for (const std::string_view word : key.type->read) {
        if (!word.empty()) args.push_back(word == "KEY" ? key.name : word);
      }
      return Command(Args(args));
    };
    for_each_reply(keys, ask, [](SnapshotKey& key, Reply value) { key.value = std::move(value); });
  }

  // After the values, so that what has expired meanwhile is known to have. A time to live holds at some
  // instant of its round trip, so the commands that set it get that interval.
  void read_deadlines(std::vector<SnapshotKey>& keys) {
    const auto ask_fields = [&](const SnapshotKey& key) -> std::optional<Command> {
      const auto items = items_of(key.value);
      if (!key.is("hash") || items.empty() || !has_field_deadlines_) return std::nullopt;
      std::vector<std::string> args{"HPTTL", key.name, "FIELDS", std::to_string(items.size() / 2)};
      for (std::size_t i = 0; i + 1 < items.size(); i += 2) args.push_back(bulk_text(items[i]));
      return Command(args);
    };
    call_ns_ = history_.now_ns();
    if (std::ranges::any_of(keys, [](const SnapshotKey& key) { return key.is("stream"); }))
      server_clock_ms_ = unix_ms_of(connection_->call({"TIME"}));
    for_each_reply(keys, ask_fields, [&](SnapshotKey& key, Reply ttls) {
      has_field_deadlines_ &= !error_mentions(ttls, "unknown command");
      key.field_ttls_ms = std::move(ttls);
    });
    for_each_reply(
        keys, [](const SnapshotKey& key) { return Command{"PTTL", key.name}; },
        [](SnapshotKey& key, Reply ttl) { key.ttl_ms = std::move(ttl); });
    return_ns_ = history_.now_ns();
  }

  static std::int64_t unix_ms_of(const Reply& time) {
    if (items_of(time).size() != 2) return unix_ns_at(monotonic_ns()) / millisecond_ns;
    const auto part = [&](std::size_t i) { return parse_integer(bulk_text(items_of(time)[i])).value_or(0); };
    return (std::clamp<std::int64_t>(part(0), 0, INT64_MAX / second_ns) * 1000) + (part(1) / 1000);
  }

  void write_key(const SnapshotKey& key) {
    constexpr std::int64_t gone = -2;
    const std::optional<std::int64_t> ttl_ms = integer_of(key.ttl_ms);
    if (ttl_ms == gone) return;
    const bool hides_field_deadlines = key.field_ttls_ms.is<Error>() && has_field_deadlines_;
    // The model does not cover RESTORE, so nothing is known of the key after it.
    if (!ttl_ms || hides_field_deadlines || !write_value(key)) return write({"RESTORE", key.name, "0", ""});
    const auto field_ttls = items_of(key.field_ttls_ms);
    for (std::size_t i = 0; i < std::min(field_ttls.size(), items_of(key.value).size() / 2); ++i) {
      const std::int64_t field_ttl_ms = integer_of(field_ttls[i]).value_or(-1);
      if (field_ttl_ms == -1) continue;
      write({"HPEXPIRE", key.name, std::to_string(std::max<std::int64_t>(field_ttl_ms, 0)), "FIELDS", "1",
             bulk_text(items_of(key.value)[2 * i])});
    }
    if (*ttl_ms >= 0) write({"PEXPIRE", key.name, std::to_string(*ttl_ms)});
  }

  // False, with nothing written, if the model's commands cannot build it.
  bool write_value(const SnapshotKey& key) {
    if (key.is("stream")) {
      const auto steps = steps_to_build_stream(key.name, key.value);
      for (const StreamStep& step : steps)
        write(step.command,
              step.since_unix_ms ? std::max<std::int64_t>(server_clock_ms_ - *step.since_unix_ms, 0) + 1 : 0);
      return !steps.empty();
    }
    if (const auto* string = key.value.as<Bulk>()) {
      const std::string_view bytes = string->bytes;
      for (std::size_t at = 0; at == 0 || at < bytes.size(); at += bytes_per_command)
        write({at == 0 ? key.type->add : "APPEND", key.name, bytes.substr(at, bytes_per_command)});
      return true;
    }
    if (!key.value.is<Array>()) return false;
    const auto items = items_of(key.value);
    for (std::size_t next = 0; next < items.size();) {
      std::vector<std::string> args{std::string(key.type->add), key.name};
      for (std::size_t bytes = 0; next < items.size();) {
        bytes += args.emplace_back(bulk_text(items[next++])).size();
        if (next % key.type->words_per_element != 0) continue;
        if (key.is("zset")) std::swap(args.back(), args[args.size() - 2]);
        if (args.size() > words_per_command || bytes > bytes_per_command) break;
      }
      write(Command(args));
    }
    return true;
  }

  // The command takes effect when the batch was read, or up to `earlier_ms` before.
  void write(const Command& command, std::int64_t earlier_ms = 0) {
    for (const std::string_view word : command.args()) written_bytes_ += std::ssize(word);
    require_at_most(written_bytes_ >> 20U, snapshot_bytes_max >> 20U, "MB");
    history_.add(start_client, Operation{.call_ns = call_ns_ - (earlier_ms * millisecond_ns),
                                         .return_ns = return_ns_,
                                         .command = command,
                                         .is_start = true});
  }

  ConnectionPool& server_;
  HistoryStream& history_;
  Scheduler scheduler_;
  std::unique_ptr<ClientConnection> connection_;
  bool has_selected_ = false;
  bool has_field_deadlines_ = true;
  std::int64_t keys_ = 0;
  std::int64_t elements_ = 0;
  std::int64_t expected_bytes_ = 0;
  std::int64_t written_bytes_ = 0;
  // Of the latest batch.
  std::int64_t call_ns_ = 0;
  std::int64_t return_ns_ = 0;
  std::int64_t server_clock_ms_ = 0;
};

}  // namespace

void take_snapshot(ConnectionPool& server, std::span<const std::string> patterns, HistoryStream& history) {
  SnapshotTaker taker(server, history);
  taker.take_functions();
  for (const std::int64_t database : databases_to_visit(server)) taker.take_database(database, patterns);
  // A time to live of 0 removes a key at once, while the server keeps it for the rest of that millisecond.
  Scheduler().sleep(2 * millisecond_ns);
}

}  // namespace redlin
