// Gives each key a cell of the search, and hands out cells that stand for no key.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <string>
#include <vector>

#include "model/store.h"
#include "redlin/problem.h"

namespace redlin {

class KeyCells {
 public:
  // The database of the cells that stand for no key.
  static constexpr int no_database = -100;

  KeyCells() = default;
  // Starts with the cells of `first`, which must outlive it and change no more.
  explicit KeyCells(const KeyCells* first) : keys_(first->keys_), cells_(first->cells_) {}
  KeyCells(KeyCells&&) noexcept = default;
  KeyCells& operator=(KeyCells&&) = delete;
  ~KeyCells() = default;

  checker::Cell of(model::Key key) {
    if (const auto found = cells_.find(key); found != cells_.end()) return found->second;
    const auto cell = size();
    keys_.push_back({key.database, names_.emplace_back(key.name)});
    cells_.emplace(keys_.back(), cell);
    return cell;
  }
  checker::Cell fresh() {
    keys_.push_back({no_database, {}});
    return size() - 1;
  }

  [[nodiscard]] checker::Cell size() const { return static_cast<checker::Cell>(keys_.size()); }
  // Its name lives as long as this object.
  [[nodiscard]] model::Key key(checker::Cell cell) const { return keys_[cell]; }

 private:
  struct Hash {
    std::size_t operator()(model::Key key) const {
      return model::ItemHash{}(key.name) + static_cast<std::size_t>(key.database);
    }
  };
  std::deque<std::string> names_;
  std::vector<model::Key> keys_;
  boost::unordered_flat_map<model::Key, checker::Cell, Hash> cells_;
};

}  // namespace redlin
