// Two pushes around a pop can swap unseen, and stay in doubt until they are popped in turn. In a long list
// such doubts multiply. So each doubtful element is replaced by a hole: a token that names a cell of its own.
// A command that only moves elements moves the token, and looks into the cell when it returns it.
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

  // The slot with every hole filled in; nothing if it has none.
  std::optional<model::KeyState> fill(const model::KeyState& key_state, checker::Cells& state) const;

  // Where `reply` has a hole that holds what `observed` has there, puts the token into `observed`. Stops at
  // the first true difference, so that it looks into no more cells than it must. True if it changed anything.
  bool adopt(const Reply& reply, Reply& observed, checker::Cells& state) const;

 private:
  [[nodiscard]] bool is_token(const std::string& element) const {
    return any() && element.starts_with(marker_);
  }
  const std::string& element_behind(const std::string& element, checker::Cells& state) const;
  bool matches(const Reply& reply, Reply& observed, checker::Cells& state, bool& adopted) const;

  KeyCells& cells_;
  KeyStatePool& key_states_;
  std::string marker_;  // Random, so that no history can hold it.
};

}  // namespace redlin
