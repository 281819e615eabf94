#include "checker/explain/draw.h"

#include <limits>
#include <map>
#include <set>

#include <fmt/format.h>

#include "checker/explain/expiry_windows.h"
#include "checker/explain/formatter.h"
#include "checker/explain/key_states.h"
#include "checker/explain/recheck.h"
#include "checker/explain/slice.h"
#include "histories/format/enum_names.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

using checker::Timeline;

constexpr std::size_t window_operations_max = 800;
constexpr std::size_t label_width = 200;
constexpr std::size_t keys_drawn_max = 12;   // For one operation.
constexpr std::size_t calls_drawn_max = 12;  // Of one transaction.
constexpr std::size_t expiries_drawn_max = 24;
constexpr std::size_t unjudged_evidence_max = 40;
constexpr std::size_t breakdown_evidence_max = 16;

// The `count` operations with the least distances, in the history's order.
std::vector<OperationIndex> nearest(std::vector<std::pair<double, OperationIndex>> distances,
                                    std::size_t count) {
  count = std::min(count, distances.size());
  std::ranges::nth_element(distances, distances.begin() + static_cast<std::ptrdiff_t>(count));
  std::vector<OperationIndex> indices;
  for (const auto& [distance, index] : std::span(distances).first(count)) indices.push_back(index);
  make_set(indices);
  return indices;
}

std::vector<OperationIndex> window_of(const History& history, const Highlights& highlights) {
  std::vector<OperationIndex> window(highlights.evidence.begin(), highlights.evidence.end());
  if (highlights.culprit) window.push_back(*highlights.culprit);
  const auto time = [&](OperationIndex index) {
    return static_cast<double>(history.operations[index].call_ns);
  };
  std::vector<std::pair<double, OperationIndex>> distances;
  distances.reserve(history.operations.size());
  for (OperationIndex index = 0; index < history.operations.size(); ++index) {
    // What follows a violation explains less than what led to it.
    const double gap = time(index) - time(window.empty() ? 0 : window.back());
    distances.emplace_back(window.empty() ? gap : std::max(-gap, 4 * gap), index);
  }
  std::ranges::copy(nearest(std::move(distances), window_operations_max), std::back_inserter(window));
  make_set(window);
  return window;
}

// The evidence where the checker gives none.
std::vector<OperationIndex> last_operations(const History& history, std::optional<OperationIndex> culprit) {
  // What came long before a crash or a hang seldom matters, whereas an interleaving is read whole.
  const bool broke_down = !culprit && std::ranges::any_of(history.operations, &Operation::lost);
  // Each client's first unanswered commands are the suspects. Its later ones may never have been read.
  constexpr std::uint32_t suspects_max = 4;
  constexpr double farthest = std::numeric_limits<double>::max();
  std::vector<std::uint32_t> unanswered(history.clients.size());
  std::vector<std::pair<double, OperationIndex>> distances;
  for (OperationIndex index = 0; index < history.operations.size(); ++index) {
    const Operation& operation = history.operations[index];
    double distance = -static_cast<double>(operation.call_ns);
    if (broke_down && operation.lost)
      distance = ++unanswered[operation.client] <= suspects_max ? -farthest : farthest;
    if (!culprit || operation.call_ns <= history.operations[*culprit].call_ns)
      distances.emplace_back(distance, index);
  }
  return nearest(std::move(distances), broke_down ? breakdown_evidence_max : unjudged_evidence_max);
}

class TimelineBuilder {
 public:
  TimelineBuilder(const History& history, const Highlights& highlights)
      : parsed_(history), formatter_(history), highlights_(highlights) {
    find_what_matters();
    for (const OperationIndex index : window_of(history, highlights)) {
      drawn_.emplace(index, timeline_.operations.size());
      timeline_.operations.push_back(operation_of(index));
    }
    add_lanes(history);
    for (const auto& [index, position] : drawn_) {
      timeline_.operations[position].lane = lanes_[parsed_[index].client];
      add_span(index);
    }
    timeline_.omitted = history.operations.size() - drawn_.size();
    highlight();
    add_events(history);
  }

  void add_order(std::span<const OperationIndex> order, const CheckOptions& options) {
    std::vector<bool> pending(parsed_.history().operations.size());
    for (const auto& [index, position] : drawn_) pending[index] = true;
    for (auto index = order.rbegin(); index != order.rend(); ++index) {
      if (pending[*index]) timeline_.order.push_back(drawn_[*index]);
      pending[*index] = false;
    }
    std::ranges::reverse(timeline_.order);
    add_states(requests_in(parsed_, order), options);
  }

