// A history as its clients saw it: which commands form a transaction, what guards it, and how it ended.
//
// It goes by the recorded replies rather than by the model, so it also describes a history that is wrong.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "checker/redis/footprint.h"
#include "checker/redis/history_check.h"
#include "histories/format/history.h"
#include "protocol/command_arguments.h"
#include "protocol/command_table.h"
#include "protocol/transaction_parser.h"

namespace redlin::explaining {

struct QualifiedKey {
  int database = 0;
  std::string name;
  auto operator<=>(const QualifiedKey&) const = default;
};
using QualifiedKeys = std::vector<QualifiedKey>;

// Whether it is the error that lists the few commands which RESP2 lets a subscriber send.
bool is_refused_to_subscriber(const Reply& reply);

// One command, alone or in a transaction.
struct CommandCall {
  Command command;
  const CommandSpec* spec = nullptr;  // Null for a command that no server would run.
  int database = 0;
  const Reply* reply = nullptr;  // Its part of the recorded reply. Null when any will do.
  OperationIndex origin = 0;
  Protocol protocol = Protocol::resp2;  // That its client speaks when it starts.

  [[nodiscard]] bool has(CommandSpec::Flag flag) const { return spec != nullptr && spec->has(flag); }
  [[nodiscard]] bool is(std::string_view name) const { return spec != nullptr && spec->name == name; }
  [[nodiscard]] bool failed() const { return reply != nullptr && reply->is<Error>(); }
  [[nodiscard]] bool is_script() const { return has(CommandSpec::runs_script); }
  [[nodiscard]] bool may_write() const;
  // Whether it depends on, or changes, more than the keys that it names, as FLUSHDB and SORT BY do.
  [[nodiscard]] bool reaches_far() const;
  [[nodiscard]] bool reads_database() const { return has(CommandSpec::whole_database) && !may_write(); }
  [[nodiscard]] bool flushes(int other) const {
    return is("FLUSHALL") || (is("FLUSHDB") && database == other);
  }
  [[nodiscard]] KeyUses keys() const;
  [[nodiscard]] bool names(const QualifiedKey& key, bool to_write = false) const;
};

// What Redis runs in one atomic step: a command, or a whole transaction. Called a "request" in this folder.
struct AtomicRequest {
  enum class Fate : std::uint8_t {
    ran,         // Or, if it is lost, may have.
    aborted,     // By its watch.
    discarded,   // Or refused.
    unfinished,  // Its client sent no EXEC.
  };
  OperationIndex index = 0;  // Its last operation, such as the EXEC.
  std::uint32_t client = 0;
  std::int64_t call_ns = 0;
  std::int64_t return_ns = 0;
  bool lost = false;
  Fate fate = Fate::ran;
  boost::container::small_vector<CommandCall, 1> calls;
  std::optional<OperationIndex> multi;                        // Present for a transaction.
  boost::container::small_vector<OperationIndex, 1> watches;  // The WATCH operations that guard it.

  [[nodiscard]] bool ran() const { return fate == Fate::ran; }
  [[nodiscard]] QualifiedKeys keys() const;
  [[nodiscard]] bool may_write() const { return std::ranges::any_of(calls, &CommandCall::may_write); }
  [[nodiscard]] bool reaches_far() const { return std::ranges::any_of(calls, &CommandCall::reaches_far); }
  [[nodiscard]] bool runs_script() const { return std::ranges::any_of(calls, &CommandCall::is_script); }
  // It is a blocking command outside a transaction.
  [[nodiscard]] bool may_wait() const {
    return !multi && calls.front().has(CommandSpec::blocking) &&
           waits(*calls.front().spec, calls.front().command.args());
  }
  // The same request with just one of its calls.
  [[nodiscard]] AtomicRequest only(std::size_t call) const;
  // By real time, or by their client's own order.
  [[nodiscard]] bool precedes(const AtomicRequest& other) const;
  [[nodiscard]] bool overlaps(const AtomicRequest& other) const {
    return !precedes(other) && !other.precedes(*this);
  }
};

// A history with more operations than this is only looked at in parts.
inline constexpr std::size_t short_history_max = 2000;

// Knows each operation's role in its client's transactions. Borrows the history. Not thread-safe.
class ParsedHistory {
 public:
  explicit ParsedHistory(const History& history);

  [[nodiscard]] const History& history() const { return *history_; }
  [[nodiscard]] OperationIndex size() const { return static_cast<OperationIndex>(entries_.size()); }
  [[nodiscard]] bool is_short() const { return size() <= short_history_max; }
  [[nodiscard]] const Operation& operator[](OperationIndex index) const {
    return history_->operations[index];
  }
  [[nodiscard]] TransactionRole role(OperationIndex index) const { return entries_[index].role; }
  // It is the last command that a client queued before it fell silent.
  [[nodiscard]] bool is_abandoned(OperationIndex index) const { return entries_[index].abandoned; }
  [[nodiscard]] int database(OperationIndex index) const { return entries_[index].database; }
  [[nodiscard]] Protocol protocol(OperationIndex index) const { return entries_[index].protocol; }
  // The operation that the same client sent before it.
  [[nodiscard]] std::optional<OperationIndex> previous(OperationIndex index) const;
  // The EXEC, DISCARD or RESET of the transaction that it is in, or else the last command of its client.
  [[nodiscard]] OperationIndex end_of_transaction(OperationIndex index) const;

  // True for the last operation of a command or transaction that may use keys.
  [[nodiscard]] bool ends_request(OperationIndex index) const;
  // The transaction that it ends, or else the operation by itself.
  [[nodiscard]] AtomicRequest request(OperationIndex index) const;
  // The WATCH operations that are in force when it is sent, in order.
  [[nodiscard]] boost::container::small_vector<OperationIndex, 1> watches_at(OperationIndex index) const;
  [[nodiscard]] QualifiedKeys watched_keys(const AtomicRequest& request) const;

 private:
  struct ParsedOperation {
    OperationIndex previous = 0;  // Its own index for a client's first.
    TransactionRole role = TransactionRole::command;
    std::uint8_t database = 0;
    Protocol protocol = Protocol::resp2;
    bool watching = false;  // When it is sent.
    bool abandoned = false;
  };

  [[nodiscard]] CommandCall call(OperationIndex index, int database, const Reply* reply) const;
  void add_queue(AtomicRequest& request) const;

  const History* history_;
  std::vector<ParsedOperation> entries_;
  mutable std::optional<ScriptIndex> scripts_;  // Made for the first EVALSHA.
};

// Sorts keys or operations, and leaves each once.
template <class Item>
void make_set(std::vector<Item>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace redlin::explaining
