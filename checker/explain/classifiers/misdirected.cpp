// A command or a reply that went astray: to another database, another place in line, or another client.
#include <ranges>

#include <fmt/core.h>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/plain_commands.h"
#include "model/action.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

// The script, among a request's calls, that selects a database.
const CommandCall* selecting_script(const AtomicRequest& request) {
  const auto selects = [](std::string_view word) {
    return to_upper(word).find("SELECT") != std::string::npos;
  };
  const auto found = std::ranges::find_if(request.calls, [&](const CommandCall& call) {
    return call.is_script() && std::ranges::any_of(call.command.args(), selects);
  });
  return request.ran() && found != request.calls.end() ? &*found : nullptr;
}

// Moves the commands that follow the suspect's script to another database, until their client selects one.
Experiment leak_select(Experiment experiment, int database) {
  const CommandCall script = *selecting_script(experiment.suspect());
  for (AtomicRequest& request : experiment.requests) {
    for (CommandCall& call : request.calls) {
      if (request.client != experiment.suspect().client || call.origin <= script.origin) continue;
      if (call.database != script.database || call.is("SELECT")) return experiment;
      call.database = database;
    }
  }
  return experiment;
}

bool writes_key_of(const AtomicRequest& writer, const AtomicRequest& other) {
  return std::ranges::any_of(other.keys(), [&](const QualifiedKey& key) {
    return std::ranges::any_of(writer.calls, [&](const CommandCall& call) { return call.names(key, true); });
  });
}

// The position of the request right behind another in a pipeline, if their order matters.
std::optional<std::size_t> follower_of(const Subhistory& requests, const AtomicRequest& first) {
  const auto next = std::ranges::find_if(requests, [&](const AtomicRequest& each) {
    return each.client == first.client && each.index > first.index;
  });
  const bool pipelined = next != requests.end() && next->call_ns <= first.return_ns && !next->lost &&
                         first.watches.empty() && next->watches.empty();
  if (!pipelined || !(writes_key_of(first, *next) || writes_key_of(*next, first))) return std::nullopt;
  return next - requests.begin();
}

// A command of another client, on other keys and in flight beside the culprit, that is owed the culprit's
// reply.
MaybeDiagnosis misrouted_reply(const ViolationContext& context, bool swapped) {
  if (!context.reveals_state() || context.wrong() == nullptr || !is_plain(*context.wrong()))
    return std::nullopt;
  for (const TracedRequest& step : std::views::reverse(context.steps)) {
    const AtomicRequest& other = step.request;
    if (!other.overlaps(context.culprit) || step.uses(context.wrong_keys())) continue;
    for (std::size_t call = 0; call < step.replies.size(); ++call) {
      const Reply* got = other.calls[call].reply;
      const bool owed = equivalent(step.replies[call], context.observed());
      const bool holds = swapped ? owed && got != nullptr && equivalent(*got, context.expected())
                                 : owed || (got != nullptr && equivalent(*got, context.observed()));
      if (!holds) continue;
      const auto write = context.last_write(other.only(call).keys());
      return context.as_if(
          "reply-misrouted", context.wrong_origin(),
          fmt::format("it had been given the reply to {}, which was in flight at the same time",
                      context.formatter.call(other, call)),
          {other.calls[call].origin, write ? write->origin() : other.index});
    }
  }
  return std::nullopt;
}

}  // namespace

MaybeDiagnosis blame_leaked_select(ViolationContext& context) {
  const AtomicRequest* request = context.counterfactuals().find(selecting_script, [](Experiment& experiment) {
    return std::ranges::any_of(std::views::iota(0, model::database_count), [&](int database) {
      return leak_select(experiment, database).has(Support::consistent);
    });
  });
  if (request == nullptr) return std::nullopt;
  const OperationIndex script = selecting_script(*request)->origin;
  return context.as_if(
      "wrong-database", script,
      context.say("the SELECT inside the script of {} had moved its caller to another database", script));
}

MaybeDiagnosis blame_other_database(ViolationContext& context) {
  // A value that the key itself once had, as before a MOVE, is more likely stale.
  if (!context.reveals_state() || context.modelled.fits || context.missed_write()) return std::nullopt;
  for (int database = 0; database < model::database_count; ++database) {
    KeyVersions versions;
    for (const QualifiedKey& key : context.keys) versions[key] = context.tracer.at({database, key.name});
    for (const QualifiedKey& key : context.wrong_keys()) {
      if (key.database == database || !versions[key].value || !context.fits(versions)) continue;
      const auto write = context.last_write(QualifiedKeys{{database, key.name}});
      if (!write) continue;
      return context.as_if("wrong-database", context.wrong_origin(),
                           fmt::format("it had run in database {} and not {}", database, key.database),
                           {write->origin()});
    }
  }
  return std::nullopt;
}

MaybeDiagnosis blame_pipeline(ViolationContext& context) {
  if (!context.reveals_state()) return std::nullopt;
  const Subhistory& requests = context.counterfactuals().subhistory();
  const AtomicRequest* first = context.counterfactuals().find(
      [&](const AtomicRequest& request) {
        const auto next = follower_of(requests, request);
        return next && (context.may_affect(request) || context.may_affect(requests[*next]));
      },
      [&](Experiment& experiment) {
        AtomicRequest& ahead = experiment.suspect();
        AtomicRequest& behind = experiment.requests[*follower_of(requests, ahead)];
        const bool plain = std::ranges::all_of(ahead.calls, is_plain);
        std::swap(ahead.calls, behind.calls);
        std::swap(ahead.multi, behind.multi);
        std::swap(ahead.fate, behind.fate);
        ahead.return_ns = behind.return_ns;
        ahead.index = behind.index;
        return experiment.has(needed_support(plain));
      });
  if (first == nullptr) return std::nullopt;
  const OperationIndex second = requests[*follower_of(requests, *first)].index;
  return context.as_if(
      "pipeline-reordered", first->may_write() ? first->index : second,
      fmt::format("{} had run before {}, which was ahead of it in the pipeline",
                  second == context.culprit.index ? "it" : context.formatter.operation(second),
                  context.formatter.brief(first->index)),
      {first->index, second});
}

MaybeDiagnosis blame_swapped_replies(ViolationContext& context) { return misrouted_reply(context, true); }

// Without a swap to confirm it, only a distinctive value can be recognized as another client's reply.
MaybeDiagnosis blame_routing(ViolationContext& context) {
  const bool is_value = context.observed().is<Bulk>() && !is_trivial(context.observed());
  return is_value ? misrouted_reply(context, false) : std::nullopt;
}

}  // namespace redlin::explaining
