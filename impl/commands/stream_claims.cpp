// XCLAIM and XAUTOCLAIM: moving idle pending entries to another consumer.
#include <algorithm>

#include "impl/commands/stream_arguments.h"

namespace redlin::impl {
namespace {

struct ClaimOptions {
  std::int64_t idle_ms = 0;
  std::int64_t delivered_ms = 0;
  std::int64_t deliveries = -1;  // Negative: count this one, unless only IDs are asked for.
  bool force = false;
  bool only_ids = false;
};

// One command's claims for the consumer that it names.
class Claimant {
 public:
  Claimant(const HandlerCall& call, const FoundGroup& opened, const ClaimOptions& options)
      : call_(call),
        opened_(opened),
        options_(options),
        reader_(opened.group.see_reader(call.args[3], call.keys.now_ms())) {}

  void claim(EntryId id) {
    ReaderGroup& group = opened_.group;
    const auto entry = opened_.stream.log.find(id);
    if (!entry) {
      if (group.acknowledge(id)) dropped.push_back(id);
      return;
    }
    const StripedStore& store = call_.keys.store;
    const Unacknowledged* before = group.find(id);
    const std::int64_t idle_ms = store.has(Bug::claim_ignores_idle_time) ? 0 : options_.idle_ms;
    if (before == nullptr ? !options_.force : !before->idle_for(idle_ms, call_.keys.now_ms())) return;
    const bool changes_owner = before != nullptr && before->owner != &reader_;
    Unacknowledged& pending = group.assign(id, &reader_, options_.delivered_ms);
    if (before == nullptr) pending.deliveries = 1;
    if (!options_.only_ids) pending.count_delivery();
    if (options_.deliveries >= 0) pending.deliveries = options_.deliveries;
    reader_.active_ms = call_.keys.now_ms();
    claimed.push_back(*entry);
    if (changes_owner && store.has(Bug::claim_loses_pending)) group.acknowledge(id);
  }

  void reply_claimed() const {
    call_.out.array(claimed.size());
    for (const LoggedEntry& entry : claimed)
      options_.only_ids ? reply_id(call_.out, entry.id) : reply_entry(call_.out, entry);
  }

  LoggedEntries claimed;
  EntryIds dropped;  // They were pending, but are no longer in the stream.

 private:
  const HandlerCall& call_;
  FoundGroup opened_;
  ClaimOptions options_;
  GroupMember& reader_;
};

std::optional<ClaimOptions> claim_defaults(const HandlerCall& call) {
  const auto idle_ms = call.integer(4, integer_min, "ERR Invalid min-idle-time argument");
  return idle_ms ? std::optional(ClaimOptions{*idle_ms, call.keys.now_ms()}) : std::nullopt;
}

// IDLE, TIME or RETRYCOUNT, with its value. A time of delivery that cannot be means now.
bool read_claim_number(const HandlerCall& call, std::size_t index, ClaimOptions& options) {
  const bool is_time = call.is(index, "IDLE") || call.is(index, "TIME");
  const bool known = index + 1 < call.args.size() && (is_time || call.is(index, "RETRYCOUNT"));
  const auto value = known ? call.integer(index + 1)
                           : call.fail("ERR Unrecognized XCLAIM option '" + excerpt(call.args[index]) + "'");
  if (!value) return false;
  const std::int64_t now_ms = call.keys.now_ms();
  if (!is_time) {
    options.deliveries = *value;
  } else if (*value < 0 || *value > now_ms) {
    options.delivered_ms = now_ms;
  } else {
    options.delivered_ms = call.is(index, "IDLE") ? now_ms - *value : *value;
  }
  return true;
}

void xclaim(const HandlerCall& call) {
  const auto opened = open_group(call, 1, call.args[2]);
  auto options = opened ? claim_defaults(call) : std::nullopt;
  if (!options) return;
  EntryIds ids;
  std::size_t i = 5;
  for (; i < call.args.size(); ++i) {
    const auto id = parse_entry_id(call.args[i]);
    if (!id) break;
    ids.push_back(*id);
  }
  std::optional<EntryId> last_id = zero_id;
  for (; i < call.args.size(); ++i) {
    if (call.is(i, "FORCE")) {
      options->force = true;
    } else if (call.is(i, "JUSTID")) {
      options->only_ids = true;
    } else if (i + 1 < call.args.size() && call.is(i, "LASTID")) {
      last_id = id_argument(call, ++i);
      if (!last_id) return;
    } else if (!read_claim_number(call, i++, *options)) {
      return;
    }
  }
  opened->group.last_delivered = std::max(opened->group.last_delivered, *last_id);
  Claimant claimant(call, *opened, *options);
  for (const EntryId id : ids) claimant.claim(id);
  claimant.reply_claimed();
}

void xautoclaim(const HandlerCall& call) {
  constexpr std::size_t looks_per_claim = 10;
  constexpr std::size_t count_max = integer_max / 16;
  constexpr std::string_view bad_count = "ERR COUNT must be > 0";
  auto options = claim_defaults(call);
  const auto start = options ? range_start(call, 5) : std::nullopt;
  if (!start) return;
  std::optional<std::size_t> count = 100;
  for (std::size_t i = 6; i < call.args.size(); ++i) {
    if (call.is(i, "JUSTID")) {
      options->only_ids = true;
      continue;
    }
    count = i + 1 < call.args.size() && call.is(i, "COUNT") ? call.count(++i, 1, bad_count)
                                                            : call.fail(errors::syntax);
    if (!count) return;
    if (*count > count_max) return call.out.error(bad_count);
  }
  const auto opened = open_group(call, 1, call.args[2]);
  if (!opened) return;
  Claimant claimant(call, *opened, *options);
  const auto& pending = opened->group.pending();
  auto next = pending.lower_bound(*start);
  for (std::size_t looks = *count * looks_per_claim;
       looks > 0 && next != pending.end() && claimant.claimed.size() + claimant.dropped.size() < *count;
       --looks) {
    claimant.claim((next++)->first);
  }
  call.out.array(3);
  reply_id(call.out, next == pending.end() ? zero_id : next->first);
  claimant.reply_claimed();
  reply_ids(call.out, claimant.dropped);
}

}  // namespace

Bindings stream_claim_commands() { return {{"XCLAIM", xclaim}, {"XAUTOCLAIM", xautoclaim}}; }

}  // namespace redlin::impl
