#include "model/stream/trimming.h"

#include <ranges>

#include "model/stream/open_group.h"
#include "model/stream/quirks.h"

namespace redlin::model {
namespace {

class Trimmer {
 public:
  Trimmer(StreamCall& call, OpenStream& stream, const TrimOptions& trim)
      : call_(call),
        stream_(stream),
        trim_(trim),
        limit_(trim.limit.value_or(0) == 0 ? stream.end() : std::min(trim.limit.value_or(0), stream.end())),
        kept_from_(trim.id_min ? stream.count_below(stream.state.entries, {*trim.id_min})
                               : stream.end() - std::min(stream.end(), trim.length_max.value_or(no_limit))) {}

  [[nodiscard]] bool is_needed() const { return kept_from_ > stream_.surely_trimmed(); }

  bool concerns_groups() {
    const auto groups = stream_.state.groups.in_order().items();
    if (trim_.references == References::respect) return !groups.empty();
    return trim_.references == References::drop &&
           std::ranges::any_of(groups, [&](const ConsumerGroup& group) {
             return stream_.count_up_to(group.pending, stream_.state.entries[kept_from_ - 1].id) > 0;
           });
  }

  // The bounds of how many entries go.
  [[nodiscard]] std::size_t least() const {
    return trim_.is_approximate ? 0 : kept_from_ - std::min(kept_from_, stream_.maybe_trimmed());
  }
  [[nodiscard]] std::size_t most() const { return std::min(limit_, kept_from_ - stream_.surely_trimmed()); }

  // Some number of entries in this range go.
  void remove_first(std::size_t least, std::size_t most) {
    const std::size_t maybe = stream_.maybe_trimmed();
    const std::size_t surely = trim_.is_approximate ? stream_.surely_trimmed() + least : kept_from_;
    const std::size_t reached = std::min(kept_from_, maybe + most);
    stream_.set_trimmed(surely, least > 0 ? reached : std::max(maybe, reached));
  }

  // ACKED skips the entries that a group refers to. To make up for them, MAXLEN goes on to the end of a node.
  std::size_t remove_with_groups(bool is_counted) {
    stream_.length(nullptr);
    if (!is_needed()) return 0;
    const std::size_t wanted = kept_from_ - stream_.surely_trimmed();
    const bool respects = trim_.references == References::respect;
    std::vector<std::size_t> removable;
    std::size_t certain = 0;
    const std::size_t end =
        respects ? std::min(delivered_to_all(), trim_.id_min ? kept_from_ : no_limit) : kept_from_;
    for (std::size_t at = stream_.surely_trimmed(); at < end && removable.size() < std::min(wanted, limit_);
         ++at) {
      if (respects && is_referenced(stream_, stream_.state.entries[at].id)) continue;
      removable.push_back(at);
      if (at < kept_from_ && !trim_.is_approximate) ++certain;
    }
    removable.resize(is_counted ? call_.count_between(certain, removable.size())
                                : removable.size() - call_.way(removable.size() - certain + 1));
    for (const std::size_t at : std::views::reverse(removable)) {
      drop_references(call_, stream_, stream_.state.entries[at].id);
      stream_.state.entries.erase(at);
    }
    return removable.size();
  }

 private:
  std::size_t delivered_to_all() {
    std::size_t count = stream_.end();
    for (const ConsumerGroup& group : stream_.state.groups.in_order().items())
      count = std::min(count, stream_.count_up_to(stream_.state.entries, group.last_delivered));
    return count;
  }

  StreamCall& call_;
  OpenStream& stream_;
  const TrimOptions& trim_;
  std::size_t limit_;
  std::size_t kept_from_;  // The index of the first entry that exact trimming keeps.
};

}  // namespace

bool take_references(OptionReader& options, std::optional<References>& references) {
  if (references) return false;
  if (options.take("KEEPREF")) {
    references = References::keep;
  } else if (options.take("DELREF")) {
    references = References::drop;
  } else if (options.take("ACKED")) {
    references = References::respect;
  }
  return references.has_value();
}

bool is_referenced(OpenStream& stream, IdRef id) {
  return std::ranges::any_of(stream.state.groups.in_order().items(), [&](const ConsumerGroup& group) {
    return stream.is_less(group.last_delivered, id) || stream.index_in(group.pending, id);
  });
}

void drop_references(StreamCall& call, OpenStream& stream, IdRef id) {
  for (const ConsumerGroup& group : stream.state.groups.in_order().items())
    OpenGroup(call, stream, group.name).acknowledge(id);
}

bool TrimOptions::take(Context& context, OptionReader& options) {
  const bool by_length = options.take("MAXLEN", 1);
  if (by_length || options.take("MINID", 1)) {
    is_malformed |= trims();
    is_approximate = options.take("~", 1);
    if (!is_approximate) options.take("=", 1);
    if (by_length) length_max = parse_count(options.next());
    if (!by_length) id_min = parse_id(options.next());
    is_malformed |= !trims();
  } else if (options.take("LIMIT", 1)) {
    limit = parse_count(options.next());
    is_malformed |= !limit;
  } else {
    if (!take_references(options, references)) return false;
    is_malformed |= !context.holds(quirk::trim_takes_references);
  }
  return true;
}

void trim_uncounted(StreamCall& call, OpenStream& stream, const TrimOptions& trim) {
  if (!trim.trims()) return;
  Trimmer trimmer(call, stream, trim);
  if (!trimmer.is_needed()) return;
  if (trimmer.concerns_groups()) {
    trimmer.remove_with_groups(false);
  } else {
    trimmer.remove_first(0, trimmer.most());
  }
}

std::size_t trim_counted(StreamCall& call, OpenStream& stream, const TrimOptions& trim) {
  Trimmer trimmer(call, stream, trim);
  if (!trimmer.is_needed()) return 0;
  if (trimmer.concerns_groups()) return trimmer.remove_with_groups(true);
  std::size_t least = trimmer.least();
  std::size_t most = trimmer.most();
  if (call.reply_matters()) {
    least = most = call.count_between(least, most);
  } else if (least == 0 && !call.context.keys.key_state(stream.key).watchers.empty()) {
    // Only a watcher can tell whether any entry went.
    least = call.way(2);
    most *= least;
  }
  trimmer.remove_first(least, most);
  return least;
}

}  // namespace redlin::model
