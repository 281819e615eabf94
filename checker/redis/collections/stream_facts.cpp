// The facts of the commands on streams. An element is the ID of an entry.
#include <algorithm>
#include <array>

#include "checker/redis/collections/fact_writer.h"
#include "protocol/text.h"

namespace redlin::collections {
namespace {

using Rows = std::vector<fact::Shows::Row>;
using Disturbance = fact::Disturbs::Kind;

bool has_word(Args args, std::string_view word) {
  return std::ranges::any_of(args.subspan(2), [&](auto arg) { return is_word(arg, word); });
}

// An argument may also spell the ID 5-0 as "5" or "05-0", and a reply never does.
bool is_as_in_replies(std::string_view id) {
  const auto dash = id.find('-');
  return dash != std::string_view::npos && parse_integer(id.substr(0, dash)) >= 0 &&
         parse_integer(id.substr(dash + 1)) >= 0;
}

// The first string of each item.
Rows ids_in(const Reply* entries) {
  Rows rows;
  const auto* items = entries != nullptr ? entries->as<Array>() : nullptr;
  if (items == nullptr) return rows;
  for (const Reply& item : *items) {
    const auto* parts = item.as<Array>();
    if (parts != nullptr && !parts->empty() && parts->front().is<Bulk>())
      rows.push_back({parts->front().as<Bulk>()->bytes});
  }
  return rows;
}

// What a read of several streams gives for this one. Null if nothing.
const Reply* entries_of_key(const FactWriter& writer) {
  const auto* items = writer.reply != nullptr ? writer.reply->as<Array>() : nullptr;
  const bool is_map = items != nullptr && writer.reply->type == ReplyType::map;
  for (std::size_t at = 0; items != nullptr && at < items->size(); at += is_map ? 2 : 1) {
    const auto* pair = (*items)[at].as<Array>();
    const auto parts =
        is_map ? std::span(*items).subspan(at) : (pair != nullptr ? *pair : std::span<const Reply>());
    if (parts.size() >= 2 && parts[0].is<Bulk>() && parts[0].as<Bulk>()->bytes == writer.key)
      return &parts[1];
  }
  return nullptr;
}

class StreamFacts {
 public:
  StreamFacts(const KeyCommand& command, const CollectionView& view, Facts& facts)
      : writer_(command, facts), view_(view), facts_(facts), may_be_rewritten_(command.may_be_rewritten) {}

  void add(const CommandSpec& spec) {
    const auto name = spec.name;
    if (name == "XADD") return adds();
    if (name == "XTRIM") return trims();
    if (name == "XDEL" || name == "XACK") return removes(name == "XACK");
    if (spec.keys.follows_streams) return reads_streams(spec);
    if (name == "XGROUP CREATE") return creates_group();
    if (name == "XRANGE" || name == "XREVRANGE") return reads_range(name == "XREVRANGE");
    if (name == "XLEN" && view_.part == StreamPart::entries) return reads_size(writer_);
    if (name == "XPENDING" && is_pending_of(args()[2])) return reads_pending();
    if (name == "XCLAIM" || name == "XAUTOCLAIM") return claims();
    if (name == "XDELEX" || name == "XACKDEL") return may_drop(Disturbance::drops_any);
    if (name == "XGROUP DELCONSUMER")
      return is_pending_of(args()[3]) ? may_drop(Disturbance::drops_any) : void();
    if (spec.has(CommandSpec::writes) && name != "XGROUP CREATECONSUMER") add_rewrite(facts_);
  }

 private:
  [[nodiscard]] Args args() const { return writer_.args; }
  [[nodiscard]] bool is_pending_of(std::string_view group) const {
    return view_.part == StreamPart::pending && view_.group == group;
  }

  void may_drop(Disturbance kind) {
    writer_.add(fact::Disturbs{kind});
    writer_.add(fact::Resizes{.by = {0, 0}, .floor = 0});
  }

  void adds() {
    if (writer_.reply != nullptr && writer_.reply->is<Null>()) return;
    if (view_.part != StreamPart::pending) {
      const auto ids = writer_.strings();
      // An idempotent XADD may answer with an entry that was there before.
      if (ids.size() != 1 || has_word(args(), "IDMP") || has_word(args(), "IDMPAUTO"))
        return add_rewrite(facts_);
      // A rewrite may have moved the group past the end of the stream, so that it never reads this entry.
      const bool is_certain = view_.part == StreamPart::entries || !may_be_rewritten_;
      writer_.holds(ids[0], is_absent);
      writer_.add(fact::Puts{.element = ids[0], .side = Side::right, .certain = is_certain});
      writer_.resizes(is_certain ? 1 : 0, 1);
    }
    if (has_word(args(), "MAXLEN") || has_word(args(), "MINID")) trims();
  }

  void trims() {
    if (has_word(args(), "ACKED") || has_word(args(), "DELREF")) return may_drop(Disturbance::drops_any);
    if (view_.part != StreamPart::pending) may_drop(Disturbance::drops_left);
  }

