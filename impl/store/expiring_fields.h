// A hash some of whose fields have deadlines. A hash becomes one with its first deadline, so that others pay
// nothing, in time or in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include <boost/container/small_vector.hpp>

#include "impl/store/dictionary.h"

namespace redlin::impl {

class ExpiringFieldTable final : public FieldTable {
 public:
  // Turns the hash that `key` holds into one, unless it is already. Its fields stay where they are.
  static ExpiringFieldTable& of(Entry& key);

  [[nodiscard]] std::unique_ptr<Collection> clone() const override;
  [[nodiscard]] bool allows_deadlines() const override { return true; }
  [[nodiscard]] std::optional<std::int64_t> deadline_ms(const Entry& field) const override;
  [[nodiscard]] std::int64_t earliest_deadline_ms() const override {
    return heap_.empty() ? no_deadline_ms : heap_.front().unix_ms;
  }
  bool erase_expired(std::int64_t now_ms) override;

  [[nodiscard]] std::size_t deadline_count() const { return heap_.size(); }
  // The field must be one of its own, and deadline_count() must stay within Entry::deadline_slot_max.
  void set_deadline(Entry& field, std::int64_t unix_ms);
  void clear_deadline(Entry& field) override;

 private:
  struct FieldDeadline {
    std::int64_t unix_ms;
    Entry* field;
  };

  void settle(std::size_t index, FieldDeadline moved);

  // Earliest first. A field's deadline_slot() says where it is.
  boost::container::small_vector<FieldDeadline, 1> heap_;
};

}  // namespace redlin::impl
