// Two concurrent pushes may have happened in either order, and nothing shows which until they are popped. In
// a long list, n such pairs make 2^n versions. So each uncertain element is replaced by a *symbol*: a token
// that names a cell of its own, which holds the element. A command that only moves elements moves the symbol,
// and the cell is read only when a reply contains it.
#pragma once

#include <optional>
#include <string>

#include "checker/redis/key_cells.h"
#include "checker/redis/key_state_pool.h"
#include "protocol/reply.h"

namespace redlin {

class SymbolicElements {
 public:
  SymbolicElements(KeyCells& cells, KeyStatePool& key_states) : cells_(cells), key_states_(key_states) {}

  [[nodiscard]] bool any() const { return !marker_.empty(); }
  [[nodiscard]] bool may_be_in(const model::KeyState& key_state) const {
    return any() && key_state.value && std::holds_alternative<model::List>(*key_state.value);
  }

  // As Problem::factor, for long lists that differ in a few places.
  bool factor(std::span<const checker::ValueId> values, checker::Factored& result);

  // The key with each symbol replaced by its element; nothing if it has none.
  std::optional<model::KeyState> fill(const model::KeyState& key_state, checker::Cells& state) const;

  // Where the model's `reply` has a symbol for the element that `observed` has, puts the symbol into
  // `observed`. It stops at the first true difference, so that it reads no more cells than it must. True if
  // it changed anything.
  bool adopt(const Reply& reply, Reply& observed, checker::Cells& state) const;

 private:
  [[nodiscard]] bool is_token(const std::string& element) const {
    return any() && element.starts_with(marker_);
  }
  std::string element_behind(std::string element, checker::Cells& state) const;
  bool matches(const Reply& reply, Reply& observed, checker::Cells& state, bool& adopted) const;

  KeyCells& cells_;
  KeyStatePool& key_states_;
  std::string marker_;  // Starts every symbol. It is random, so that no history can hold it.
};

}  // namespace redlin
