#include "harness/record/stream_snapshot.h"

#include <algorithm>
#include <map>

#include "harness/targets/server/introspection.h"

namespace redlin {
namespace {

const Reply& part_named(const Reply& pairs, std::string_view name) {
  static const Reply absent;
  const Reply* found = value_named(pairs, name);
  return found != nullptr ? *found : absent;
}

std::string number_text(const Reply& reply) { return std::to_string(integer_of(reply).value_or(-1)); }

// Orders IDs such as "1700000000000-7" by their two numbers, of which the longer is the greater.
struct IdOrder {
  bool operator()(std::string_view left, std::string_view right) const {
    const auto rank = [](std::string_view id) {
      return std::tuple(id.find('-'), id.substr(0, id.find('-')), id.size(), id);
    };
    return rank(left) < rank(right);
  }
};

class StreamBuilder {
 public:
  StreamBuilder(const std::string& key, const Reply& described) : key_(key), stream_(described) {}

  std::vector<StreamStep> run() && {
    // A stream may also remember the producers of its entries, to refuse their duplicates.
    if (!part_named(stream_, "entries").is<Array>() || integer_of(part_named(stream_, "pids-tracked")) > 0)
      return {};
    add_entries();
    for (const Reply& group : items_of(part_named(stream_, "groups"))) {
      if (!add_group(group)) return {};
    }
    remove_stand_ins();
    std::vector<std::string> set_id{"XSETID", key_, bulk_text(part_named(stream_, "last-generated-id"))};
    if (const Reply* added = value_named(stream_, "entries-added")) {
      set_id.insert(set_id.end(), {"ENTRIESADDED", number_text(*added), "MAXDELETEDID",
                                   bulk_text(part_named(stream_, "max-deleted-entry-id"))});
    }
    steps_.push_back({Command(set_id)});
    // Only now, as Redis 8 lets no group have read more entries than were added.
    for (const Reply& group : items_of(part_named(stream_, "groups"))) {
      if (const auto read = integer_of(part_named(group, "entries-read"))) {
        steps_.push_back(
            {{"XGROUP", "SETID", key_, bulk_text(part_named(group, "name")),
              bulk_text(part_named(group, "last-delivered-id")), "ENTRIESREAD", std::to_string(*read)}});
      }
    }
    return std::move(steps_);
  }

 private:
  // Only an entry that exists can be made pending, so a deleted one gets a stand-in for a while. An empty
  // stream needs one too, to come into being.
  void add_entries() {
    for (const Reply& entry : items_of(part_named(stream_, "entries"))) {
      if (items_of(entry).size() == 2) entries_[bulk_text(items_of(entry)[0])] = &items_of(entry)[1];
    }
    for (const Reply& group : items_of(part_named(stream_, "groups"))) {
      for (const Reply& pending : items_of(part_named(group, "pending"))) {
        if (!items_of(pending).empty()) entries_.try_emplace(bulk_text(items_of(pending)[0]));
      }
    }
    if (entries_.empty()) entries_.try_emplace("0-1");
    for (const auto& [id, fields] : entries_) {
      std::vector<std::string> args{"XADD", key_, id};
      if (fields == nullptr) args.insert(args.end(), {"deleted", ""});
      for (const Reply& word : fields != nullptr ? items_of(*fields) : std::span<const Reply>())
        args.push_back(bulk_text(word));
      steps_.push_back({Command(args)});
    }
  }

  // False if some pending entry belongs to no consumer.
  bool add_group(const Reply& group) {
    const std::string name = bulk_text(part_named(group, "name"));
    steps_.push_back({{"XGROUP", "CREATE", key_, name, bulk_text(part_named(group, "last-delivered-id"))}});
    const auto consumers = items_of(part_named(group, "consumers"));
    for (const Reply& consumer : consumers) add_consumer(name, consumer);
    std::size_t owned = 0;
    for (const Reply& consumer : consumers) owned += add_pending(name, consumer);
    return owned == items_of(part_named(group, "pending")).size();
  }

  static std::int64_t active_ms(const Reply& consumer) {
    return integer_of(part_named(consumer, "active-time")).value_or(-1);
  }

  static std::int64_t since_ms(const Reply& consumer) {
    const std::int64_t seen_ms = integer_of(part_named(consumer, "seen-time")).value_or(0);
    return std::max<std::int64_t>(active_ms(consumer) >= 0 ? std::min(seen_ms, active_ms(consumer)) : seen_ms,
                                  0);
  }

  void add_consumer(const std::string& group, const Reply& consumer) {
    const std::string name = bulk_text(part_named(consumer, "name"));
    steps_.push_back({{"XGROUP", "CREATECONSUMER", key_, group, name}, since_ms(consumer)});
    if (active_ms(consumer) < 0 || !items_of(part_named(consumer, "pending")).empty()) return;
    // It has had an entry, which XINFO CONSUMERS shows.
    const std::string& id = entries_.begin()->first;
    steps_.push_back({{"XCLAIM", key_, group, name, "0", id, "FORCE", "JUSTID"}, since_ms(consumer)});
    steps_.push_back({{"XACK", key_, group, id}});
  }

  // Returns how many entries the consumer owns.
  std::size_t add_pending(const std::string& group, const Reply& consumer) {
    const std::string name = bulk_text(part_named(consumer, "name"));
    std::size_t owned = 0;
    for (const Reply& pending : items_of(part_named(consumer, "pending"))) {
      const auto parts = items_of(pending);
      if (parts.size() != 3) continue;
      steps_.push_back({{"XCLAIM", key_, group, name, "0", bulk_text(parts[0]), "TIME", number_text(parts[1]),
                         "RETRYCOUNT", number_text(parts[2]), "FORCE", "JUSTID"},
                        since_ms(consumer)});
      ++owned;
    }
    return owned;
  }

  // XDEL is remembered as the greatest deleted ID, and XSETID cannot take that back. A trim is not.
  void remove_stand_ins() {
    const auto is_real = [](const auto& entry) { return entry.second != nullptr; };
    const auto first = std::ranges::find_if(entries_, is_real);
    if (first == entries_.end()) return steps_.push_back({{"XTRIM", key_, "MAXLEN", "0"}});
    if (first != entries_.begin()) steps_.push_back({{"XTRIM", key_, "MINID", first->first}});
    for (auto entry = first; entry != entries_.end(); ++entry) {
      if (!is_real(*entry)) steps_.push_back({{"XDEL", key_, entry->first}});
    }
  }

  const std::string& key_;
  const Reply& stream_;
  std::map<std::string, const Reply*, IdOrder> entries_;  // Their fields, or null for a stand-in.
  std::vector<StreamStep> steps_;
};

}  // namespace

std::vector<StreamStep> steps_to_build_stream(const std::string& key, const Reply& described) {
  return StreamBuilder(key, described).run();
}

}  // namespace redlin
