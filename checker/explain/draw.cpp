#include "checker/explain/draw.h"

#include <limits>
#include <map>

#include <fmt/format.h>

#include "checker/explain/formatter.h"
#include "checker/explain/key_states.h"
#include "checker/explain/slice.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

using checker::Timeline;

constexpr std::size_t window_operations_max = 800;
constexpr std::size_t label_width = 200;
constexpr std::size_t keys_drawn_max = 12;  // For one operation.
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

class TimelineBuilder {
 public:
  TimelineBuilder(const History& history, const Highlights& highlights)
      : parsed_(history), formatter_(history) {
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
    highlight(highlights);
    add_events(history);
  }

  void add_order(std::span<const OperationIndex> order, const Highlights& highlights,
                 const CheckOptions& options) {
    std::vector<bool> pending(parsed_.history().operations.size());
    for (const auto& [index, position] : drawn_) pending[index] = true;
    for (auto index = order.rbegin(); index != order.rend(); ++index) {
      if (pending[*index]) timeline_.order.push_back(drawn_[*index]);
      pending[*index] = false;
    }
    std::ranges::reverse(timeline_.order);
    add_states(requests_in(parsed_, order), highlights.culprit, options);
  }

  Timeline finish() { return std::move(timeline_); }

 private:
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
    for (const QualifiedKeys& keys : {request.keys(), parsed_.watched_keys(request)}) {
      for (const QualifiedKey& key : keys) drawn.keys.push_back(formatter_.key(key));
    }
    make_set(drawn.keys);
    drawn.keys.resize(std::min(drawn.keys.size(), keys_drawn_max));
    for (const CommandCall& call :
         std::span(request.calls.data(), std::min(request.calls.size(), keys_drawn_max))) {
      if (request.multi) {
        const std::string reply = call.reply != nullptr ? " → " + formatter_.reply(*call.reply) : "";
        drawn.details.push_back(
            {"queued", formatter_.command(parsed_[call.origin].command, show_width) + reply});
      }
      if (call.is("EVAL") || call.is("EVAL_RO"))
        drawn.details.push_back({"script", formatter_.source(call.command[1])});
    }
    return drawn;
  }

  void highlight(const Highlights& highlights) {
    for (const OperationIndex index : highlights.evidence) {
      timeline_.operations[drawn_[index]].role = Timeline::Role::evidence;
    }
    if (!highlights.culprit) return;
    Timeline::Operation& culprit = timeline_.operations[drawn_[*highlights.culprit]];
    culprit.role = Timeline::Role::culprit;
    for (const Reply& reply : highlights.allowed.first(std::min<std::size_t>(highlights.allowed.size(), 4))) {
      culprit.allowed.push_back(formatter_.reply(reply, label_width));
    }
  }

  // From WATCH, or else from MULTI, to the operation that ends it.
  void add_span(OperationIndex index) {
    const TransactionRole role = parsed_.role(index);
    if (role != TransactionRole::ending && role != TransactionRole::unwatch) return;
    AtomicRequest request = parsed_.request(index);
    request.watches = parsed_.watches_at(index);
    if (request.watches.empty() && !request.multi) return;
    std::vector<std::string> keys;
    for (const QualifiedKey& key : parsed_.watched_keys(request)) keys.push_back(formatter_.key(key));
    keys.resize(std::min(keys.size(), keys_drawn_max));
    std::string text = keys.empty() ? "transaction" : fmt::format("watching {}", fmt::join(keys, ", "));
    constexpr std::array fates{": committed", ": aborted", ": discarded"};
    if (request.multi && !request.lost) text += fates.at(static_cast<std::size_t>(request.fate));
    const OperationIndex first = request.watches.empty() ? *request.multi : request.watches.front();
    timeline_.annotations.push_back({Timeline::Annotation::Style::span, lanes_[request.client],
                                     parsed_[first].call_ns,
                                     request.lost ? request.call_ns : request.return_ns, text});
  }

  void add_events(const History& history) {
    const auto [first, last] = std::ranges::minmax(timeline_.operations, {}, &Timeline::Operation::call);
    constexpr std::array names{"restart", "cut", "pause", "note"};
    for (const Event& event : history.events) {
      const std::int64_t end_ns = std::max(event.time_ns, event.end_ns);
      const bool outside =
          timeline_.omitted > 0 && (end_ns < first.call || event.time_ns > last.end.value_or(last.call));
      if (outside || (event.client && !lanes_.contains(*event.client))) continue;
      const bool note = event.kind == Event::Kind::note;
      timeline_.annotations.push_back(
          {note ? Timeline::Annotation::Style::note : Timeline::Annotation::Style::fault,
           event.client ? std::optional(lanes_[*event.client]) : std::nullopt, event.time_ns, end_ns,
           event.text.empty() ? names.at(static_cast<std::size_t>(event.kind))
                              : printable(event.text, show_width)});
    }
  }

  // Runs the stretch of the order that the window shows. Evidence from long before it gets no states.
  void add_states(std::span<const OperationIndex> order, std::optional<OperationIndex> culprit,
                  const CheckOptions& options) {
    const auto is_drawn = [&](OperationIndex index) { return drawn_.contains(index); };
    const std::size_t reach = std::min(order.size(), 2 * window_operations_max);
    const auto near = culprit ? order.last(reach) : order.first(reach);
    const auto begin = std::ranges::find_if(near, is_drawn);
    AtomicRequest last = culprit ? parsed_.request(*culprit) : AtomicRequest{};
    KeyStates states(parsed_, {order.data(), std::to_address(begin)}, last.keys(), options);
    for (const OperationIndex index : std::span(begin, near.end())) {
      if (index != culprit) add_changes(index, states.run(parsed_.request(index)));
    }
    if (!culprit || !parsed_.ends_request(*culprit)) return;
    for (CommandCall& call : last.calls) call.reply = nullptr;  // To show what the model would do there.
    add_changes(*culprit, states.run(std::move(last)));
  }

  void add_changes(OperationIndex index, std::span<const KeyChange> changes) {
    const auto position = drawn_.find(index);
    if (position == drawn_.end()) return;
    const auto show = [&](const std::optional<model::KeyState>& key_state) {
      return key_state ? formatter_.state(*key_state) : "(not traced)";
    };
    for (const auto& [key, before, after] : changes.first(std::min(changes.size(), keys_drawn_max))) {
      timeline_.operations[position->second].changes.push_back(
          {formatter_.key(key), show(before), show(after)});
    }
  }

  ParsedHistory parsed_;
  Formatter formatter_;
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
  builder.add_order(order, highlights, options);
  return builder.finish();
}

checker::Timeline draw_unjudged(const History& history, std::optional<OperationIndex> culprit,
                                std::span<const Reply> expected) {
  if (history.operations.empty()) return {};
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
  const std::vector<OperationIndex> evidence =
      explaining::nearest(std::move(distances), broke_down ? explaining::breakdown_evidence_max
                                                           : explaining::unjudged_evidence_max);
  return explaining::TimelineBuilder(history, {evidence, culprit, expected}).finish();
}

}  // namespace redlin
