// The options of SET and of the commands that are modelled on it, such as GETEX and HSETEX.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string_view>

#include <boost/container/small_vector.hpp>

#include "model/commands/expiry.h"

namespace redlin::model {

struct GivenOption {
  std::string_view word;   // In upper case.
  std::string_view value;  // If it takes one.
};

class GivenOptions {
 public:
  using Words = std::initializer_list<std::string_view>;

  // Each command takes EX, PX, EXAT and PXAT beside its own `flags`, and its own options with a value. None
  // if there is another word, or a value is missing, or there are two ways to treat the deadline.
  static std::optional<GivenOptions> parse(Args options, Words flags, Words with_value = {});

  [[nodiscard]] bool has(std::string_view word) const { return last_of({word}) != nullptr; }
  // Null if there is none. Those given earlier have lower addresses.
  [[nodiscard]] const GivenOption* last_of(Words words) const;
  [[nodiscard]] const GivenOption* first_of(Words words) const;
  // Whether two different ones of these were given.
  [[nodiscard]] bool mixes(Words words) const;
  [[nodiscard]] bool repeats_any() const;

  [[nodiscard]] bool has_expiry() const { return last_expiry() != nullptr; }
  // None if it is not given, or not valid.
  [[nodiscard]] std::optional<Expiry> expiry(Context& context, ExpiryParser parser) const;

 private:
  [[nodiscard]] const GivenOption* last_expiry() const { return last_of({"EX", "PX", "EXAT", "PXAT"}); }

  boost::container::small_vector<GivenOption, 3> given_;
};

}  // namespace redlin::model
