// Finds each command's rule, and gives the facts of the commands that treat all types alike.
#include "checker/redis/collections/facts.h"

#include <algorithm>

#include "checker/redis/collections/fact_writer.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin::collections {
namespace {

const FactRule* rule_for(const CommandSpec& spec) {
  static const auto rules = [] {
    std::vector<const FactRule*> by_row(command_table().size());
    for (const auto family : {list_rules(), member_rules(), field_rules(), sorted_set_rules()}) {
      for (const FactRule& rule : family) by_row[command_index(*find_command({&rule.command, 1}))] = &rule;
    }
    return by_row;
  }();
  return rules[command_index(spec)];
}

void may_clear(FactWriter& writer, bool surely) {
  writer.add(fact::Disturbs{fact::Disturbs::drops_all});
  writer.add(fact::Resizes{.by = {0, 0}, .floor = 0});
  if (!surely) return;
  writer.is_empty();
  writer.add(fact::SetsDeadline{});
}

// EXPIRE and its like, and PERSIST. A deadline that is past removes the key.
void sets_deadline(FactWriter& writer, const CommandSpec& spec) {
  if (writer.count() == 0) return;
  fact::SetsDeadline deadline{.certain = writer.reply != nullptr};
  for (const ExpiryArgument& expiry : expiry_arguments(spec, writer.args)) {
    std::int64_t ms = 0;
    // Some releases let the product wrap around, to any time at all.
    if (__builtin_mul_overflow(parse_integer(expiry.amount).value_or(0), expiry.unit.ms, &ms)) ms = 0;
    deadline.ms = std::max<std::int64_t>(ms, 0);
    deadline.is_date = expiry.unit.is_date;
  }
  writer.add(deadline);
}

}  // namespace

std::optional<Family> collection_family(Args args) {
  const CommandSpec* spec = find_command(args);
  const bool has_facts = spec != nullptr && (rule_for(*spec) != nullptr || spec->family == Family::stream);
  return has_facts ? std::optional(spec->family) : std::nullopt;
}

std::vector<CollectionView> views_of(Args args) {
  const auto family = collection_family(args);
  if (!family) return {};
  if (family != Family::stream) return {{*family}};
  const CollectionView entries{Family::list, StreamPart::entries};
  const auto group_at = is_word(args[0], "XREADGROUP") ? find_stream_option(args, "GROUP") : 0;
  if (group_at == 0) return {entries};
  const auto group = args[group_at + 1];
  return {{Family::list, StreamPart::unread, group}, {Family::set, StreamPart::pending, group}, entries};
}

void add_facts(const KeyCommand& command, const CollectionView& view, Facts& facts) {
  const Args args = command.args;
  const CommandSpec* spec = find_command(args);
  if (spec == nullptr || !spec->accepts_count(args.size())) return;
  // A script that fails keeps what it has written.
  if (spec->has(CommandSpec::runs_script) && spec->has(CommandSpec::writes)) return add_rewrite(facts);
  if (command.reply != nullptr && command.reply->is<Error>()) return;

  const bool is_stream = view.part != StreamPart::none;
  if (spec->family == Family::stream)
    return is_stream ? add_stream_facts(command, *spec, view, facts) : void();
  FactWriter writer(command, facts);
  if (const FactRule* rule = rule_for(*spec)) {
    const bool applies = command.in_same_database && (!rule->has_one_key || args[1] == command.key);
    if (applies && spec->family == view.family && !is_stream) rule->write(writer);
    return;
  }
  if (!spec->has(CommandSpec::writes)) return;
  if (spec->name == "FLUSHALL" || spec->name == "FLUSHDB") {
    if (spec->name == "FLUSHALL" || command.in_same_database) may_clear(writer, command.reply != nullptr);
    return;
  }
  if (spec->has(CommandSpec::reaches_further)) return add_rewrite(facts);
  const auto is_written = [&](KeyUse use) { return use.may_write && args[use.position] == command.key; };
  if (!command.in_same_database || std::ranges::none_of(key_uses(*spec, args), is_written)) return;
  if (spec->name == "DEL" || spec->name == "UNLINK") return may_clear(writer, command.reply != nullptr);
  if (spec->name == "PERSIST" || (spec->family == Family::key && spec->has(CommandSpec::sets_deadline)))
    return sets_deadline(writer, *spec);
  add_rewrite(facts);
}

void add_rewrite(Facts& facts) {
  facts.emplace_back(fact::Disturbs{fact::Disturbs::rewrites});
  facts.emplace_back(fact::Resizes{.by = {0, unbounded}, .floor = 0});
  facts.emplace_back(fact::SetsDeadline{.ms = 0, .certain = false});
}

}  // namespace redlin::collections
