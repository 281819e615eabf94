// Faults in what a server keeps for each connection: its transaction, its database, and its place in line.
#include <fmt/core.h>

#include "checker/explain/inquiry.h"
#include "model/action.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

using Part = Outline::Part;

bool is_queued_reply(const Reply& reply) {
  return reply.is<Status>() && reply.as<Status>()->text == "QUEUED";
}

bool has_code(const Reply& reply, std::string_view code) {
  return reply.is<Error>() && reply.as<Error>()->code() == code;
}

// The latest of the client's operations before `index` that `is_wanted`.
template <class Predicate>
std::optional<OperationIndex> last_own(const Outline& outline, OperationIndex index, Predicate is_wanted) {
  auto at = outline.previous(index);
  while (at && !is_wanted(*at)) at = outline.previous(*at);
  return at;
}

// The culprit's place in its client's transactions.
struct Standing {
  std::optional<OperationIndex> multi;     // The latest.
  std::optional<OperationIndex> ending;    // Of that transaction, before the culprit.
  std::optional<OperationIndex> rejected;  // In it, before the culprit.
  [[nodiscard]] bool inside() const { return multi && !ending; }
};

Standing standing_of(const Outline& outline, OperationIndex index) {
  Standing standing;
  standing.multi = last_own(outline, index, [&](OperationIndex at) {
    if (outline.part(at) == Part::ending) standing.ending = at;
    // A command that has no row in the table, or a wrong count of arguments, is the likelier cause.
    const bool malformed =
        outline.part(at) == Part::rejected && outline.request(at).calls.front().spec == nullptr;
    if (malformed || (outline.part(at) == Part::rejected && !standing.rejected)) standing.rejected = at;
    return outline.part(at) == Part::multi;
  });
  return standing;
}

// The MULTI of another client whose transaction was open while the culprit ran.
std::optional<OperationIndex> foreign_multi(const Inquiry& inquiry) {
  std::map<std::uint32_t, OperationIndex> open;
  for (OperationIndex index = 0; index < inquiry.outline.history().operations.size(); ++index) {
    const Operation& operation = inquiry.outline[index];
    if (operation.client == inquiry.culprit.client || operation.call_ns > inquiry.culprit.return_ns) continue;
    if (inquiry.outline.part(index) == Part::multi) open[operation.client] = index;
    if (inquiry.outline.part(index) == Part::ending && operation.return_ns < inquiry.culprit.call_ns) {
      open.erase(operation.client);
    }
  }
  return open.empty() ? std::nullopt : std::optional(open.begin()->second);
}

Finding queued_outside(const Inquiry& inquiry, const Standing& standing, const std::string& answer) {
  const Words& words = inquiry.words;
  const auto foreign = foreign_multi(inquiry);
  const bool just_ended =
      standing.ending && standing.ending == inquiry.outline.previous(inquiry.culprit.index);
  if (foreign && !just_ended) {
    return {"shared-connection",
            {*foreign},
            fmt::format("{} outside any transaction of its own, while the one begun by {} was open.", answer,
                        words.operation(*foreign)),
            {*foreign}};
  }
  if (!standing.ending)
    return {"multi-state-wrong", {}, answer + ", though its client had begun no transaction."};
  return {"multi-state-wrong",
          {*standing.ending},
          fmt::format("{}, though {} had ended the transaction.", answer, words.brief(*standing.ending)),
          {*standing.ending}};
}

Finding left_early(const Inquiry& inquiry, const Standing& standing, const std::string& answer) {
  Finding finding{"multi-state-wrong",
                  {*standing.multi},
                  fmt::format("{}, as if the transaction begun by {} were over", answer,
                              inquiry.words.brief(*standing.multi)),
                  {*standing.multi}};
  if (standing.rejected) {
    finding.sentence +=
        fmt::format("; the refusal of {} does not end it", inquiry.words.brief(*standing.rejected));
    finding.evidence.push_back(*standing.rejected);
  }
  finding.sentence += ".";
  return finding;
}

