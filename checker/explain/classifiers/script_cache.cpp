// A script that is cached when it should not be, or the reverse.
#include "checker/explain/classifiers/classifiers.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

bool misses_script(const Reply& reply) {
  return reply.is<Error>() && reply.as<Error>()->code() == "NOSCRIPT";
}

// The digests that a call asks the cache for, if its reply and the model's disagree on whether they are
// there.
Args disputed_digests(const ViolationContext& context, std::size_t at) {
  const CommandCall& call = context.culprit.calls[at];
  const std::vector<Reply> allowed = context.allowed_for(at);
  if (call.reply == nullptr || call.spec == nullptr || allowed.empty()) return {};
  const Args sent = context.parsed[call.origin].command.args();
  if (call.is("SCRIPT EXISTS")) return equivalent(*call.reply, allowed[0]) ? Args{} : sent.subspan(2);
  const bool disputed =
      to_upper(sent[0]).starts_with("EVALSHA") && misses_script(*call.reply) != misses_script(allowed[0]);
  return disputed ? sent.subspan(1, 1) : Args{};
}

bool caches_one_of(const ParsedHistory& parsed, const CommandCall& call, Args digests) {
  const bool sends_source =
      (call.is("EVAL") || call.is("EVAL_RO")) && call.command == parsed[call.origin].command;
  if (!sends_source && !call.is("SCRIPT LOAD")) return false;
  return std::ranges::count(digests, sha1_hex(call.command[sends_source ? 1 : 2]), to_lower) > 0;
}

}  // namespace

MaybeDiagnosis blame_script_cache(ViolationContext& context) {
  for (std::size_t at = 0; at < context.culprit.calls.size(); ++at) {
    const Args digests = disputed_digests(context, at);
    if (digests.empty()) continue;
    const CommandCall& asking = context.culprit.calls[at];
    Diagnosis diagnosis{"script-cache-wrong", {asking.origin}};
    std::string cause = "no command had cached the script";
    if (!context.parsed.history().header.script_cache_unknown)
      cause += ", and the header has no script_cache_unknown";
    std::vector<OperationIndex> order = context.order;
    order.push_back(context.culprit.index);
    for (const OperationIndex index : order) {
      const AtomicRequest request = context.parsed.request(index);
      for (const CommandCall& call : request.calls) {
        if (!request.ran() || call.origin == asking.origin) break;
        const bool caches = caches_one_of(context.parsed, call, digests);
        if (!caches && !call.is("SCRIPT FLUSH")) continue;
        cause = context.formatter.operation(call.origin) +
                (caches ? " had cached the script" : " had emptied the cache");
        diagnosis.evidence = {call.origin};
      }
    }
    diagnosis.sentence = context.say("{} answered {}, though {}.",
                                     context.formatter.call(context.culprit, at), *asking.reply, cause);
    return diagnosis;
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
