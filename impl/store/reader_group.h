// A consumer group of a stream: how far it has read, its consumers, and its pending entries.
//
// A pending entry is found by its ID, among those of its consumer, and in order of delivery.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include "impl/store/entry_id.h"

namespace redlin::impl {

struct GroupMember;

// Only its ReaderGroup changes `owner` and `delivered_ms`, since they order the indexes.
struct Unacknowledged {
  using Unchecked = boost::intrusive::link_mode<boost::intrusive::normal_link>;
  using OwnerHook = boost::intrusive::set_member_hook<Unchecked, boost::intrusive::optimize_size<true>>;
  using TimeHook = boost::intrusive::list_member_hook<Unchecked>;
  static constexpr std::int64_t deliveries_max = std::numeric_limits<std::int64_t>::max();

  EntryId id;
  GroupMember* owner = nullptr;  // Null once it is released, and its time is then zero.
  std::int64_t delivered_ms = 0;
  std::int64_t deliveries = 0;
  OwnerHook owner_hook;
  TimeHook time_hook;

  void count_delivery() { deliveries += deliveries < deliveries_max ? 1 : 0; }
  [[nodiscard]] bool idle_for(std::int64_t idle_ms, std::int64_t now_ms) const {
    return owner == nullptr || idle_ms <= 0 || now_ms - delivered_ms >= idle_ms;
  }

  struct IdOrder {
    using type = EntryId;
    const EntryId& operator()(const Unacknowledged& entry) const { return entry.id; }
  };
  using ById = boost::intrusive::multiset<
      Unacknowledged, boost::intrusive::member_hook<Unacknowledged, OwnerHook, &Unacknowledged::owner_hook>,
      boost::intrusive::key_of_value<IdOrder>>;
  using ByTime = boost::intrusive::list<
      Unacknowledged, boost::intrusive::member_hook<Unacknowledged, TimeHook, &Unacknowledged::time_hook>>;
};

struct GroupMember {
  std::string_view name;
  std::int64_t seen_ms = 0;     // When it last tried to read or claim.
  std::int64_t active_ms = -1;  // When it last succeeded.
  Unacknowledged::ById pending;
};

class ReaderGroup {
 public:
  using Readers = std::map<std::string, GroupMember, std::less<>>;

  ReaderGroup() = default;
  ~ReaderGroup() = default;
  ReaderGroup(const ReaderGroup& other);
  ReaderGroup& operator=(const ReaderGroup&) = delete;

  [[nodiscard]] const Readers& readers() const { return readers_; }
  GroupMember* find_reader(std::string_view name);
  // Both add a consumer that is new. The second also notes the time for one that is not.
  GroupMember& ensure_reader(std::string_view name, std::int64_t now_ms);
  GroupMember& see_reader(std::string_view name, std::int64_t now_ms);
  std::size_t erase_reader(std::string_view name);  // Returns how many entries it held.

  [[nodiscard]] const std::map<EntryId, Unacknowledged>& pending() const { return pending_; }
  // Released entries first, then the longest idle. Ties are in order of arrival.
  [[nodiscard]] const Unacknowledged::ByTime& by_time() const { return by_time_; }
  Unacknowledged* find(EntryId id);

  // Makes an entry pending if it is not, and moves it to an owner. Its count of deliveries stays.
  Unacknowledged& assign(EntryId id, GroupMember* owner, std::int64_t delivered_ms);
  bool acknowledge(EntryId id);

  EntryId last_delivered;
  std::optional<std::int64_t> entries_read;  // Empty where deletions have made it unknown.

 private:
  void link(Unacknowledged& entry);
  void unlink(Unacknowledged& entry);

  Readers readers_;
  std::map<EntryId, Unacknowledged> pending_;
  Unacknowledged::ByTime by_time_;
  Unacknowledged* last_released_ = nullptr;
};

}  // namespace redlin::impl
