#include "model/stream/group_progress.h"

#include <array>

namespace redlin::model {
namespace {

using KnownCount = std::optional<std::int64_t>;

struct CountingRules {
  Releases releases = 0;
  bool sees_skipped_entries = false;  // It notices that a group has missed deleted or trimmed entries.
  bool lag_follows_trimming = false;
};

// Redis 7.2 and 7.4 went from the first to the second in a patch.
constexpr auto counting_rules = std::to_array<CountingRules>({
    {release::redis_6_2 | release::redis_7_0 | release::redis_7_2 | release::redis_7_4, false, false},
    {release::redis_7_2 | release::redis_7_4 | release::redis_8_8, true, true},
    {release::valkey_9_1, true, false},
});

// The counts of one release, if the first entry that is left has this index.
class ProgressCounter {
 public:
  ProgressCounter(const CountingRules& rules, OpenStream& stream, std::size_t first)
      : rules_(rules),
        stream_(stream),
        state_(stream.state),
        length_(static_cast<std::int64_t>(stream.end() - first)),
        first_id_(length_ > 0 ? state_.entries[first].id : IdRef()) {}

  KnownCount read_after(const ConsumerGroup& group, IdRef id) {
    const KnownCount read = group.entries_read.value;
    const bool has_skipped = rules_.sees_skipped_entries ? stream_.is_less(group.last_delivered, first_id_) ||
                                                               has_deletions_from(group.last_delivered)
                                                         : has_deletions_from(id);
    if (read && !has_skipped) return checked_add(*read, 1);
    return state_.entries_added != 0 ? added_up_to(id) : read;
  }

  KnownCount lag(const ConsumerGroup& group) {
    if (state_.entries_added == 0 || (rules_.lag_follows_trimming && length_ == 0)) return 0;
    if (rules_.lag_follows_trimming && stream_.is_less(group.last_delivered, first_id_) && has_no_gaps())
      return length_;
    KnownCount read = group.entries_read.value;
    if (!read || has_deletions_from(group.last_delivered)) read = added_up_to(group.last_delivered);
    return read ? checked_add(state_.entries_added, -*read) : std::nullopt;
  }

 private:
  bool has_no_gaps() { return stream_.is_less(state_.greatest_deleted, first_id_); }

  bool has_deletions_from(IdRef id) {
    if (length_ == 0 || state_.greatest_deleted == IdRef() || (!rules_.sees_skipped_entries && has_no_gaps()))
      return false;
    return !stream_.is_less(state_.greatest_deleted, id);
  }

  // How many entries were ever added up to this ID.
  KnownCount added_up_to(IdRef id) {
    const std::int64_t added = state_.entries_added;
    if (added == 0) return 0;
    if (stream_.is_less(state_.last_id, id)) return std::nullopt;
    if (length_ == 0) return added;
    if (rules_.sees_skipped_entries && id != IdRef() && stream_.is_less(id, state_.greatest_deleted))
      return std::nullopt;
    if (!stream_.is_less(id, state_.last_id)) return added;
    if (!has_no_gaps() || stream_.is_less(first_id_, id)) return std::nullopt;
    const std::int64_t read = added - length_ + (stream_.is_less(id, first_id_) ? 0 : 1);
    return read != -1 ? KnownCount(read) : std::nullopt;
  }

  const CountingRules& rules_;
  OpenStream& stream_;
  const StreamState& state_;
  std::int64_t length_;
  IdRef first_id_;
};

// The count is open unless all the releases of the dialect agree on it, however much was trimmed.
EntryCount agreed_count(const Dialect& dialect, OpenStream& stream, const ConsumerGroup& group,
                        const auto& count) {
  constexpr EntryCount open{.is_open = true};
  if (group.entries_read.is_open) return open;
  std::optional<EntryCount> agreed;
  for (const CountingRules& rules : counting_rules) {
    if (dialect.holds_on(rules.releases) == Tristate::no) continue;
    for (const std::size_t first : {stream.surely_trimmed(), stream.maybe_trimmed()}) {
      ProgressCounter counter(rules, stream, first);
      const EntryCount own{count(counter)};
      if (agreed && *agreed != own) return open;
      agreed = own;
      if (first == stream.maybe_trimmed()) break;
    }
  }
  return agreed.value_or(open);
}

}  // namespace

EntryCount entries_read_after(const Dialect& dialect, OpenStream& stream, const ConsumerGroup& group,
                              IdRef id) {
  return agreed_count(dialect, stream, group,
                      [&](ProgressCounter& counter) { return counter.read_after(group, id); });
}

EntryCount lag_of(const Dialect& dialect, OpenStream& stream, const ConsumerGroup& group) {
  return agreed_count(dialect, stream, group, [&](ProgressCounter& counter) { return counter.lag(group); });
}

}  // namespace redlin::model
