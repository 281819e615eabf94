// Which of a hash's fields a reply shows to be alive.
#include <map>

#include "model/context.h"
#include "protocol/text.h"

namespace redlin::model {

bool Nondeterminism::is_alive(std::string_view key, std::string_view field, std::optional<bool> shown) {
  Keyspace& keys = context_.keys;
  if (!keys.find<Hash>(key)->contains(field)) return false;
  const bool expired = decide(keys.has_expired(key, field), shown ? std::optional(!*shown) : std::nullopt);
  keys.settle_field(key, field, expired);
  return !expired;
}

void Nondeterminism::live_fields(std::string_view key, const FieldListing& listing) {
  Keyspace& keys = context_.keys;
  const std::vector<std::string> overdue = keys.overdue_fields(key);
  if (overdue.empty()) return;
  const Hash fields = *keys.find<Hash>(key);
  const auto text_of = [&](const Field& field) -> std::string_view {
    return listing.of_values ? field.value : field.name;
  };

  std::map<std::string_view, std::size_t> times_shown;
  std::size_t position = 0;
  std::size_t rows = 0;
  for_each_leaf(observed_, [&](const Reply& leaf) {
    if (position++ < listing.skipped || (position - 1 - listing.skipped) % listing.width != 0 ||
        !leaf.is<Bulk>())
      return;
    ++times_shown[leaf.as<Bulk>()->bytes];
    ++rows;
  });
  std::map<std::string_view, std::size_t> times_held;
  const std::vector<Field> all = listing.of_values ? fields.in_order().items() : std::vector<Field>();
  for (const Field& field : all) ++times_held[field.value];

  // A list that nobody sees need not settle anything, as any later step can find a field expired by itself.
  const bool is_seen = context_.caller == Caller::script || context_.environment.reply_is_used;
  for (const std::string& name : overdue) {
    const std::string_view text = text_of(*fields.find(name));
    const std::size_t shown = times_shown[text];
    const bool is_due =
        rows < listing.rows_max && (listing.pattern == "*" || glob_matches(listing.pattern, name));
    if (observed_ != nullptr && (shown > 0 || is_due)) {
      // Fields may have equal values, so a value may not tell which of them is left.
      is_alive(key, name, shown > 0 && shown < times_held[text] ? std::nullopt : std::optional(shown > 0));
    } else if ((observed_ == nullptr && is_seen) || keys.has_expired(key, name) == Tristate::yes) {
      is_alive(key, name);
    }
  }
}

}  // namespace redlin::model
