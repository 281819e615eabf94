// A request whose command has been looked up.
#pragma once

#include <cstddef>
#include <span>

#include "protocol/command.h"
#include "protocol/command_table.h"

namespace redlin::impl {

// A borrowed command and its row of the table, which is null if it has none.
struct ParsedRequest {
  const CommandSpec* spec;
  Args args;

  // The same keys as key_uses(), but faster for the commands that have none or one. The arity must be valid.
  template <class Visitor>
  void for_each_key(const Visitor& visit) const {
    const KeyLayout& layout = spec->keys;
    if (!layout.has_any()) return;
    const bool has_one = args.size() == 2 || (layout.last == 1 && spec->family != Family::key);
    if (layout.count_at == 0 && layout.first == 1 && has_one) return visit(args[1]);
    for (const KeyUse use : key_uses(*spec, args)) visit(args[use.position]);
  }
};
using Requests = std::span<const ParsedRequest>;

// A pipeline runs in batches of this many, whose keys are fetched from memory side by side.
inline constexpr std::size_t batch_requests_max = 128;

}  // namespace redlin::impl
