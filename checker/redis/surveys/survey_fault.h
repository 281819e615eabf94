// Why a survey's reply is impossible in every order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace redlin {

struct SurveyFault {
  enum class Kind : std::uint8_t {
    misses_key,     // The key was alive throughout.
    shows_absent,   // The key did not exist,
    shows_expired,  // or had expired.
    too_few,        // At least `bound` keys were alive throughout.
    too_many,       // At most `bound` keys can have been held.
  };
  Kind kind = Kind::misses_key;
  int database = 0;
  std::string key;
  std::int64_t bound = 0;
  // If it is a scan of several pages that misses the key, the index in the history of its first.
  std::optional<std::uint32_t> first_page;

  [[nodiscard]] bool is_of_count() const { return kind == Kind::too_few || kind == Kind::too_many; }
};

}  // namespace redlin