  void removes(bool acknowledges) {
    if (acknowledges ? !is_pending_of(args()[2]) : view_.part == StreamPart::pending) return;
    const Args ids = args().subspan(acknowledges ? 3 : 2);
    if (!std::ranges::all_of(ids, is_as_in_replies)) return may_drop(Disturbance::drops_any);
    if (view_.part != StreamPart::unread) return removes_each(writer_, ids);
    for (const auto id : ids) writer_.removes(id);
    writer_.resizes(-std::ssize(ids), 0);
  }

  void creates_group() {
    if (view_.part != StreamPart::unread || view_.group != args()[3]) return;
    if (args()[4] == "0" || args()[4] == "0-0") return;
    if (args()[4] != "$") return add_rewrite(facts_);
    may_drop(Disturbance::drops_all);
    if (writer_.reply != nullptr) writer_.is_empty();
  }

  void reads_range(bool reverse) {
    if (view_.part != StreamPart::entries || writer_.reply == nullptr) return;
    Rows rows = ids_in(writer_.reply);
    const bool ran_out =
        args().size() == 4 || (args().size() == 6 && std::ssize(rows) < writer_.number_at(5));
    const bool from_end = args()[2] == (reverse ? "+" : "-");
    const bool to_end = ran_out && args()[3] == (reverse ? "-" : "+");
    if (rows.empty() && !(from_end && to_end)) return;
    writer_.has_size(std::ssize(rows), from_end && to_end ? std::ssize(rows) : unbounded);
    writer_.shows({.rows = std::move(rows), .none_before = from_end, .none_after = to_end}, reverse);
  }

  void reads_pending() {
    const auto* parts = writer_.reply != nullptr ? writer_.reply->as<Array>() : nullptr;
    if (parts == nullptr || parts->empty()) return;
    if (const auto* size = parts->front().as<Integer>()) {
      const auto count = std::clamp(size->value, -unbounded, unbounded);
      return count == 0 ? writer_.is_empty() : writer_.has_size(count, count);
    }
    for (const auto& row : ids_in(writer_.reply)) writer_.holds(row.element, is_present);
  }

  // A claim drops the pending entries that the stream no longer has.
  void claims() {
    if (view_.part == StreamPart::entries || view_.group != args()[2]) return;
    if (has_word(args(), view_.part == StreamPart::pending ? "FORCE" : "LASTID")) return add_rewrite(facts_);
    if (view_.part == StreamPart::pending) may_drop(Disturbance::drops_any);
  }

  void reads_streams(const CommandSpec& spec) {
    const auto uses = key_uses(spec, args());
    const auto is_own = [&](KeyUse use) { return args()[use.position] == writer_.key; };
    const auto group_at = find_stream_option(args(), "GROUP");
    if (view_.part != StreamPart::entries && (group_at == 0 || args()[group_at + 1] != view_.group)) return;
    if (std::ranges::count_if(uses, is_own) > 1 || find_stream_option(args(), "CLAIM") != 0)
      return view_.part == StreamPart::entries ? void() : add_rewrite(facts_);
    if (writer_.phase == PopPhase::attempt && writer_.reply != nullptr && !writer_.reply->is<Null>()) return;
    Rows rows = ids_in(entries_of_key(writer_));
    if (group_at != 0 && args()[std::ranges::find_if(uses, is_own)->position + uses.size()] != ">") {
      // It reads its own pending entries again, even deleted ones.
      if (view_.part != StreamPart::pending) return;
      for (const auto& row : rows) writer_.holds(row.element, is_present);
    } else if (view_.part == StreamPart::unread) {
      takes_unread(std::move(rows));
    } else if (view_.part == StreamPart::pending) {
      makes_pending(rows);
    } else if (!rows.empty()) {
      writer_.shows({.rows = std::move(rows)}, false);
    }
  }

  void takes_unread(Rows rows) {
    // A reader that was woken may be served from one of its streams alone.
    if (rows.empty() && writer_.reply != nullptr && !writer_.reply->is<Null>()) return;
    // Before Redis 7.2, one that waits with no COUNT gets this many at most.
    constexpr std::int64_t woken_count_max = 1000;
    const auto count_at = find_stream_option(args(), "COUNT");
    const auto given = count_at != 0 ? writer_.number_at(count_at + 1).value_or(0) : 0;
    const auto count = given > 0 ? given : (writer_.reply != nullptr ? woken_count_max : unbounded);
    writer_.pops(std::move(rows), Side::left, count);
  }

  void makes_pending(const Rows& rows) {
    if (find_stream_option(args(), "NOACK") != 0) return;
    if (writer_.reply == nullptr) return add_rewrite(facts_);
    for (const auto& row : rows) writer_.puts({row.element});
    if (!rows.empty()) writer_.resizes(may_be_rewritten_ ? 0 : std::ssize(rows), std::ssize(rows));
  }

  FactWriter writer_;
  const CollectionView& view_;
  Facts& facts_;
  bool may_be_rewritten_;
};

}  // namespace

void add_stream_facts(const KeyCommand& command, const CommandSpec& spec, const CollectionView& view,
                      Facts& facts) {
  const auto is_own = [&](KeyUse use) { return command.args[use.position] == command.key; };
  if (command.in_same_database && std::ranges::any_of(key_uses(spec, command.args), is_own))
    StreamFacts(command, view, facts).add(spec);
}

}  // namespace redlin::collections
