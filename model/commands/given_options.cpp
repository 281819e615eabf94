#include "model/commands/given_options.h"

#include <algorithm>

#include "model/commands/common.h"
#include "protocol/command_arguments.h"

namespace redlin::model {

std::optional<GivenOptions> GivenOptions::parse(Args options, Words flags, Words with_value) {
  GivenOptions parsed;
  OptionReader reader(options, 0);
  const auto take_any = [&](Words words, std::size_t values) {
    return std::ranges::any_of(words, [&](std::string_view word) {
      if (!reader.take(word, values)) return false;
      parsed.given_.push_back({word, values == 0 ? "" : reader.next()});
      return true;
    });
  };
  while (!reader.done()) {
    if (!take_any(flags, 0) && !take_any({"EX", "PX", "EXAT", "PXAT"}, 1) && !take_any(with_value, 1))
      return std::nullopt;
  }
  if (parsed.mixes({"EX", "PX", "EXAT", "PXAT", "KEEPTTL", "PERSIST"})) return std::nullopt;
  return parsed;
}

const GivenOption* GivenOptions::first_of(Words words) const {
  const auto found = std::ranges::find_first_of(given_, words, {}, &GivenOption::word);
  return found != given_.end() ? &*found : nullptr;
}

const GivenOption* GivenOptions::last_of(Words words) const {
  const GivenOption* last = nullptr;
  for (const GivenOption& option : given_) {
    if (std::ranges::count(words, option.word) > 0) last = &option;
  }
  return last;
}

bool GivenOptions::mixes(Words words) const {
  return given_.size() > 1 &&
         std::ranges::count_if(words, [&](std::string_view word) { return has(word); }) > 1;
}

bool GivenOptions::repeats_any() const {
  return std::ranges::any_of(given_,
                             [&](const GivenOption& option) { return first_of({option.word}) != &option; });
}

std::optional<Expiry> GivenOptions::expiry(Context& context, ExpiryParser parser) const {
  const GivenOption* option = last_expiry();
  const auto unit = option != nullptr ? expiry_option_unit(option->word) : std::nullopt;
  return unit ? parser(context, option->value, *unit) : std::nullopt;
}

}  // namespace redlin::model
