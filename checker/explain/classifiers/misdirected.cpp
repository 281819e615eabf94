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
  const auto found = std::ranges::find_if(request.calls, [](const CommandCall& call) {
    return call.has(CommandSpec::runs_script) &&
           std::ranges::any_of(call.command.args(), [](std::string_view word) {
             return to_upper(word).find("SELECT") != std::string::npos;
           });
  });
  return request.ran() && found != request.calls.end() ? &*found : nullptr;
}

// Moves the commands that follow a script's SELECT to another database, until their client selects one.
void leak_selection(Subhistory& subhistory, std::size_t position, int database) {
  const CommandCall script = *selecting_script(subhistory[position]);
  for (AtomicRequest& request : std::span(subhistory).subspan(position)) {
    for (CommandCall& call : request.calls) {
      if (request.client != subhistory[position].client || call.origin <= script.origin) continue;
      if (call.database != script.database || call.is("SELECT")) return;
      call.database = database;
    }
  }
}

MaybeDiagnosis leaked_selection(ViolationContext& context) {
  const auto selects = [](const AtomicRequest& request) { return selecting_script(request) != nullptr; };
  if (!selects(context.culprit) && std::ranges::none_of(context.steps, selects, &TracedRequest::request))
    return std::nullopt;
  const AtomicRequest* request =
      context.find_suspect(selects, [&](const Subhistory& subhistory, std::size_t position) {
        return std::ranges::any_of(std::views::iota(0, model::database_count), [&](int database) {
          Subhistory moved = subhistory;
          leak_selection(moved, position, database);
          return context.counterfactuals().fits_later_replies(context.counterfactuals().check(moved));
        });
      });
  if (request == nullptr) return std::nullopt;
  const OperationIndex script = selecting_script(*request)->origin;
  return Diagnosis{
      "wrong-database",
      {script},
      context.as_if(fmt::format("the SELECT inside the script of {} had moved its caller to another database",
                                context.formatter.operation(script))),
      {request->index, script},
      true};
}

MaybeDiagnosis read_of_other_database(const ViolationContext& context) {
  // A value that the key itself once had, as before a MOVE, is more likely stale.
  if (!context.reveals_state() || context.modelled.fits || context.missed_write()) return std::nullopt;
  const auto is_earlier_write = [&](const KeyEffect& each) {
    return each.touched && each.call < context.wrong_call;
  };
  if (std::ranges::any_of(context.modelled.effects, is_earlier_write)) return std::nullopt;
  for (int database = 0; database < model::database_count; ++database) {
    KeyVersions versions;
    QualifiedKeys same_names;
    for (const QualifiedKey& key : context.keys) {
      versions[key] = context.tracer.at({database, key.name});
      if (key.database != database && versions[key].value) same_names.push_back({database, key.name});
    }
    const auto write = same_names.empty() ? std::nullopt : context.last_write(same_names);
    if (!write || !context.fits(versions)) continue;
    Diagnosis diagnosis{
        "wrong-database",
        {context.wrong_origin()},
        fmt::format("{}, which is right for database {}, but its client had selected database {}.",
                    context.answer(), database, context.parsed.database(context.culprit.index)),
        {},
        true};
    diagnosis.show(*write);
    return diagnosis;
  }
  return std::nullopt;
}

bool writes_key_of(const AtomicRequest& writer, const AtomicRequest& other) {
  return std::ranges::any_of(other.keys(), [&](const QualifiedKey& key) {
    return std::ranges::any_of(writer.calls, [&](const CommandCall& call) { return call.names(key, true); });
  });
}

// The request right behind another in a pipeline, if their order matters.
const AtomicRequest* follower_of(const Subhistory& subhistory, const AtomicRequest& first) {
  const auto next = std::ranges::find_if(subhistory, [&](const AtomicRequest& each) {
    return each.client == first.client && each.index > first.index;
  });
  const bool pipelined = next != subhistory.end() && next->call_ns <= first.return_ns && !next->lost &&
                         first.watches.empty() && next->watches.empty();
  return pipelined && (writes_key_of(first, *next) || writes_key_of(*next, first)) ? &*next : nullptr;
}

