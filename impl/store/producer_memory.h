// What a stream remembers of each producer's latest messages, so that XADD with IDMP adds none of them twice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "impl/store/entry_id.h"

namespace redlin::impl {

class ProducerMemory {
 public:
  struct Retention {
    std::int64_t seconds = 100;   // Counted from the time in the entry's ID.
    std::int64_t messages = 100;  // For each producer.
    bool operator==(const Retention&) const = default;
  };

  [[nodiscard]] const Retention& retention() const { return retention_; }
  void retain(const Retention& retention);  // A change forgets every message.

  // Call this first. It acts once in each second, as Redis's timer does.
  void forget_old(std::int64_t now_ms);

  [[nodiscard]] std::optional<EntryId> recall(std::string_view producer, std::string_view message) const;
  void remember(std::string_view producer, std::string_view message, EntryId id);  // It must be new.

  [[nodiscard]] std::size_t producer_count() const { return producers_.size(); }
  [[nodiscard]] std::size_t message_count() const;

  std::int64_t added = 0;  // These two count for all time.
  std::int64_t duplicates = 0;

 private:
  struct ProducedMessages {
    std::map<std::string, EntryId, std::less<>> ids;
    std::list<std::string> oldest_first;

    void forget_oldest();
  };

  Retention retention_;
  std::int64_t swept_second_ = 0;
  std::map<std::string, ProducedMessages, std::less<>> producers_;
};

}  // namespace redlin::impl