  void mark_failing_step(OperationIndex index) {
    if (!drawn_.contains(index)) return;
    timeline_.operations[drawn_[index]].role = Timeline::Role::culprit;
    timeline_.operations[drawn_[index]].note = "it fails here";
    timeline_.culprit_name = "failing step";
  }

  Timeline finish() { return std::move(timeline_); }

 private:
  // Finds what no limit may leave out: the culprit's wrong calls, and the keys that the evidence names.
  void find_what_matters() {
    for (const OperationIndex index : highlights_.evidence) {
      const AtomicRequest request = parsed_.request(index);
      if (request.multi || is_word(parsed_[index].command[0], "WATCH")) continue;
      for (const QualifiedKey& key : request.keys()) evidence_keys_.insert(key);
    }
    if (!highlights_.culprit) return;
    const AtomicRequest culprit = parsed_.request(*highlights_.culprit);
    if (!culprit.multi) wrong_keys_ = culprit.keys();
    for (std::size_t call = 0; culprit.multi && call < culprit.calls.size(); ++call) {
      const Reply* reply = culprit.calls[call].reply;
      const Reply* right = nullptr;
      bool is_allowed = reply == nullptr;
      for (const Reply& allowed : highlights_.allowed) {
        const Array* items = allowed.as<Array>();
        if (items == nullptr || call >= items->size() || is_allowed) continue;
        if (right == nullptr) right = &(*items)[call];
        is_allowed = equivalent((*items)[call], *reply);
      }
      if (is_allowed || right == nullptr) continue;
      right_replies_.emplace(culprit.calls[call].origin, right);
      std::ranges::move(culprit.only(call).keys(), std::back_inserter(wrong_keys_));
    }
  }

  // Keeps the keys that matter most to the explanation.
  void keep_chief_keys(QualifiedKeys& keys, const QualifiedKeys& watched) const {
    make_set(keys);
    const std::set<QualifiedKey> wrong(wrong_keys_.begin(), wrong_keys_.end());
    const std::set<QualifiedKey> guarded(watched.begin(), watched.end());
    std::ranges::stable_sort(keys, std::greater(), [&](const QualifiedKey& key) {
      return (evidence_keys_.contains(key) ? 4 : 0) + (wrong.contains(key) ? 2 : 0) +
             (guarded.contains(key) ? 1 : 0);
    });
    keys.resize(std::min(keys.size(), keys_drawn_max));
  }

  // stock, cart, and 3 more
  [[nodiscard]] std::string list_of(QualifiedKeys keys) const {
    make_set(keys);
    const std::size_t count = keys.size();
    keep_chief_keys(keys, {});
    std::vector<std::string> names;
    for (const QualifiedKey& key : keys) names.push_back(formatter_.key(key));
    if (count > keys.size()) names.push_back(fmt::format("and {} more", count - keys.size()));
    return fmt::to_string(fmt::join(names, ", "));
  }

  // Numbered clients stand in the order of their numbers, and named ones in the order of the history.
  void add_lanes(const History& history) {
    std::vector<std::uint32_t> clients;
    for (const auto& [index, position] : drawn_) {
      if (lanes_.emplace(parsed_[index].client, 0).second) clients.push_back(parsed_[index].client);
    }
    std::ranges::stable_sort(clients, {}, [&](std::uint32_t client) {
      const std::string& name = history.clients[client];
      return parse_integer(std::string_view(name).substr(0, name.find('.'))).value_or(-1);
    });
    for (const std::uint32_t client : clients) {
      lanes_[client] = static_cast<std::uint32_t>(timeline_.lanes.size());
      timeline_.lanes.push_back(formatter_.client(client));
    }
  }

  [[nodiscard]] Timeline::Operation operation_of(OperationIndex index) const {
    const Operation& operation = parsed_[index];
    Timeline::Operation drawn{.call = operation.call_ns,
                              .label = formatter_.command(operation.command, label_width),
                              .reply = operation.reply ? formatter_.reply(*operation.reply, label_width) : "",
                              .line = formatter_.line(index)};
    // A refusal may quote the password in any words.
    const bool logs_in = is_word(operation.command[0], "AUTH") || is_word(operation.command[0], "HELLO");
    if (const Error* error = operation.reply ? operation.reply->as<Error>() : nullptr;
        error != nullptr && logs_in)
      drawn.reply = formatter_.reply(Error{std::string(error->code())});
    if (operation.lost) drawn.reply = "(no reply)";
    if (!operation.lost) drawn.end = operation.return_ns;
    const AtomicRequest request = parsed_.request(index);
    const QualifiedKeys watched = parsed_.watched_keys(request);
    for (const QualifiedKey& key : keys_to_draw(request.keys(), watched))
      drawn.keys.push_back(formatter_.key(key));
    if (!watched.empty()) drawn.details.push_back({"watched", list_of(watched)});
    add_calls(request, drawn.details);
    return drawn;
  }

