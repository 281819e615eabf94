// A script that is cached when it should not be, or the reverse.
#include <fmt/core.h>

#include "checker/explain/theories/theories.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

bool misses_script(const Reply& reply) {
  return reply.is<Error>() && reply.as<Error>()->code() == "NOSCRIPT";
}

// The digests that a call asks the cache for, if its reply and the model's disagree on whether they are
// there.
Args disputed_digests(const Inquiry& inquiry, std::size_t at) {
  const Call& call = inquiry.culprit.calls[at];
  if (call.reply == nullptr || call.spec == nullptr) return {};
  const Reply* right = &inquiry.failed.allowed.front();
  if (inquiry.culprit.multi) {
    if (!right->is<Array>() || at >= right->as<Array>()->size()) return {};
    right = &(*right->as<Array>())[at];
  }
  const Args sent = inquiry.outline[call.origin].command.args();
  if (call.is("SCRIPT EXISTS")) return equivalent(*call.reply, *right) ? Args{} : sent.subspan(2);
  const bool disputed =
      to_upper(sent[0]).starts_with("EVALSHA") && misses_script(*call.reply) != misses_script(*right);
  return disputed ? sent.subspan(1, 1) : Args{};
}

bool caches_one_of(const Outline& outline, const Call& call, Args digests) {
  const bool sends_source =
      (call.is("EVAL") || call.is("EVAL_RO")) && call.command == outline[call.origin].command;
  if (!sends_source && !call.is("SCRIPT LOAD")) return false;
  return std::ranges::count(digests, sha1_hex(call.command[sends_source ? 1 : 2]), to_lower) > 0;
}

}  // namespace

Theory blame_script_cache(Inquiry& inquiry) {
  for (std::size_t at = 0; at < inquiry.culprit.calls.size() && !inquiry.failed.allowed.empty(); ++at) {
    const Args digests = disputed_digests(inquiry, at);
    if (digests.empty()) continue;
    const Call& asking = inquiry.culprit.calls[at];
    Finding finding{"script-cache-wrong", {asking.origin}};
    std::string cause = "no command had cached the script";
    if (!inquiry.outline.history().header.script_cache_unknown)
      cause += ", and the header has no script_cache_unknown";
    const auto look_at = [&](const Request& request, std::size_t calls) {
      for (std::size_t call = 0; request.ran() && call < calls; ++call) {
        const bool caches = caches_one_of(inquiry.outline, request.calls[call], digests);
        if (!caches && !request.calls[call].is("SCRIPT FLUSH")) continue;
        cause = inquiry.words.call(request, call) +
                (caches ? " had cached the script" : " had emptied the cache");
        finding.evidence = {request.index, request.calls[call].origin};
      }
    };
    for (const OperationIndex index : inquiry.order) {
      const Request request = inquiry.outline.request(index);
      look_at(request, request.calls.size());
    }
    look_at(inquiry.culprit, at);
    finding.sentence = fmt::format("{} answered {}, though {}.", inquiry.words.call(inquiry.culprit, at),
                                   inquiry.words.reply(*asking.reply), cause);
    return finding;
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
