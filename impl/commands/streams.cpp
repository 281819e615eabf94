// A stream's entries by ID: ranges, deleting, and setting the last ID.
//
// Only a change to the entries alerts watchers. No change to a group or a counter does.
#include <algorithm>

#include "impl/commands/collections.h"
#include "impl/commands/stream_arguments.h"

namespace redlin::impl {
namespace {

template <bool backwards>
void xrange(const HandlerCall& call) {
  const auto range = id_range(call, backwards ? 3 : 2, backwards ? 2 : 3);
  if (!range) return;
  std::optional<std::int64_t> count = integer_max;
  for (std::size_t i = 4; i < call.args.size() && count; i += 2)
    count = i + 1 < call.args.size() && call.is(i, "COUNT") ? call.integer(i + 1) : call.fail(errors::syntax);
  const auto key = count ? call.open(1, Kind::stream) : std::nullopt;
  if (!key) return;
  if (!key->exists()) return call.out.array(0);
  if (*count <= 0) return call.out.null_array();
  reply_entries(call.out,
                key->as<LogStream>()->log.read(*range, static_cast<std::size_t>(*count), backwards));
}

bool delete_entry(const HandlerCall& call, KeyHandle& key, EntryId id) {
  LogStream& stream = *key.as<LogStream>();
  if (!stream.erase(id)) return false;
  if (call.keys.store.has(Bug::stream_id_repeats) && id == stream.last_id)
    stream.last_id = stream.log.last_id();
  key.alert_watchers();
  return true;
}

void xdel(const HandlerCall& call) {
  auto key = call.open(1, Kind::stream);
  if (!key) return;
  if (!key->exists()) return call.out.count(0);
  const auto ids = id_arguments(call, call.args.subspan(2));
  if (ids)
    call.out.integer(std::ranges::count_if(*ids, [&](EntryId id) { return delete_entry(call, *key, id); }));
}

struct DeleteOptions {
  std::optional<GroupPolicy> policy;
  std::optional<Args> ids;
};

std::optional<DeleteOptions> delete_options(const HandlerCall& call, std::size_t from) {
  DeleteOptions options;
  for (std::size_t i = from; i < call.args.size(); ++i) {
    if (const auto policy = parse_group_policy(call.args[i]); policy && !options.policy) {
      options.policy = policy;
    } else {
      options.ids =
          i + 1 < call.args.size() && call.is(i, "IDS") ? counted_ids(call, i) : call.fail(errors::syntax);
      if (!options.ids) return std::nullopt;
    }
  }
  if (!options.ids) return call.fail("ERR IDS option is required");
  return options;
}

// XDELEX, and XACKDEL, which deletes only what it has acknowledged.
template <bool acknowledges>
void delete_by_policy(const HandlerCall& call) {
  constexpr int not_found = -1;
  constexpr int deleted = 1;
  constexpr int still_needed = 2;
  auto key = call.open(1, Kind::stream);
  const auto options = key ? delete_options(call, acknowledges ? 3 : 2) : std::nullopt;
  if (!options) return;
  auto* stream = key->template as<LogStream>();
  ReaderGroup* group = acknowledges && stream != nullptr ? stream->find_group(call.args[2]) : nullptr;
  const bool absent = acknowledges ? group == nullptr : stream == nullptr;
  const auto ids = absent ? EntryIds(options->ids->size()) : id_arguments(call, *options->ids);
  if (!ids) return;
  call.out.array(ids->size());
  for (const EntryId id : *ids) {
    if (absent || (acknowledges && !group->acknowledge(id))) {
      call.out.integer(not_found);
    } else if (!stream->release(id, options->policy.value_or(GroupPolicy::keep_pending))) {
      call.out.integer(still_needed);
    } else {
      call.out.integer(delete_entry(call, *key, id) || acknowledges ? deleted : not_found);
    }
  }
}

void xsetid(const HandlerCall& call) {
  const auto id = id_argument(call, 2);
  if (!id) return;
  std::optional<std::int64_t> added;
  std::optional<EntryId> max_deleted = zero_id;
  for (std::size_t i = 3; i < call.args.size(); i += 2) {
    if (i + 1 < call.args.size() && call.is(i, "ENTRIESADDED")) {
      added = call.integer(i + 1, 0, "ERR entries_added must be positive");
      if (!added) return;
    } else {
      max_deleted = i + 1 < call.args.size() && call.is(i, "MAXDELETEDID") ? id_argument(call, i + 1)
                                                                           : call.fail(errors::syntax);
      if (!max_deleted) return;
      if (*id < *max_deleted)
        return call.out.error(
            "ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id");
    }
  }
  LogStream* stream = existing_stream(call, 1);
  if (stream == nullptr) return;
  if (*id < std::max(stream->max_deleted, stream->log.last_id()))
    return call.out.error("ERR The ID specified in XSETID is smaller than the target stream top item");
  if (added && std::cmp_less(*added, stream->size()))
    return call.out.error(
        "ERR The entries_added specified in XSETID is smaller than the target stream length");
  stream->last_id = *id;
  stream->entries_added = added.value_or(stream->entries_added);
  if (*max_deleted != zero_id) stream->max_deleted = *max_deleted;
  call.out.ok();
}

}  // namespace

Bindings stream_commands() {
  return {
      {"XLEN", count_elements<Kind::stream>},
      {"XRANGE", xrange<false>},
      {"XREVRANGE", xrange<true>},
      {"XDEL", xdel},
      {"XDELEX", delete_by_policy<false>},
      {"XACKDEL", delete_by_policy<true>},
      {"XSETID", xsetid},
  };
}

}  // namespace redlin::impl