  [[nodiscard]] QualifiedKeys keys_to_draw(QualifiedKeys used, const QualifiedKeys& watched) const {
    used.insert(used.end(), watched.begin(), watched.end());
    keep_chief_keys(used, watched);
    return used;
  }

  // Of a long transaction, the wrong calls and the evidence come before the first ones. The rest are counted.
  void add_calls(const AtomicRequest& request, std::vector<checker::Detail>& details) const {
    std::vector<std::pair<double, OperationIndex>> ranks;
    for (OperationIndex call = 0; call < request.calls.size(); ++call) {
      const OperationIndex origin = request.calls[call].origin;
      const bool is_evidence = std::ranges::count(highlights_.evidence, origin) > 0;
      ranks.emplace_back((is_evidence ? 0 : 2) + (right_replies_.contains(origin) ? 0 : 1), call);
    }
    std::size_t next = 0;
    const auto skip_to = [&](std::size_t call) {
      if (call > next) details.push_back({"", fmt::format("... {} more", call - next)});
      next = call + 1;
    };
    for (const OperationIndex position : nearest(std::move(ranks), calls_drawn_max)) {
      skip_to(position);
      const CommandCall& call = request.calls[position];
      if (request.multi) {
        const std::string command = formatter_.command(parsed_[call.origin].command, show_width);
        if (const auto right = right_replies_.find(call.origin); right != right_replies_.end()) {
          details.push_back(
              {"wrong", command + " → " + formatter_.reply_beside(*call.reply, *right->second, label_width)});
          details.push_back({"allowed", formatter_.reply_beside(*right->second, *call.reply, label_width)});
        } else {
          details.push_back(
              {"queued", call.reply != nullptr ? command + " → " + formatter_.reply(*call.reply) : command});
        }
      }
      if (call.is("EVAL") || call.is("EVAL_RO"))
        details.push_back({"script", formatter_.source(call.command[1])});
    }
    skip_to(request.calls.size());
  }

  void highlight() {
    for (const OperationIndex index : highlights_.evidence) {
      timeline_.operations[drawn_[index]].role = Timeline::Role::evidence;
    }
    if (!highlights_.culprit) return;
    Timeline::Operation& culprit = timeline_.operations[drawn_[*highlights_.culprit]];
    culprit.role = Timeline::Role::culprit;
    const auto allowed = highlights_.allowed.first(std::min<std::size_t>(highlights_.allowed.size(), 4));
    const std::optional<Reply>& observed = parsed_[*highlights_.culprit].reply;
    for (const Reply& reply : allowed)
      culprit.allowed.push_back(formatter_.reply_beside(reply, observed.value_or(reply), label_width));
    if (observed && !observed->is<Error>() && !allowed.empty())
      culprit.reply = formatter_.reply_beside(*observed, allowed.front(), label_width);
  }

  // From WATCH, or else from MULTI, to the operation that ends it.
  void add_span(OperationIndex index) {
    const TransactionRole role = parsed_.role(index);
    if (role != TransactionRole::ending && role != TransactionRole::unwatch) return;
    AtomicRequest request = parsed_.request(index);
    request.watches = parsed_.watches_at(index);
    if (request.watches.empty() && !request.multi) return;
    const QualifiedKeys keys = parsed_.watched_keys(request);
    std::string text = keys.empty() ? "transaction" : "watching " + list_of(keys);
    constexpr std::array fates{": committed", ": aborted", ": discarded"};
    if (request.multi && !request.lost) text += fates.at(static_cast<std::size_t>(request.fate));
    const OperationIndex first = request.watches.empty() ? *request.multi : request.watches.front();
    timeline_.annotations.push_back({Timeline::Annotation::Style::span, lanes_[request.client],
                                     parsed_[first].call_ns,
                                     request.lost ? request.call_ns : request.return_ns, text});
  }

