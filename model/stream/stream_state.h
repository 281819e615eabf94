// All that the model knows of one stream. Versions share their parts, so a copy takes O(1).
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/stream/unseen_ids.h"

namespace redlin::model {

// An entry's fields and values, in turn.
class EntryFields {
 public:
  explicit EntryFields(std::span<const std::string_view> words);
  [[nodiscard]] const std::vector<std::string>& words() const { return shared_->words; }
  bool operator==(const EntryFields& other) const {
    return shared_ == other.shared_ || words() == other.words();
  }

 private:
  struct SharedWords {
    std::vector<std::string> words;
    LongItemTally tally;
  };
  std::shared_ptr<const SharedWords> shared_;
};

struct StreamEntry {
  IdRef id;
  EntryFields fields;
  [[nodiscard]] std::uint64_t hash() const;
  bool operator==(const StreamEntry&) const = default;
};

struct DeliveryTime {
  TimeWindow window;
  std::optional<std::int64_t> unix_ms;  // If it is known exactly.
  bool is_backdated = false;            // XCLAIM was told the time.
  bool operator==(const DeliveryTime&) const = default;
};

// An entry that a group has delivered, and nobody has acknowledged. The stream may no longer hold it.
struct PendingEntry {
  IdRef id;
  std::optional<std::string> owner;  // None after XNACK.
  DeliveryTime delivered;
  std::int64_t deliveries = 1;
  std::uint64_t turn = 0;  // Orders the deliveries of one millisecond, for XREADGROUP CLAIM.
  [[nodiscard]] std::uint64_t hash() const;
  bool operator==(const PendingEntry&) const = default;
};

struct StreamConsumer {
  std::string name;
  std::size_t pending = 0;
  TimeWindow seen;                   // When it last tried to read or claim.
  std::optional<TimeWindow> active;  // When it last got an entry.
  [[nodiscard]] std::uint64_t hash() const;
  bool operator==(const StreamConsumer&) const = default;
};

// A count that a server may have lost track of.
struct EntryCount {
  std::optional<std::int64_t> value;
  bool is_open = false;  // The history does not tell what the server holds.
  bool operator==(const EntryCount&) const = default;
};

struct ConsumerGroup {
  std::string name;
  IdRef last_delivered;
  EntryCount entries_read;
  std::uint64_t turns = 0;
  Sequence<PendingEntry, ItemHash> pending;  // By ID.
  Dictionary<StreamConsumer> consumers;

  // Both keep each consumer's count. The owner must be one of the consumers.
  void put_pending(std::size_t index, PendingEntry entry, bool replaces);
  void erase_pending(std::size_t index);
  [[nodiscard]] std::uint64_t hash() const;
  bool operator==(const ConsumerGroup&) const = default;
};

// What XADD IDMP remembers of one message.
struct ProducedMessage {
  std::string name;
  IdRef id;
  [[nodiscard]] std::uint64_t hash() const { return mix(ItemHash{}(name), id.hash()); }
  bool operator==(const ProducedMessage&) const = default;
};

struct StreamProducer {
  std::string name;
  Sequence<ProducedMessage, ItemHash> messages;  // Oldest first.
  [[nodiscard]] std::uint64_t hash() const { return mix(ItemHash{}(name), messages.hash()); }
  bool operator==(const StreamProducer&) const = default;
};

inline std::string_view name_of(const StreamConsumer& consumer) { return consumer.name; }
inline std::string_view name_of(const ConsumerGroup& group) { return group.name; }
inline std::string_view name_of(const StreamProducer& producer) { return producer.name; }

struct Idempotence {
  std::int64_t duration_s = 100;
  std::int64_t messages_max = 100;  // Of each producer.
  std::int64_t added = 0;
  std::int64_t duplicates = 0;
  Dictionary<StreamProducer> producers;
  bool operator==(const Idempotence&) const = default;
};

struct StreamState {
  Sequence<StreamEntry, ItemHash> entries;  // By ID.
  // Approximate trimming has removed some number of the first entries, from none to this many, and no reply
  // has shown how many.
  std::size_t maybe_trimmed = 0;
  IdRef last_id;
  IdRef greatest_deleted;  // Trimming does not count.
  std::int64_t entries_added = 0;
  Dictionary<ConsumerGroup> groups;
  UnseenIds unseen;
  Idempotence idempotence;
  // XGROUP SETID has run since the last XADD. That wakes no reader, even if there are entries for it now.
  bool wakes_nobody = false;

  // Whether it is certain that a waiting reader of the group would be woken.
  [[nodiscard]] bool surely_has_news_for(const ConsumerGroup& group) const;
  [[nodiscard]] bool is_surely_less(IdRef left, IdRef right) const;
  [[nodiscard]] bool may_be_less(IdRef left, IdRef right) const;
  bool operator==(const StreamState&) const = default;
};

}  // namespace redlin::model
