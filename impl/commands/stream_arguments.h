// The arguments and the replies that the stream commands share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include <boost/container/small_vector.hpp>

#include "impl/commands/call.h"
#include "impl/store/log_stream.h"

namespace redlin::impl {

namespace errors {
inline constexpr std::string_view bad_entry_id = "ERR Invalid stream ID specified as stream command argument";
}

inline constexpr std::size_t any_count = std::numeric_limits<std::size_t>::max();

using EntryIds = boost::container::small_vector<EntryId, 8>;

// "5-1", or "5" with the sequence number given here.
std::optional<EntryId> parse_entry_id(std::string_view text, std::uint64_t sequence = 0);
// Also "-" and "+".
std::optional<EntryId> parse_id_or_extreme(std::string_view text, std::uint64_t sequence = 0);

std::optional<EntryId> id_argument(const HandlerCall& call, std::size_t index);
std::optional<EntryIds> id_arguments(const HandlerCall& call, Args texts);

// The ends of a range may also be "-" or "+", or be left out of it by "(".
std::optional<EntryId> range_start(const HandlerCall& call, std::size_t index);
std::optional<EntryIdRange> id_range(const HandlerCall& call, std::size_t start_index, std::size_t end_index);

// The list that follows the word IDS and its count. Moves `index` from that word to the list's last item.
std::optional<Args> counted_ids(const HandlerCall& call, std::size_t& index);

std::optional<GroupPolicy> parse_group_policy(std::string_view word);

// The stream that an argument names, which must exist. Null after an error.
LogStream* existing_stream(const HandlerCall& call, std::size_t index);

struct FoundGroup {
  LogStream& stream;
  ReaderGroup& group;
};
// The group of the stream that an argument names. Both must exist.
std::optional<FoundGroup> open_group(const HandlerCall& call, std::size_t key_index, std::string_view name);

std::string id_text(EntryId id);
void reply_id(Output& out, EntryId id);
void reply_ids(Output& out, const EntryIds& ids);
// The caller adds `extra_items` after the ID and the fields.
void reply_entry(Output& out, const LoggedEntry& entry, std::size_t extra_items = 0);
void reply_entries(Output& out, const LoggedEntries& entries);

// The pending entries in a range that are `wanted`: one consumer's, or with a null one the whole group's.
template <class Wanted>
auto select_pending(const ReaderGroup& group, const GroupMember* reader, EntryIdRange range,
                    std::size_t count_max, const Wanted& wanted) {
  boost::container::small_vector<const Unacknowledged*, 16> found;
  const auto take = [&](const Unacknowledged& entry) {
    if (found.size() == count_max || entry.id > range.last) return false;
    if (wanted(entry)) found.push_back(&entry);
    return true;
  };
  if (reader != nullptr) {
    for (auto at = reader->pending.lower_bound(range.first); at != reader->pending.end() && take(*at);) ++at;
  } else {
    for (auto at = group.pending().lower_bound(range.first); at != group.pending().end() && take(at->second);)
      ++at;
  }
  return found;
}

inline bool any_pending(const Unacknowledged& /*entry*/) { return true; }

}  // namespace redlin::impl