Theory blame_queueing(const Inquiry& inquiry, const Standing& standing, const std::string& answer) {
  const OperationIndex index = inquiry.culprit.index;
  const Reply& reply = *inquiry.outline[index].reply;
  const Reply& right = inquiry.failed.allowed.front();
  if (reply.is<Error>() && right.is<Error>()) return std::nullopt;
  if (is_queued_reply(reply)) {
    return Finding{"missing-error",
                   {index, *standing.multi},
                   fmt::format("{}, but inside MULTI Redis refuses it at once with {}.", answer,
                               inquiry.words.reply(right)),
                   {*standing.multi}};
  }
  if (!reply.is<Error>()) return left_early(inquiry, standing, answer);
  Finding finding{"runtime-error-mishandled",
                  {*standing.multi},
                  answer +
                      " when it was queued, which dooms the whole transaction; Redis queues it, and fails at "
                      "most this one command when EXEC runs it.",
                  {*standing.multi}};
  // After a refusal, a server that has left MULTI runs the command, and so may meet its run-time error.
  return standing.rejected && has_code(reply, "WRONGTYPE") ? left_early(inquiry, standing, answer) : finding;
}

Theory blame_ending(const Inquiry& inquiry, const Standing& standing, const std::string& answer) {
  const OperationIndex index = inquiry.culprit.index;
  const Reply& reply = *inquiry.outline[index].reply;
  const Reply& right = inquiry.failed.allowed.front();
  if (has_code(right, "EXECABORT") && !reply.is<Error>() && standing.rejected) {
    return Finding{"queue-error-ignored",
                   {index},
                   fmt::format("{} rather than EXECABORT, though {} was refused while queueing.", answer,
                               inquiry.words.brief(*standing.rejected)),
                   {*standing.rejected}};
  }
  if (has_code(reply, "ERR") && reply.as<Error>()->text.find("without MULTI") != std::string::npos) {
    return left_early(inquiry, standing, answer);
  }
  if (has_code(reply, "EXECABORT") && !right.is<Error>()) {
    Finding finding{
        "runtime-error-mishandled", {index}, answer + ", though no command was refused while queueing."};
    if (!standing.rejected) return finding;
    return Finding{"unexpected-error",
                   {index, *standing.rejected},
                   fmt::format("{}, but the refusal of {} does not discard a transaction.", answer,
                               inquiry.words.brief(*standing.rejected)),
                   {*standing.rejected}};
  }
  const bool emptied = reply.is<Array>() && reply.as<Array>()->empty() && !inquiry.culprit.calls.empty();
  const bool null_string_sent = reply.is<Null>() && *reply.as<Null>() == null_string;
  if (null_string_sent || (right.is<Null>() && (emptied || reply.is<Error>()))) {
    return Finding{"abort-reply-shape",
                   {},
                   fmt::format("{} answered {}, but an EXEC that its watch aborts answers a null array.",
                               inquiry.words.operation(index),
                               reply.is<Null>() ? "a null string" : inquiry.words.reply(reply)),
                   {}};
  }
  if (reply.is<Array>() && reply.as<Array>()->size() != inquiry.culprit.calls.size()) {
    return Finding{"multi-state-wrong",
                   {index},
                   fmt::format("{}, which is {} replies for {} queued commands.", answer,
                               reply.as<Array>()->size(), inquiry.culprit.calls.size())};
  }
  return std::nullopt;
}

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

bool conflict(const Request& writer, const Request& other) {
  return std::ranges::any_of(other.keys(), [&](const KeyName& key) {
    return std::ranges::any_of(writer.calls, [&](const Call& call) { return call.names(key, true); });
  });
}

}  // namespace