// A command of another client, on other keys and in flight beside the culprit, that is owed the culprit's
// reply.
MaybeDiagnosis misrouted_reply(const ViolationContext& context, bool swapped) {
  if (!context.reveals_state() || context.wrong() == nullptr || !is_plain(*context.wrong()))
    return std::nullopt;
  for (const TracedRequest& step : std::views::reverse(context.steps)) {
    const AtomicRequest& other = step.request;
    if (other.client == context.culprit.client || !other.overlaps(context.culprit) ||
        step.uses(context.wrong_keys()))
      continue;
    for (std::size_t call = 0; call < step.replies.size(); ++call) {
      const Reply* got = other.calls[call].reply;
      const bool owed = equivalent(step.replies[call], context.observed());
      const bool holds = swapped ? owed && got != nullptr && equivalent(*got, context.expected())
                                 : owed || (got != nullptr && equivalent(*got, context.observed()));
      if (!holds) continue;
      Diagnosis diagnosis{
          "reply-misrouted",
          {context.wrong_origin()},
          context.as_if(fmt::format("it had {} {}, which was in flight at the same time",
                                    swapped ? "swapped replies with" : "been given the reply to",
                                    context.formatter.call(other, call))),
          {other.index, other.calls[call].origin},
          true};
      if (const auto write = context.last_write(other.only(call).keys())) diagnosis.show(*write);
      return diagnosis;
    }
  }
  return std::nullopt;
}

}  // namespace

MaybeDiagnosis blame_database(ViolationContext& context) {
  if (auto diagnosis = leaked_selection(context)) return diagnosis;
  return read_of_other_database(context);
}

MaybeDiagnosis blame_pipeline(ViolationContext& context) {
  if (!context.reveals_state()) return std::nullopt;
  Counterfactuals& counterfactuals = context.counterfactuals();
  const AtomicRequest* first = context.find_suspect(
      [&](const AtomicRequest& request) {
        const AtomicRequest* next = follower_of(counterfactuals.subhistory(), request);
        return next != nullptr && (context.may_affect(request) || context.may_affect(*next));
      },
      [&](Subhistory& subhistory, std::size_t position) {
        AtomicRequest& ahead = subhistory[position];
        AtomicRequest& behind =
            subhistory[static_cast<std::size_t>(follower_of(subhistory, ahead) - subhistory.data())];
        const bool plain = std::ranges::all_of(ahead.calls, is_plain);
        std::swap(ahead.calls, behind.calls);
        std::swap(ahead.multi, behind.multi);
        std::swap(ahead.fate, behind.fate);
        ahead.return_ns = behind.return_ns;
        const CounterfactualResult result = counterfactuals.check(subhistory);
        return result.reach > return_point_of(behind) &&
               (plain ? counterfactuals.fits_later_replies(result)
                      : counterfactuals.is_needed_by_later_replies(result));
      });
  if (first == nullptr) return std::nullopt;
  const AtomicRequest& second = *follower_of(counterfactuals.subhistory(), *first);
  const auto called = [&](const AtomicRequest& request) {
    return request.index == context.culprit.index ? "it" : context.formatter.operation(request.index);
  };
  return Diagnosis{"pipeline-reordered",
                   {first->may_write() ? first->index : second.index},
                   context.as_if(fmt::format("{} had run before {}, which was ahead of it in the pipeline",
                                             called(second), context.formatter.brief(first->index))),
                   {first->index, second.index},
                   true};
}

MaybeDiagnosis blame_swapped_replies(ViolationContext& context) { return misrouted_reply(context, true); }

// Without a swap to confirm it, only a distinctive value can be recognized as another client's reply.
MaybeDiagnosis blame_routing(ViolationContext& context) {
  const bool is_value = context.observed().is<Bulk>() && !is_trivial(context.observed());
  return is_value ? misrouted_reply(context, false) : std::nullopt;
}

}  // namespace redlin::explaining
