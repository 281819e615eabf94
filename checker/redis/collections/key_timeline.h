// The facts of all the steps that use one key, indexed by element and by time.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "checker/redis/collections/key_facts.h"

namespace redlin::collections {

// The kinds of disturbance that may fall within some stretch of time.
struct Disturbances {
  std::uint8_t kinds = 0;  // A bit for each fact::Disturbs::Kind.
  NumberRange scores;      // Of the members that drops_any may drop.

  [[nodiscard]] bool has(fact::Disturbs::Kind kind) const { return (kinds & (1U << kind)) != 0; }
};

// A fact::Resizes or a fact::HasSize. One client's stand in its own order.
struct SizeEvent {
  static constexpr std::uint32_t no_client = ~std::uint32_t{0};

  checker::OperationId step = 0;
  std::uint32_t client = no_client;  // None for an expiry.
  std::int64_t call = 0;
  std::int64_t end = 0;
  CountRange amount;
  std::int64_t floor = unbounded;
  bool is_bound = false;
};

class KeyTimeline : public KeyFacts {
 public:
  // Its steps must be all that may use the key.
  KeyTimeline(KeyFacts facts, checker::Budget& budget);

  // The `reach` steps that were called last before a time, and as many after it.
  [[nodiscard]] std::span<const checker::OperationId> steps_around(std::int64_t time,
                                                                   std::size_t reach) const;

  // They are kept for the next time.
  const Facts& facts_of(checker::OperationId step);

  struct Mention {
    std::uint64_t hash = 0;   // Of the element.
    std::uint32_t index = 0;  // Into steps().
    bool writes = false;
    bool adds = false;
    auto operator<=>(const Mention&) const = default;
  };
  // The steps that name the element, other than in a listing, by call. A few may name another instead.
  [[nodiscard]] std::span<const Mention> mentions_of(std::string_view element) const;
  // The last step to show that the key was empty, of those that end before a time.
  [[nodiscard]] std::optional<checker::OperationId> last_empty_before(std::int64_t time) const;
  [[nodiscard]] Disturbances disturbances_within(std::int64_t from, std::int64_t to) const;
  [[nodiscard]] std::span<const SizeEvent> size_events() const { return size_events_; }

 private:
  // Sorted by call. The other fields take in all the earlier ones.
  struct Disturbance {
    std::int64_t call = 0;
    std::int64_t end = 0;
    NumberRange scores;
  };
  struct DeadlineSetter {
    checker::OperationId step = 0;
    fact::SetsDeadline deadline;
  };

  void index(std::uint32_t position, const Fact& fact, std::vector<DeadlineSetter>& setters);
  void add_expiries(std::span<const DeadlineSetter> setters);
  [[nodiscard]] std::int64_t earliest_expiry_ns(const DeadlineSetter& setter) const;

  std::vector<Mention> mentions_;
  std::vector<checker::OperationId> emptied_;  // By end.
  std::array<std::vector<Disturbance>, fact::Disturbs::kind_count> disturbances_;
  std::vector<SizeEvent> size_events_;
  boost::unordered_flat_map<checker::OperationId, const Facts*> known_;
  std::deque<Facts> kept_;
};

}  // namespace redlin::collections
