#include "impl/commands/algebra.h"

#include <algorithm>
#include <unordered_set>

namespace redlin::impl {

std::optional<Operands> open_operands(const HandlerCall& call, Args names, bool allow_sorted) {
  static const MemberTable absent;
  Operands operands;
  for (const std::string_view name : names) {
    const KeyHandle key = call.keys.open(name);
    if (key.holds_other_than(Kind::set) && (!allow_sorted || key.holds_other_than(Kind::sorted_set))) {
      return call.fail(errors::wrong_type);
    }
    operands.push_back(key.exists() ? key.as<EntryTable>() : &absent);
  }
  return operands;
}

std::vector<const Entry*> intersection(Operands operands, std::size_t limit) {
  std::ranges::stable_sort(operands, {}, &EntryTable::size);
  std::vector<const Entry*> common;
  const auto keep_if_common = [&](const Entry& entry) {
    const auto has_it = [&](const EntryTable* other) { return other->find(entry.key()) != nullptr; };
    if (std::all_of(operands.begin() + 1, operands.end(), has_it)) common.push_back(&entry);
  };
  if (limit == 0) {
    operands.front()->table().for_each(keep_if_common);
    return common;
  }
  std::uint32_t cursor = 0;
  do {
    cursor = operands.front()->table().scan(cursor, keep_if_common);
  } while (cursor != 0 && common.size() < limit);
  common.resize(std::min(common.size(), limit));
  return common;
}

std::vector<const Entry*> difference(const Operands& operands) {
  const EntryTable& first = *operands.front();
  // Each operand is compared from whichever side is smaller, so the work is at most the sum of the sizes.
  Operands larger;
  std::unordered_set<const Entry*> removed;
  for (const EntryTable* other : std::span(operands).subspan(1)) {
    if (other->size() >= first.size() / 4) {
      larger.push_back(other);
    } else {
      other->table().for_each([&](const Entry& entry) { removed.insert(first.find(entry.key())); });
    }
  }
  std::vector<const Entry*> rest;
  first.table().for_each([&](const Entry& entry) {
    const auto has_it = [&](const EntryTable* other) { return other->find(entry.key()) != nullptr; };
    if (!removed.contains(&entry) && std::ranges::none_of(larger, has_it)) rest.push_back(&entry);
  });
  return rest;
}

std::optional<std::size_t> cardinality_limit(const HandlerCall& call, std::size_t index) {
  std::optional<std::size_t> limit = 0;
  for (; limit && index < call.args.size(); index += 2) {
    if (index + 1 == call.args.size() || !call.is(index, "LIMIT")) return call.fail(errors::syntax);
    limit = call.count(index + 1, 0, "ERR LIMIT can't be negative");
  }
  return limit;
}

}  // namespace redlin::impl
