// Sets.
#include <algorithm>
#include <memory>
#include <utility>

#include "impl/commands/algebra.h"
#include "impl/commands/call.h"
#include "impl/commands/collections.h"
#include "impl/store/dictionary.h"

namespace redlin::impl {
namespace {

void sadd(const HandlerCall& call) {
  auto key = call.open(1, Kind::set);
  if (!key) return;
  MemberTable& members = key->ensure<MemberTable>();
  std::size_t added = 0;
  for (const std::string_view member : call.args.subspan(2)) added += members.add(member) ? 1 : 0;
  if (call.keys.store.has(Bug::conversion_loses_element) && members.size() > packed_elements_max &&
      members.size() - added <= packed_elements_max)
    members.erase(call.args.back());
  key->changed_if(added > 0);
  call.out.count(added);
}

void reply_members(Output& out, const MemberTable& members) {
  out.set(members.size());
  members.table().for_each([&](const Entry& member) { out.bulk(member.key()); });
}

void smembers(const HandlerCall& call) {
  const auto key = call.open(1, Kind::set);
  if (key) key->exists() ? reply_members(call.out, *key->as<MemberTable>()) : call.out.set(0);
}

void smove(const HandlerCall& call) {
  auto source = call.open(1, Kind::set);
  if (!source) return;
  if (!source->exists()) return call.out.boolean(false);
  auto destination = call.open(2, Kind::set);
  if (!destination) return;
  const std::string_view member = call.args[3];
  if (call.args[1] == call.args[2])
    return call.out.boolean(source->as<MemberTable>()->find(member) != nullptr);
  if (!source->as<MemberTable>()->erase(member)) return call.out.boolean(false);
  source->changed();
  destination->changed_if(destination->ensure<MemberTable>().add(member));
  call.out.boolean(true);
}

std::unique_ptr<MemberTable> combine_sets(const Operands& operands, SetAlgebra algebra) {
  auto result = std::make_unique<MemberTable>();
  if (algebra == SetAlgebra::unite) {
    result->reserve(std::ranges::max(operands, {}, &EntryTable::size)->size());
    for (const EntryTable* operand : operands) {
      operand->table().for_each([&](const Entry& member) { result->add(member.key()); });
    }
  } else {
    for (const Entry* member :
         algebra == SetAlgebra::intersect ? intersection(operands) : difference(operands)) {
      result->add(member->key());
    }
  }
  return result;
}

template <SetAlgebra algebra>
void set_algebra(const HandlerCall& call) {
  const auto operands = open_operands(call, call.args.subspan(1), /*allow_sorted=*/false);
  if (!operands) return;
  if (algebra == SetAlgebra::unite) return reply_members(call.out, *combine_sets(*operands, algebra));
  const auto members = algebra == SetAlgebra::intersect ? intersection(*operands) : difference(*operands);
  call.out.set(members.size());
  for (const Entry* member : members) call.out.bulk(member->key());
}

template <SetAlgebra algebra>
void set_algebra_store(const HandlerCall& call) {
  const auto operands = open_operands(call, call.args.subspan(2), /*allow_sorted=*/false);
  if (!operands) return;
  auto result = combine_sets(*operands, algebra);
  call.out.count(result->size());
  call.keys.open(call.args[1]).store(std::move(result));
}

void sintercard(const HandlerCall& call) {
  const auto key_count = call.count(1, 1, "ERR numkeys should be greater than 0");
  if (!key_count) return;
  if (*key_count > call.args.size() - 2)
    return call.out.error("ERR Number of keys can't be greater than number of args");
  const auto limit = cardinality_limit(call, 2 + *key_count);
  const auto operands =
      limit ? open_operands(call, call.args.subspan(2, *key_count), /*allow_sorted=*/false) : std::nullopt;
  if (operands) call.out.count(intersection(*operands, *limit).size());
}

}  // namespace

Bindings set_commands() {
  return {
      {"SADD", sadd},
      {"SREM", remove_elements<MemberTable, Kind::set>},
      {"SCARD", count_elements<Kind::set>},
      {"SISMEMBER", look_up_elements<Kind::set, answer_presence>},
      {"SMISMEMBER", look_up_elements<Kind::set, answer_presence>},
      {"SMEMBERS", smembers},
      {"SMOVE", smove},
      {"SUNION", set_algebra<SetAlgebra::unite>},
      {"SINTER", set_algebra<SetAlgebra::intersect>},
      {"SDIFF", set_algebra<SetAlgebra::subtract>},
      {"SUNIONSTORE", set_algebra_store<SetAlgebra::unite>},
      {"SINTERSTORE", set_algebra_store<SetAlgebra::intersect>},
      {"SDIFFSTORE", set_algebra_store<SetAlgebra::subtract>},
      {"SINTERCARD", sintercard},
  };
}

}  // namespace redlin::impl
