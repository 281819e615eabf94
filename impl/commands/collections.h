// Commands that are the same for several kinds of collection.
#pragma once

#include <cstddef>
#include <string_view>

#include "impl/commands/call.h"
#include "impl/store/dictionary.h"

namespace redlin::impl {

// LLEN, HLEN, SCARD and ZCARD.
template <Kind kind>
void count_elements(const HandlerCall& call) {
  if (const auto key = call.open(1, kind)) call.out.count(key->element_count());
}

// HDEL, SREM and ZREM.
template <class Value, Kind kind>
void remove_elements(const HandlerCall& call) {
  auto key = call.open(1, kind);
  if (!key) return;
  std::size_t removed = 0;
  if (auto* value = key->template as<Value>()) {
    for (const std::string_view name : call.args.subspan(2)) removed += value->erase(name) ? 1 : 0;
  }
  key->changed_if(removed > 0);
  call.out.count(removed);
}

// Answers for each name after the key: for the one alone, or in an array. An absent name gives null.
template <Kind kind, void (*answer)(Output&, const Entry*)>
void look_up_elements(const HandlerCall& call) {
  const auto key = call.open(1, kind);
  if (!key) return;
  const auto* dictionary = key->template as<EntryTable>();
  const bool takes_many = call.spec.arity < 0;
  if (takes_many) call.out.array(call.args.size() - 2);
  for (const std::string_view name : call.args.subspan(2)) {
    answer(call.out, dictionary == nullptr ? nullptr : dictionary->find(name));
  }
}

inline void answer_presence(Output& out, const Entry* entry) { out.boolean(entry != nullptr); }

// One member of a sorted set, in a reply that was opened with array(), or with pairs() if it has scores.
inline void reply_member(Output& out, std::string_view name, double score, bool with_score) {
  if (with_score) out.pair();
  out.bulk(name);
  if (with_score) out.score(score);
}

}  // namespace redlin::impl