Theory blame_connection_state(Inquiry& inquiry) {
  const OperationIndex index = inquiry.culprit.index;
  const Operation& operation = inquiry.outline[index];
  if (!operation.reply) return std::nullopt;
  const Reply& reply = *operation.reply;
  const Standing standing = standing_of(inquiry.outline, index);
  const std::string answer =
      fmt::format("{} answered {}", inquiry.words.operation(index), inquiry.words.reply(reply));
  const Part part = inquiry.outline.part(index);
  if (!standing.inside()) {
    const bool as_if_inside =
        (is_queued_reply(reply) && !inquiry.culprit.runs_script()) ||
        (part == Part::stray && (!reply.is<Error>() || has_code(reply, "EXECABORT"))) ||
        (reply.is<Error>() && reply.as<Error>()->text.find("MULTI") != std::string::npos &&
         (is_word(operation.command[0], "MULTI") || is_word(operation.command[0], "WATCH")));
    return as_if_inside ? Theory(queued_outside(inquiry, standing, answer)) : std::nullopt;
  }
  if (inquiry.failed.allowed.empty()) return std::nullopt;
  const bool ends = part == Part::ending || is_word(operation.command[0], "DISCARD");
  return ends ? blame_ending(inquiry, standing, answer) : blame_queueing(inquiry, standing, answer);
}

Theory blame_script_cache(Inquiry& inquiry) {
  const Outline& outline = inquiry.outline;
  const Words& words = inquiry.words;
  for (std::size_t at = 0; at < inquiry.culprit.calls.size(); ++at) {
    const Call& call = inquiry.culprit.calls[at];
    const Command& command = outline[call.origin].command;
    const bool by_hash = to_upper(command[0]).starts_with("EVALSHA") || call.is("SCRIPT EXISTS");
    if (!by_hash || call.reply == nullptr || call.spec == nullptr || inquiry.failed.allowed.empty()) continue;
    const Reply* right = &inquiry.failed.allowed.front();
    if (inquiry.culprit.multi) {
      if (!right->is<Array>() || at >= right->as<Array>()->size()) continue;
      right = &(*right->as<Array>())[at];
    }
    const bool missed = has_code(*call.reply, "NOSCRIPT");
    if (call.is("SCRIPT EXISTS") ? equivalent(*call.reply, *right) : missed == has_code(*right, "NOSCRIPT"))
      continue;

    Finding finding{"script-cache-wrong", {call.origin}};
    const auto hashes = call.is("SCRIPT EXISTS") ? command.args().subspan(2) : command.args().subspan(1, 1);
    const auto is_asked_for = [&](std::string_view source) {
      return std::ranges::count(hashes, sha1_hex(source), to_lower) > 0;
    };
    std::string cause;
    for (const OperationIndex index : inquiry.order) {
      const Request request = outline.request(index);
      for (const Call& earlier : request.calls) {
        const bool caches =
            (earlier.is("SCRIPT LOAD") && is_asked_for(earlier.command[2])) ||
            (earlier.command == outline[earlier.origin].command &&
             (earlier.is("EVAL") || earlier.is("EVAL_RO")) && is_asked_for(earlier.command[1]));
        if (!request.ran() || !(caches || earlier.is("SCRIPT FLUSH"))) continue;
        cause = fmt::format("{} had {}", words.operation(index),
                            caches ? "cached the script" : "emptied the cache");
        finding.evidence = {index};
      }
    }
    finding.sentence =
        fmt::format("{} answered {}, though {}.", words.call(inquiry.culprit, at), words.reply(*call.reply),
                    cause.empty() ? "no command had cached the script" : cause);
    return finding;
  }
  return std::nullopt;
}

