// A *survey* is a command that goes through the keys of a database. This says which of them it depends on.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "protocol/command_table.h"
#include "protocol/reply.h"

namespace redlin {

// Borrows from the command and its reply.
struct Survey {
  enum class Kind : std::uint8_t {
    sample,   // Depends only on the keys that it shows: a page of a longer scan, or RANDOMKEY.
    listing,  // Depends on every key that matches: KEYS, or a scan that starts and ends in one call.
    count,
    flush,
    in_script,  // Any number of listings and counts, whose replies nobody saw.
  };
  static constexpr int every_database = -1;

  Kind kind = Kind::sample;
  int database = 0;
  bool is_answered = true;
  std::string_view pattern = "*";
  bool takes_every_match = true;  // False for a scan that is limited to one type.
  std::vector<std::string_view> shown;
  std::int64_t count = 0;
  // For a page of a scan.
  std::string_view cursor;
  std::string_view next_cursor;

  [[nodiscard]] bool covers(int other) const {
    return other >= 0 && (database == other || database == every_database);
  }
};

// Nothing for any other command. `reply` is null if it is not known.
std::optional<Survey> survey_of(const CommandSpec& spec, Args args, const Reply* reply, int database);

// The reply that a survey would have given if there were no key but this one.
Reply reply_for_one_key(const Reply& reply, std::string_view name);

}  // namespace redlin
