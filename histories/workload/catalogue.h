// Every form of every command that rounds draw from. A form is one command on one type of key, with all the
// variants of its options. MULTI, WATCH, SCRIPT, FUNCTION and the like are spelled out in test_patterns.h.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "histories/workload/capabilities.h"
#include "histories/workload/command_syntax.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/command_table.h"

namespace redlin::workload {

struct Form {
  enum Trait : std::uint16_t {
    writes = 1U << 0U,
    common = 1U << 1U,           // Applications use it a lot, so it is drawn more often.
    several_keys = 1U << 2U,     // Some variant names more than one.
    script = 1U << 3U,           // One of stock_scripts().
    blocks = 1U << 4U,           // Outside a transaction it may wait.
    free_reply = 1U << 5U,       // Its reply depends on chance, the clock or the order of a hash table.
    deadline = 1U << 6U,         // It sets or reads a time to live.
    databases = 1U << 7U,        // It names a database.
    exclusive = 1U << 8U,        // It affects a whole database or server.
    equal_scores = 1U << 9U,     // Redis defines it only where a sorted set's scores are all equal.
    mixes_scores = 1U << 10U,    // It can make scores differ, whatever its arguments.
    writes_several = 1U << 11U,  // It writes each of its keys, as a move does.
    one_call = 1U << 12U,        // A script of one call, which no race can tear.
    side = 1U << 13U,  // It is about the connection or the server, so it is drawn only when asked for.
  };
  using Traits = std::uint16_t;

  const CommandSpec* spec = nullptr;
  const StockScript* stock_script = nullptr;
  Traits traits = 0;
  Types types = 0;  // Of its keys; 0 if it has none.
  std::vector<Variant> variants;

  [[nodiscard]] bool has(Traits any_of) const { return (traits & any_of) != 0; }
};

std::span<const Form> all_forms();

struct SubscriptionKind {
  std::string_view subscribe, unsubscribe, publish;
  bool is_pattern = false;
};
inline constexpr std::array<SubscriptionKind, 3> subscription_kinds{
    {{"SUBSCRIBE", "UNSUBSCRIBE", "PUBLISH"},
     {"PSUBSCRIBE", "PUNSUBSCRIBE", "PUBLISH", true},
     {"SSUBSCRIBE", "SUNSUBSCRIBE", "SPUBLISH"}}};

// The words of a variant that a server may not know, such as NX, the count of LPOP, or a subcommand.
std::vector<std::string_view> options_of(const Variant& variant);

// The forms, and of those the variants, that a target can be sent.
std::vector<Form> forms_for(const Capabilities& capabilities);

}  // namespace redlin::workload