  void add_events(const History& history) {
    const auto [first, last] = std::ranges::minmax(timeline_.operations, {}, &Timeline::Operation::call);
    for (const Event& event : history.events) {
      const std::int64_t end_ns = std::max(event.time_ns, event.end_ns);
      const bool outside =
          timeline_.omitted > 0 && (end_ns < first.call || event.time_ns > last.end.value_or(last.call));
      if (outside || (event.client && !lanes_.contains(*event.client))) continue;
      const bool note = event.kind == Event::Kind::note || event.kind == Event::Kind::sync;
      timeline_.annotations.push_back(
          {note ? Timeline::Annotation::Style::note : Timeline::Annotation::Style::fault,
           event.client ? std::optional(lanes_[*event.client]) : std::nullopt, event.time_ns, end_ns,
           event.text.empty() ? std::string(enum_names::events.at(static_cast<std::size_t>(event.kind)))
                              : printable(event.text, show_width)});
    }
  }

  // Runs the stretch of the order that the window shows. Evidence from long before it gets no states.
  void add_states(std::span<const OperationIndex> order, const CheckOptions& options) {
    const std::optional<OperationIndex> culprit = highlights_.culprit;
    const auto is_drawn = [&](OperationIndex index) { return drawn_.contains(index); };
    const std::size_t reach = std::min(order.size(), 2 * window_operations_max);
    const auto near = culprit || !highlights_.evidence.empty() ? order.last(reach) : order.first(reach);
    const auto begin = std::ranges::find_if(near, is_drawn);
    AtomicRequest last = culprit ? parsed_.request(*culprit) : AtomicRequest{};
    QualifiedKeys vital = parsed_.watched_keys(last);
    std::ranges::move(last.keys(), std::back_inserter(vital));
    make_set(vital);
    const TraceCheckpoint start;
    KeyStates states(parsed_, {order.data(), std::to_address(begin)}, vital,
                     highlights_.checkpoint != nullptr ? *highlights_.checkpoint : start, options);
    for (const OperationIndex index : std::span(begin, near.end())) {
      if (index != culprit) run(parsed_.request(index), states);
    }
    if (culprit && parsed_.ends_request(*culprit)) {
      add_note(last);
      for (CommandCall& call : last.calls) call.reply = nullptr;  // To show what the model would do there.
      run(last, states);
    }
    add_expiries(vital);
  }

  void run(const AtomicRequest& request, KeyStates& states) {
    const QualifiedKeys watched = parsed_.watched_keys(request);
    std::map<QualifiedKey, KeyChange> changes;
    for (const QualifiedKey& key : watched) changes[key] = {key, states.state_of(key), states.state_of(key)};
    for (const KeyChange& change : states.run(request)) changes[change.key] = change;
    QualifiedKeys keys;
    for (const auto& [key, change] : changes) {
      keys.push_back(key);
      expiries_.add(change, request.index == highlights_.culprit ? never_ns : request.return_ns);
      const bool written = change.before && change.after && change.before->value != change.after->value;
      if (written && std::ranges::count(wrong_keys_, key) > 0) note_write(request, key);
    }
    const auto position = drawn_.find(request.index);
    if (position == drawn_.end()) return;
    Timeline::Operation& drawn = timeline_.operations[position->second];
    // Finding where two values differ reads them whole, which is too slow for all of a long history.
    const bool in_detail = parsed_.is_short() || drawn.role != Timeline::Role::context;
    const auto show = [&](const std::optional<model::KeyState>& state,
                          const std::optional<model::KeyState>& other) {
      if (!state) return std::string("(not traced)");
      return other && in_detail ? formatter_.state_beside(*state, *other) : formatter_.state(*state);
    };
    for (const QualifiedKey& key : keys_to_draw(std::move(keys), watched)) {
      const KeyChange& change = changes[key];
      drawn.changes.push_back(
          {formatter_.key(key), show(change.before, change.after), show(change.after, change.before)});
    }
  }

  void note_write(const AtomicRequest& request, const QualifiedKey& key) {
    const auto writes = [&](const CommandCall& call) {
      return call.may_write() && !call.failed() && call.names(key, true);
    };
    const auto call = std::find_if(request.calls.rbegin(), request.calls.rend(), writes);
    if (call != request.calls.rend()) {
      write_behind_ = {call->origin, request.index};
    } else if (request.may_write()) {
      write_behind_ = {request.index, request.index};
    }
  }

