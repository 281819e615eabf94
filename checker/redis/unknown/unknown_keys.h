// When the model's state of a key may differ from the server's. A key is *unknown* from a write that the
// checker does not follow, or from the start if the history's `known_keys` leave it out, until a command that
// surely comes later overwrites it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "checker/redis/history_check.h"
#include "checker/redis/surveys/survey.h"
#include "model/store.h"

namespace redlin {

// When a command takes effect. One in a transaction has the times of the EXEC, and its own index.
struct EffectTime {
  std::int64_t call_ns = 0;
  std::int64_t return_ns = 0;
  std::uint32_t client = 0;
  OperationIndex index = 0;

  // In every valid order.
  [[nodiscard]] bool precedes(const EffectTime& other) const {
    return client == other.client ? index < other.index : return_ns < other.call_ns;
  }
};

// From one command to another, as from a WATCH to its EXEC.
struct EffectPeriod {
  EffectTime first;
  EffectTime last;
};

struct KeyRange {
  int database = Survey::every_database;
  std::string prefix;
};

// Threads may share it once nothing more is added.
class UnknownKeys {
 public:
  // `known_patterns` is empty if every key is known at the start.
  explicit UnknownKeys(std::vector<std::string> known_patterns)
      : known_patterns_(std::move(known_patterns)) {}

  void add_unfollowed_write(model::Key key, const EffectTime& time);
  // To any key that starts so, in any database.
  void add_unfollowed_writes(std::string prefix, const EffectTime& time);
  // These two must surely have happened.
  void add_overwrite(model::Key key, const EffectTime& time);
  void add_flush(int database, const EffectTime& time);

  // Whether it may be unknown at some instant of the period.
  [[nodiscard]] bool is_unknown(model::Key key, const EffectPeriod& period) const;
  [[nodiscard]] bool has_unknown(const KeyRange& range, const EffectPeriod& period) const;

 private:
  class Times {
   public:
    void add(const EffectTime& time);
    // One of the last that precede it. Null if none is found.
    [[nodiscard]] const EffectTime* last_before(const EffectTime& time) const;
    // Whether one may come after `start`, or at any time if that is null, and before `end`.
    [[nodiscard]] bool may_fall_between(const EffectTime* start, const EffectTime& end) const;

   private:
    std::map<std::pair<std::int64_t, OperationIndex>, EffectTime> by_call_;
    std::uint64_t longest_ns_ = 0;
  };
  using Name = std::pair<std::string, int>;

  [[nodiscard]] const EffectTime* last_flush(int database, const EffectTime& time) const;
  [[nodiscard]] bool starts_known(std::string_view name) const;
  [[nodiscard]] bool all_start_known(std::string_view prefix) const;

  std::vector<std::string> known_patterns_;
  std::map<Name, Times> unfollowed_;
  std::map<std::string, Times> unfollowed_by_prefix_;
  std::map<Name, Times> overwrites_;
  std::map<int, Times> flushes_;
};

// The part of a pattern that every match starts with.
std::string_view literal_prefix(std::string_view pattern);

}  // namespace redlin
