// Gives each key a cell of the search, and hands out cells that stand for no key.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <span>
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
  // Starts with the cells of `first`, which must have started empty, outlive it and change no more.
  explicit KeyCells(const KeyCells* first) : first_(first), first_keys_(first->keys_) {}
  KeyCells(KeyCells&&) noexcept = default;
  KeyCells& operator=(KeyCells&&) = delete;
  ~KeyCells() = default;

  checker::Cell of(model::Key key) {
    const Query query{this, key, static_cast<std::uint32_t>(model::ItemHash{}(key.name) + key.database)};
    if (first_ != nullptr) {
      if (const auto found = first_->slots_.find(query); found != first_->slots_.end()) return found->cell;
    }
    if (const auto found = slots_.find(query); found != slots_.end()) return found->cell;
    slots_.insert({query.hash, size()});
    keys_.push_back({key.database, names_.emplace_back(key.name)});
    return size() - 1;
  }
  checker::Cell fresh() {
    keys_.push_back({no_database, {}});
    return size() - 1;
  }

  [[nodiscard]] checker::Cell size() const {
    return static_cast<checker::Cell>(first_keys_.size() + keys_.size());
  }
  // Its name lives as long as this object.
  [[nodiscard]] model::Key key(checker::Cell cell) const {
    return cell < first_keys_.size() ? first_keys_[cell] : keys_[cell - first_keys_.size()];
  }
  [[nodiscard]] bool holds_code(checker::Cell cell) const {
    return cell < size() &&
           (key(cell).database == model::script_database || key(cell) == model::libraries_key);
  }

 private:
  // A slot keeps its hash, so that growing the table does not read a million names in random order.
  struct Slot {
    std::uint32_t hash = 0;
    checker::Cell cell = 0;
  };
  struct Query {
    const KeyCells* cells = nullptr;
    model::Key key;
    std::uint32_t hash = 0;
  };
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(const auto& hashed) const { return hashed.hash; }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(Slot left, Slot right) const { return left.cell == right.cell; }
    bool operator()(const Query& query, Slot slot) const {
      return query.hash == slot.hash && query.cells->key(slot.cell) == query.key;
    }
  };

  const KeyCells* first_ = nullptr;
  std::span<const model::Key> first_keys_;
  std::deque<std::string> names_;
  std::vector<model::Key> keys_;
  boost::unordered_flat_set<Slot, Hash, Equal> slots_;
};

}  // namespace redlin