  // Says which write the allowed replies follow from, and whether another order might allow others.
  void add_note(const AtomicRequest& culprit) {
    Timeline::Operation& drawn = timeline_.operations[drawn_[culprit.index]];
    if (drawn.allowed.empty()) return;
    const auto races = [&](const auto& entry) {
      if (parsed_[entry.first].client == culprit.client || !parsed_.ends_request(entry.first)) return false;
      const AtomicRequest other = parsed_.request(entry.first);
      const auto writes = [&](const CommandCall& call) {
        const auto is_written = [&](const QualifiedKey& key) { return call.names(key, true); };
        return call.may_write() && (call.reaches_far() || std::ranges::any_of(wrong_keys_, is_written));
      };
      // A write without a reply may or may not have taken effect.
      return other.ran() && (other.overlaps(culprit) || (other.lost && other.precedes(culprit))) &&
             std::ranges::any_of(other.calls, writes);
    };
    std::vector<std::string> parts;
    if (write_behind_) {
      parts.push_back("after " + formatter_.brief(write_behind_->call));
      for (const OperationIndex index : {write_behind_->call, write_behind_->request}) {
        if (drawn_.contains(index)) timeline_.operations[drawn_[index]].role = Timeline::Role::evidence;
      }
    }
    if (std::ranges::any_of(drawn_, races)) parts.emplace_back("other orders may allow other replies");
    drawn.note = fmt::to_string(fmt::join(parts, "\n"));
  }

  // Those of the evidence's keys, or of all keys if there is no evidence. One that lies after the last
  // operation is drawn only for the culprit's keys, which may have gone too early.
  void add_expiries(const QualifiedKeys& vital) {
    const auto [first, last] = std::ranges::minmax(timeline_.operations, {}, &Timeline::Operation::call);
    std::vector<ExpiryWindow> windows = expiries_.windows();
    std::erase_if(windows, [&](const ExpiryWindow& window) {
      const bool is_vital = std::ranges::count(vital, window.key) > 0;
      const bool matters = is_vital || highlights_.evidence.empty() || evidence_keys_.contains(window.key);
      return !matters || window.to_ns < first.call ||
             (!is_vital && window.from_ns > last.end.value_or(last.call));
    });
    for (const ExpiryWindow& window : std::span(windows).last(std::min(windows.size(), expiries_drawn_max))) {
      timeline_.annotations.push_back({Timeline::Annotation::Style::expiry, std::nullopt, window.from_ns,
                                       window.to_ns, formatter_.key(window.key) + " expires"});
    }
  }

  struct WriteBehind {
    OperationIndex call = 0;
    OperationIndex request = 0;  // The same, or the EXEC that ran it.
  };

  ParsedHistory parsed_;
  Formatter formatter_;
  Highlights highlights_;
  std::set<QualifiedKey> evidence_keys_;
  QualifiedKeys wrong_keys_;                              // Of the culprit's wrong calls.
  std::map<OperationIndex, const Reply*> right_replies_;  // For the wrong calls of a transaction.
  std::optional<WriteBehind> write_behind_;               // The latest change to one of `wrong_keys_`.
  ExpiryWindows expiries_;
  Timeline timeline_;
  std::map<OperationIndex, std::uint32_t> drawn_;  // Their positions in the timeline.
  std::map<std::uint32_t, std::uint32_t> lanes_;   // By client.
};

}  // namespace
}  // namespace redlin::explaining

namespace redlin {

checker::Timeline draw_history(const History& history, std::span<const OperationIndex> order,
                               const Highlights& highlights, const CheckOptions& options) {
  if (history.operations.empty()) return {};
  explaining::TimelineBuilder builder(history, highlights);
  builder.add_order(order, options);
  return builder.finish();
}

checker::Timeline draw_unjudged(const History& history, std::optional<OperationIndex> culprit,
                                std::span<const Reply> expected) {
  if (history.operations.empty()) return {};
  const std::vector<OperationIndex> evidence = explaining::last_operations(history, culprit);
  return explaining::TimelineBuilder(history, {evidence, culprit, expected}).finish();
}

checker::Timeline draw_scenario(const History& history, std::optional<OperationIndex> failing) {
  if (history.operations.empty()) return {};
  const std::vector<OperationIndex> evidence = explaining::last_operations(history, std::nullopt);
  explaining::TimelineBuilder builder(history, {.evidence = evidence});
  const RedisVerdict verdict = explaining::check_within(explaining::recheck_steps_max, history, {});
  if (const auto* passed = std::get_if<checker::Linearizable>(&verdict))
    builder.add_order(passed->witness, {});
  if (failing) builder.mark_failing_step(*failing);
  return builder.finish();
}

}  // namespace redlin
