// A command or a reply that went astray: to another database, another place in line, or another client.
#include <ranges>

#include <fmt/core.h>

#include "checker/explain/coincidence.h"
#include "checker/explain/theories/theories.h"
#include "model/action.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

// The script, among a request's calls, that selects a database.
const Call* selecting_script(const Request& request) {
  const auto found = std::ranges::find_if(request.calls, [](const Call& call) {
    return call.has(CommandSpec::runs_script) &&
           std::ranges::any_of(call.command.args(), [](std::string_view word) {
             return to_upper(word).find("SELECT") != std::string::npos;
           });
  });
  return request.ran() && found != request.calls.end() ? &*found : nullptr;
}

// Moves the commands that follow a script's SELECT to another database, until their client selects one.
void leak_selection(Cast& cast, std::size_t position, int database) {
  const Call script = *selecting_script(cast[position]);
  for (Request& request : std::span(cast).subspan(position)) {
    for (Call& call : request.calls) {
      if (request.client != cast[position].client || call.origin <= script.origin) continue;
      if (call.database != script.database || call.is("SELECT")) return;
      call.database = database;
    }
  }
}

Theory leaked_selection(Inquiry& inquiry) {
  const auto selects = [](const Request& request) { return selecting_script(request) != nullptr; };
  if (!selects(inquiry.culprit) && std::ranges::none_of(inquiry.steps, selects, &Step::request))
    return std::nullopt;
  const Request* request = inquiry.find_suspect(selects, [&](const Cast& cast, std::size_t position) {
    return std::ranges::any_of(std::views::iota(0, model::database_count), [&](int database) {
      Cast moved = cast;
      leak_selection(moved, position, database);
      return inquiry.stage().is_borne_out(inquiry.stage().rehearse(moved));
    });
  });
  if (request == nullptr) return std::nullopt;
  const OperationIndex script = selecting_script(*request)->origin;
  return Finding{
      "wrong-database",
      {script},
      inquiry.as_if(fmt::format("the SELECT inside the script of {} had moved its caller to another database",
                                inquiry.words.operation(script))),
      {request->index, script},
      true};
}

Theory namesake_read(const Inquiry& inquiry) {
  // A value that the key itself once had, as before a MOVE, is more likely stale.
  if (!inquiry.is_telling() || inquiry.modelled.fits || inquiry.missed_write()) return std::nullopt;
  const auto is_earlier_write = [&](const Effect& each) {
    return each.touched && each.call < inquiry.wrong_call;
  };
  if (std::ranges::any_of(inquiry.modelled.effects, is_earlier_write)) return std::nullopt;
  for (int database = 0; database < model::database_count; ++database) {
    Versions versions;
    KeyNames namesakes;
    for (const KeyName& key : inquiry.keys) {
      versions[key] = inquiry.tracer.at({database, key.name});
      if (key.database != database && versions[key].value) namesakes.push_back({database, key.name});
    }
    const auto write = namesakes.empty() ? std::nullopt : inquiry.last_write(namesakes);
    if (!write || !inquiry.fits(versions)) continue;
    Finding finding{
        "wrong-database",
        {inquiry.wrong_origin()},
        fmt::format("{}, which is right for database {}, but its client had selected database {}.",
                    inquiry.answer(), database, inquiry.outline.database(inquiry.culprit.index)),
        {},
        true};
    finding.show(*write);
    return finding;
  }
  return std::nullopt;
}

bool writes_key_of(const Request& writer, const Request& other) {
  return std::ranges::any_of(other.keys(), [&](const KeyName& key) {
    return std::ranges::any_of(writer.calls, [&](const Call& call) { return call.names(key, true); });
  });
}

// The request right behind another in a pipeline, if their order matters.
const Request* follower_of(const Cast& cast, const Request& first) {
  const auto next = std::ranges::find_if(
      cast, [&](const Request& each) { return each.client == first.client && each.index > first.index; });
  const bool pipelined = next != cast.end() && next->call_ns <= first.return_ns && !next->lost &&
                         first.watches.empty() && next->watches.empty();
  return pipelined && (writes_key_of(first, *next) || writes_key_of(*next, first)) ? &*next : nullptr;
}

