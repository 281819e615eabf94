// The options of SET, MSETEX and GETEX, and the comparisons that SET shares with DELEX.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "impl/commands/call.h"

namespace redlin::impl {

// What DIGEST answers: sixteen hex digits of XXH3.
std::string string_digest(std::string_view value);

// IFEQ, IFNE, IFDEQ or IFDNE.
struct ValueComparison {
  bool wants_equal = false;
  bool of_digests = false;
  bool operator==(const ValueComparison&) const = default;

  static std::optional<ValueComparison> named(std::string_view word);
  // Empty, with an error, if the operand cannot be a digest.
  [[nodiscard]] std::optional<bool> holds(const HandlerCall& call, std::string_view value,
                                          std::string_view operand) const;
};

// Each option may be repeated, but none may contradict another.
struct StringOptions {
  enum class Of : std::uint8_t { set, msetex, getex };

  TimeUnit unit;
  std::size_t time_index = 0;  // Of the argument after EX and its like; 0 if there is none.
  bool keepttl = false;
  bool persist = false;
  bool nx = false;
  bool xx = false;
  bool get = false;
  std::optional<ValueComparison> comparison;
  std::string_view operand;
  std::optional<std::int64_t> deadline_ms;

  // Sets `deadline_ms` if there is one. It is a step of its own, since GETEX looks at its key first.
  [[nodiscard]] bool read_deadline(const HandlerCall& call);
};

std::optional<StringOptions> string_options(const HandlerCall& call, std::size_t index,
                                            StringOptions::Of command);

inline void reply_string(const HandlerCall& call, const KeyHandle& key) {
  key.exists() ? call.out.bulk(key.string()) : call.out.null();
}

inline void overwrite(KeyHandle key, std::string_view value,
                      std::optional<std::int64_t> deadline_ms = std::nullopt) {
  key.set_string(value);
  if (deadline_ms || key.entry().deadline_slot() != 0) key.set_deadline(deadline_ms);
  key.changed();
}

// The same, but a deadline that has passed only erases the key, which is no write if it was absent.
void overwrite_or_erase(const HandlerCall& call, KeyHandle& key, std::string_view value,
                        std::optional<std::int64_t> deadline_ms);

}  // namespace redlin::impl