Theory blame_database(Inquiry& inquiry) {
  const auto selects = [](const Request& request) { return selecting_script(request) != nullptr; };
  if (selects(inquiry.culprit) || std::ranges::any_of(inquiry.steps, selects, &Step::request)) {
    int database = 0;
    const auto script = inquiry.find_suspect(selects, [&](const Cast& cast, std::size_t position) {
      for (database = 0; database < model::database_count; ++database) {
        Cast moved = cast;
        leak_selection(moved, position, database);
        if (inquiry.stage().is_borne_out(inquiry.stage().rehearse(moved))) return true;
      }
      return false;
    });
    if (script) {
      const Request& request = inquiry.stage().cast()[*script];
      return Finding{
          "wrong-database",
          {selecting_script(request)->origin},
          fmt::format(
              "{}, as if the SELECT inside the script of {} had moved its caller to another database.",
              inquiry.answer(), inquiry.words.operation(request.index)),
          {request.index},
          true};
    }
  }
  for (int database = 0; database < model::database_count && !inquiry.modelled.fits; ++database) {
    std::map<KeyName, model::Slot> versions;
    KeyNames namesakes;
    for (const KeyName& key : inquiry.keys) {
      versions[key] = inquiry.tracer.at({database, key.name});
      if (key.database != database && versions[key].value) namesakes.push_back({database, key.name});
    }
    const Step* write = namesakes.empty() ? nullptr : inquiry.last_write(namesakes);
    if (write == nullptr || !inquiry.fits(versions)) continue;
    return Finding{"wrong-database",
                   {inquiry.wrong_origin()},
                   fmt::format("{}, which is right for database {}, but it ran in database {}.",
                               inquiry.answer(), database, inquiry.outline.database(inquiry.culprit.index)),
                   {write->request.index},
                   true};
  }
  return std::nullopt;
}

Theory blame_pipeline(Inquiry& inquiry) {
  Stage& stage = inquiry.stage();
  const auto follower = [&](const Request& first) -> const Request* {
    const auto next = std::ranges::find_if(stage.cast(), [&](const Request& each) {
      return each.client == first.client && each.index > first.index;
    });
    const bool pipelined = next != stage.cast().end() && next->call_ns <= first.return_ns && !next->lost &&
                           first.watches.empty() && next->watches.empty();
    return pipelined && (conflict(first, *next) || conflict(*next, first)) ? &*next : nullptr;
  };
  const auto found = inquiry.find_suspect(
      [&](const Request& request) {
        const Request* next = follower(request);
        return next != nullptr && (inquiry.may_affect(request) || inquiry.may_affect(*next));
      },
      [&](Cast& cast, std::size_t position) {
        const Request* next = follower(stage.cast()[position]);
        Request& first = cast[position];
        Request& second = cast[static_cast<std::size_t>(next - stage.cast().data())];
        std::swap(first.calls, second.calls);
        std::swap(first.multi, second.multi);
        std::swap(first.fate, second.fate);
        first.return_ns = second.return_ns;
        const Rehearsal rehearsal = stage.rehearse(cast);
        return stage.is_borne_out(rehearsal) && rehearsal.reach > std::pair(next->return_ns, next->index);
      });
  if (!found) return std::nullopt;
  const Request& first = stage.cast()[*found];
  const Request& second = *follower(first);
  return Finding{
      "pipeline-reordered",
      {first.may_write() ? first.index : second.index},
      fmt::format("{}, as if {} had run after {}, which was sent behind it in the same pipeline.",
                  inquiry.answer(), inquiry.words.operation(first.index), inquiry.words.brief(second.index)),
      {first.index, second.index},
      true};
}

Theory blame_routing(Inquiry& inquiry) {
  if (!inquiry.observed().is<Bulk>()) return std::nullopt;
  for (auto step = inquiry.steps.rbegin(); step != inquiry.steps.rend(); ++step) {
    const Request& other = step->request;
    if (other.client == inquiry.culprit.client || !other.overlaps(inquiry.culprit) ||
        step->uses(inquiry.keys))
      continue;
    for (std::size_t call = 0; call < step->replies.size(); ++call) {
      const Reply& reply =
          other.calls[call].reply != nullptr ? *other.calls[call].reply : step->replies[call];
      if (!equivalent(reply, inquiry.observed())) continue;
      Finding finding{
          "reply-misrouted",
          {inquiry.wrong_origin()},
          fmt::format("{} rather than {}: that is the reply to {}, which was in flight at the same time.",
                      inquiry.answer(), inquiry.words.reply(inquiry.expected()),
                      inquiry.words.call(other, call)),
          {other.index},
          true};
      if (const Step* write = inquiry.last_write(other.keys()))
        finding.evidence.push_back(write->request.index);
      return finding;
    }
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
