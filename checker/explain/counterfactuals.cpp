#include "checker/explain/counterfactuals.h"

#include <limits>

#include "checker/explain/recheck.h"
#include "checker/explain/stream_setup.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin::explaining {

struct Counterfactuals::Limits {
  std::size_t earlier_requests = 0;
  std::size_t later_requests = 0;
  std::size_t suspects = 0;  // Of one kind of fault.
  std::uint64_t steps = 0;   // Of one search.
  int searches_given_up = 0;
  std::size_t words = 0;  // Of all searches together. See words_in().

  // The name of a shrunk case is worth any effort. A whole round is explained again at each step of
  // shrinking. Of a long history the user awaits the verdict, and these limits keep the experiments to a few
  // tenths of a second.
  static const Limits& of(const ParsedHistory& parsed) {
    static constexpr Limits in_case{300, 80, 10, 30'000, 4, std::numeric_limits<std::size_t>::max()};
    static constexpr Limits in_round{300, 80, 10, 10'000, 2, std::numeric_limits<std::size_t>::max()};
    static constexpr Limits in_long{100, 60, 5, 4000, 2, 40'000};
    constexpr std::size_t case_operations_max = 40;
    if (parsed.size() <= case_operations_max) return in_case;
    return parsed.is_short() ? in_round : in_long;
  }
};

namespace {

constexpr std::pair<std::int64_t, OperationIndex> no_reach{std::numeric_limits<std::int64_t>::min(), 0};

// About how much work it is to run the commands once.
std::size_t words_in(const History& history) {
  constexpr std::size_t bytes_per_word = 1024;
  std::size_t words = 0;
  for (const Operation& operation : history.operations) {
    for (const std::string_view word : operation.command.args()) words += 1 + (word.size() / bytes_per_word);
    if (operation.reply) words += memory_bytes(*operation.reply) / bytes_per_word;
  }
  return words;
}

std::vector<Command> commands_to_rebuild(const std::string& key, const model::Value& value) {
  std::vector<Command> commands;
  std::vector<std::string> words;
  model::match(
      value, [&](const model::Stream& stream) { commands = commands_to_build(key, stream); },
      [&](const model::String& string) { words = {"SET", key, string.bytes()}; },
      [&](const model::List& list) {
        words = {"RPUSH", key};
        std::ranges::move(list.items(), std::back_inserter(words));
      },
      [&](const model::MemberSet& set) {
        words = {"SADD", key};
        std::ranges::move(set.in_order().items(), std::back_inserter(words));
      },
      [&](const model::Hash& hash) {
        words = {"HSET", key};
        for (const auto& [field, text] : hash.in_order().items()) words.insert(words.end(), {field, text});
      },
      [&](const model::SortedSet& set) {
        words = {"ZADD", key};
        for (const auto& [score, member] : set.in_order().items())
          words.insert(words.end(), {format_double(score, false), member});
      });
  if (!words.empty()) commands.emplace_back(std::span<const std::string>(words));
  return commands;
}

// The script cache is left out of an experiment, since each script that ran is given by its source.
bool concerns_script_cache(const CommandCall& call) {
  return call.spec != nullptr &&
         (call.spec->name.starts_with("SCRIPT") || call.spec->name.starts_with("EVALSHA"));
}

bool is_checked(const AtomicRequest& request) {
  if (request.fate == AtomicRequest::Fate::aborted) return true;
  return request.ran() && (request.multi || !concerns_script_cache(request.calls.front()));
}

// Turns requests back into a history of single commands, so that the checker can judge it.
struct HistoryBuilder {
  History history;
  std::map<OperationIndex, std::size_t> positions;  // Of each operation's request, but for a WATCH.
  std::map<std::uint32_t, std::uint32_t> numbers;   // Clients are numbered afresh, as they may be many.
  std::map<std::uint32_t, int> databases;           // -1 if it is not known.
  std::map<std::uint32_t, Protocol> protocols;

  void add(const AtomicRequest& request, std::optional<std::size_t> position) {
    const auto number = numbers.try_emplace(request.client, history.clients.size());
    if (number.second) history.clients.emplace_back();
    const auto send = [&](Command command, std::optional<Reply> reply) {
      if (request.lost) reply.reset();
      if (position) positions[static_cast<OperationIndex>(history.operations.size())] = *position;
      history.operations.push_back({number.first->second, 0, request.call_ns, request.return_ns,
                                    std::move(command), std::move(reply), request.lost});
    };
    const int database = request.calls.empty() ? 0 : request.calls.front().database;
    if (databases[request.client] != database) send({"SELECT", std::to_string(database)}, Status{"OK"});
    const auto selects = [](const CommandCall& call) { return call.is("SELECT"); };
    databases[request.client] = std::ranges::any_of(request.calls, selects) ? -1 : database;
    Protocol& spoken = protocols.try_emplace(request.client, Protocol::resp2).first->second;
    if (!request.calls.empty() && spoken != request.calls.front().protocol) {
      spoken = request.calls.front().protocol;
      send({"HELLO", spoken == Protocol::resp2 ? "2" : "3"}, std::nullopt);
    }
    for (const CommandCall& call : request.calls) {
      if (request.ran() && !call.failed()) spoken = protocol_chosen_by(call.command.args()).value_or(spoken);
    }
    if (!request.multi) {
      const CommandCall& call = request.calls.front();
      return send(call.command, call.reply != nullptr ? std::optional(*call.reply) : std::nullopt);
    }
    send({"MULTI"}, Status{"OK"});
    std::optional<Reply> replies = Array{};
    for (const CommandCall& call : request.calls) {
      // A subscription would change what its client may send, and what PING answers.
      if (!request.ran() || concerns_script_cache(call) || call.has(CommandSpec::changes_subscriptions) ||
          (call.is("PING") && call.reply != nullptr && call.reply->is<Array>()))
        continue;
      send(call.command, Status{"QUEUED"});
      if (call.reply == nullptr) replies.reset();
      if (replies) std::get<Array>(*replies).push_back(*call.reply);
    }
    send({"EXEC"}, request.ran() ? std::move(replies) : in_protocol(null_array, spoken));
  }

  void add_all(const ParsedHistory& parsed, const Subhistory& subhistory) {
    std::map<std::uint32_t, std::vector<OperationIndex>> watches;
    for (const AtomicRequest& request : subhistory) {
      if (is_checked(request))
        std::ranges::copy(request.watches, std::back_inserter(watches[request.client]));
    }
    for (std::size_t position = 0; position < subhistory.size(); ++position) {
      const AtomicRequest& request = subhistory[position];
      if (!is_checked(request)) continue;
      std::erase_if(watches[request.client], [&](OperationIndex watch) {
        if (watch < request.index) add(parsed.request(watch), std::nullopt);
        return watch < request.index;
      });
      add(request, position);
    }
  }
};

}  // namespace

Counterfactuals::Counterfactuals(const ParsedHistory& parsed, const AtomicRequest& culprit,
                                 std::span<const OperationIndex> order, const TraceCheckpoint& checkpoint,
                                 const CheckOptions& options)
    : parsed_(parsed),
      checkpoint_(checkpoint),
      options_(options),
      limits_(Limits::of(parsed)),
      violation_(culprit.return_ns, culprit.index) {
  gather(culprit, order);
  for (std::size_t position = 0; position < subhistory_.size(); ++position) {
    if (!culprit.precedes(subhistory_[position])) nearest_.push_back(position);
  }
  std::ranges::stable_sort(nearest_, {}, [&](std::size_t position) {
    const AtomicRequest& request = subhistory_[position];
    const double gap = static_cast<double>(request.lost ? request.call_ns : request.return_ns) -
                       static_cast<double>(culprit.return_ns);
    return std::tuple(request.index != culprit.index, std::abs(gap), subhistory_.size() - position);
  });
}

// Takes the latest requests of the order, all that are concurrent with the culprit, and a few later ones.
void Counterfactuals::gather(const AtomicRequest& culprit, std::span<const OperationIndex> order) {
  const History& history = parsed_.history();
  const auto earlier = order.first(order.size() - std::min(order.size(), limits_.earlier_requests));
  std::vector<bool> is_earlier(history.operations.size());
  std::int64_t cut_ns = std::numeric_limits<std::int64_t>::min();
  for (const OperationIndex index : earlier) {
    is_earlier[index] = true;
    cut_ns = std::max(cut_ns, parsed_[index].call_ns);
  }
  std::vector<OperationIndex> chosen;
  std::vector<std::pair<std::int64_t, OperationIndex>> later;
  for (OperationIndex index = 0; index < history.operations.size(); ++index) {
    const Operation& operation = parsed_[index];
    if (is_earlier[index] || !parsed_.ends_request(index) || operation.return_ns < cut_ns) continue;
    if (operation.call_ns <= culprit.return_ns) {
      chosen.push_back(index);
    } else {
      later.emplace_back(operation.call_ns, index);
    }
  }
  const auto later_end =
      later.begin() + static_cast<std::ptrdiff_t>(std::min(later.size(), limits_.later_requests));
  std::ranges::nth_element(later, later_end);
  for (const auto& [call_ns, index] : std::span(later.begin(), later_end)) chosen.push_back(index);
  make_set(chosen);

  for (const OperationIndex index : chosen) {
    AtomicRequest request = parsed_.request(index);
    const bool idle =
        !request.multi && request.keys().empty() && !request.reaches_far() && !request.runs_script();
    // An aborted EXEC is left out if the write that aborted it may lie before the subhistory starts.
    const bool unexplained = request.fate == AtomicRequest::Fate::aborted && !request.watches.empty() &&
                             parsed_[request.watches.front()].call_ns <= cut_ns;
    if (index == culprit.index || !(idle || unexplained)) subhistory_.push_back(std::move(request));
  }
  setup_.header = history.header;
  for (const Event& event : history.events) {
    if (event.kind == Event::Kind::restart && event.time_ns >= cut_ns) setup_.events.push_back(event);
  }
  if (!earlier.empty()) set_up(earlier);
}

// Replaces the earlier requests by a few commands that build the state which they left.
void Counterfactuals::set_up(std::span<const OperationIndex> earlier) {
  QualifiedKeys keys;
  std::int64_t time_ns = never_ns;
  for (const AtomicRequest& request : subhistory_) {
    std::ranges::move(request.keys(), std::back_inserter(keys));
    std::ranges::move(parsed_.watched_keys(request), std::back_inserter(keys));
    time_ns = std::min(
        time_ns, parsed_[request.watches.empty() ? request.index : request.watches.front()].call_ns - 1);
  }
  make_set(keys);
  Tracer tracer(parsed_.history(), options_);
  trace_slice_from(checkpoint_, parsed_, earlier, keys, tracer);

  setup_.clients.emplace_back();
  const auto add = [&](Command command) {
    setup_.operations.push_back({0, 0, time_ns, time_ns, std::move(command)});
  };
  for (const model::Key& key : tracer.store().keys()) {
    const model::KeyState& key_state = tracer.store().at(key);
    if (key.database < 0 || !key_state.value) continue;
    add({"SELECT", std::to_string(key.database)});
    setup_.operations.back().reply = Status{"OK"};
    for (Command& command : commands_to_rebuild(std::string(key.name), *key_state.value))
      add(std::move(command));
    if (key_state.deadline)
      add({"PEXPIRE", key.name,
           std::to_string(key_state.deadline->window.earliest_ms - time_ns / 1'000'000)});
  }
  setup_words_ = words_in(setup_);
}

// No experiment tells anything in fewer than three searches.
bool Counterfactuals::is_spent() const {
  return searches_given_up_ >= limits_.searches_given_up ||
         std::max(words_checked_, 3 * setup_words_) > limits_.words;
}

Counterfactuals::ReturnPoint Counterfactuals::reach_of(const Subhistory& subhistory) {
  return is_spent() ? no_reach : check(subhistory).reach;
}

Counterfactuals::Result Counterfactuals::check(const Subhistory& subhistory) {
  Result result{.reach = no_reach};
  HistoryBuilder builder{setup_};
  builder.add_all(parsed_, subhistory);
  words_checked_ += words_in(builder.history);
  const RedisVerdict verdict = check_within(limits_.steps, builder.history, options_);
  std::span<const OperationIndex> order;
  if (const auto* passed = std::get_if<checker::Linearizable>(&verdict)) {
    result.reach = {never_ns, std::numeric_limits<OperationIndex>::max()};
    order = passed->witness;
  } else if (const auto* failed = std::get_if<RedisViolation>(&verdict)) {
    if (const auto at = builder.positions.find(failed->culprit); at != builder.positions.end())
      result.reach = {subhistory[at->second].return_ns, subhistory[at->second].index};
    order = failed->order;
  } else {
    ++searches_given_up_;
  }
  for (const OperationIndex index : order) {
    const auto at = builder.positions.find(index);
    if (at == builder.positions.end() || is_word(builder.history.operations[index].command[0], "SELECT"))
      continue;
    std::erase(result.order, at->second);  // A blocking pop takes effect at its second step.
    result.order.push_back(at->second);
  }
  return result;
}

bool Counterfactuals::supports(ReturnPoint reach, Support least) {
  if (reach <= violation_) return false;
  if (!shows_violation_) shows_violation_ = reach_of(subhistory_) == violation_;
  if (!*shows_violation_ || least == Support::culprit) return *shows_violation_;
  if (!reach_without_culprit_) {
    Subhistory subhistory = subhistory_;
    forget_replies(subhistory[nearest_.front()]);
    reach_without_culprit_ = reach_of(subhistory);
  }
  if (is_spent() && reach_without_culprit_ == no_reach) return false;
  return least == Support::consistent ? reach >= *reach_without_culprit_ : reach > *reach_without_culprit_;
}

const AtomicRequest* Counterfactuals::find(const std::function<bool(const AtomicRequest&)>& is_suspect,
                                           const std::function<bool(Experiment&)>& succeeds) {
  std::size_t tried = 0;
  for (const std::size_t position : nearest_) {
    if (is_spent()) break;
    if (!is_suspect(subhistory_[position])) continue;
    if (Experiment experiment{*this, subhistory_, position}; succeeds(experiment))
      return &subhistory_[position];
    if (++tried == limits_.suspects) break;
  }
  return nullptr;
}

bool Experiment::has(Support least) const {
  const auto reach = counterfactuals.reach_of(requests);
  // A change that only moves the violation to the suspect's own reply explains nothing.
  return reach.second != requests[position].index && counterfactuals.supports(reach, least);
}

Trace Experiment::trace() const {
  Tracer tracer(counterfactuals.parsed_.history(), counterfactuals.options_);
  const ParsedHistory setup(counterfactuals.setup_);
  for (OperationIndex index = 0; index < setup.size(); ++index) tracer.run(setup.request(index));
  Trace steps;
  for (const std::size_t at : counterfactuals.check(requests).order)
    steps.push_back(tracer.run(requests[at]));
  return steps;
}

void forget_replies(AtomicRequest& request) {
  for (CommandCall& call : request.calls) call.reply = nullptr;
  // A transaction that ran no command says nothing but how it ended.
  if (request.fate == AtomicRequest::Fate::aborted || request.calls.empty())
    request.fate = AtomicRequest::Fate::discarded;
}

}  // namespace redlin::explaining