// A command of another client, on other keys and in flight beside the culprit, that is owed the culprit's
// reply.
Theory misrouted_reply(const Inquiry& inquiry, bool swapped) {
  if (!inquiry.is_telling() || inquiry.wrong() == nullptr || !is_plain(*inquiry.wrong())) return std::nullopt;
  for (const Step& step : std::views::reverse(inquiry.steps)) {
    const Request& other = step.request;
    if (other.client == inquiry.culprit.client || !other.overlaps(inquiry.culprit) ||
        step.uses(inquiry.wrong_keys()))
      continue;
    for (std::size_t call = 0; call < step.replies.size(); ++call) {
      const Reply* got = other.calls[call].reply;
      const bool owed = equivalent(step.replies[call], inquiry.observed());
      const bool holds = swapped ? owed && got != nullptr && equivalent(*got, inquiry.expected())
                                 : owed || (got != nullptr && equivalent(*got, inquiry.observed()));
      if (!holds) continue;
      Finding finding{"reply-misrouted",
                      {inquiry.wrong_origin()},
                      inquiry.as_if(fmt::format("it had {} {}, which was in flight at the same time",
                                                swapped ? "swapped replies with" : "been given the reply to",
                                                inquiry.words.call(other, call))),
                      {other.index, other.calls[call].origin},
                      true};
      if (const auto write = inquiry.last_write(other.only(call).keys())) finding.show(*write);
      return finding;
    }
  }
  return std::nullopt;
}

}  // namespace

Theory blame_database(Inquiry& inquiry) {
  if (auto finding = leaked_selection(inquiry)) return finding;
  return namesake_read(inquiry);
}

Theory blame_pipeline(Inquiry& inquiry) {
  if (!inquiry.is_telling()) return std::nullopt;
  Stage& stage = inquiry.stage();
  const Request* first = inquiry.find_suspect(
      [&](const Request& request) {
        const Request* next = follower_of(stage.cast(), request);
        return next != nullptr && (inquiry.may_affect(request) || inquiry.may_affect(*next));
      },
      [&](Cast& cast, std::size_t position) {
        Request& ahead = cast[position];
        Request& behind = cast[static_cast<std::size_t>(follower_of(cast, ahead) - cast.data())];
        const bool plain = std::ranges::all_of(ahead.calls, is_plain);
        std::swap(ahead.calls, behind.calls);
        std::swap(ahead.multi, behind.multi);
        std::swap(ahead.fate, behind.fate);
        ahead.return_ns = behind.return_ns;
        const Rehearsal rehearsal = stage.rehearse(cast);
        return rehearsal.reach > reach_of(behind) &&
               (plain ? stage.is_borne_out(rehearsal) : stage.is_confirmed(rehearsal));
      });
  if (first == nullptr) return std::nullopt;
  const Request& second = *follower_of(stage.cast(), *first);
  const auto called = [&](const Request& request) {
    return request.index == inquiry.culprit.index ? "it" : inquiry.words.operation(request.index);
  };
  return Finding{"pipeline-reordered",
                 {first->may_write() ? first->index : second.index},
                 inquiry.as_if(fmt::format("{} had run before {}, which was ahead of it in the pipeline",
                                           called(second), inquiry.words.brief(first->index))),
                 {first->index, second.index},
                 true};
}

Theory blame_swapped_replies(Inquiry& inquiry) { return misrouted_reply(inquiry, true); }

// With no swap to confirm it, only a value can be told to be another's.
Theory blame_routing(Inquiry& inquiry) {
  const bool is_value = inquiry.observed().is<Bulk>() && !is_bland(inquiry.observed());
  return is_value ? misrouted_reply(inquiry, false) : std::nullopt;
}

}  // namespace redlin::explaining
