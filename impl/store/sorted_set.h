// A sorted set: a hash table by member, beside a tree that finds ranks in logarithmic time.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>

#include "impl/store/dictionary.h"
#include "impl/store/rank_tree.h"
#include "impl/store/ranks.h"

namespace redlin::impl {

class RankedSet final : public EntryTable {
 public:
  [[nodiscard]] Kind kind() const override { return Kind::sorted_set; }
  [[nodiscard]] std::unique_ptr<Collection> clone() const override;
  void for_each(const Visitor& visit) const override;

  static double score(const Entry& member) {
    double score = 0;
    std::memcpy(&score, member.string().data(), sizeof score);
    return score;
  }

  // Adds the member, or moves it.
  void set(std::string_view member, double score);
  // Adds a new member that comes after all the others.
  void append(std::string_view member, double score);
  bool erase(std::string_view member);
  void erase(Ranks ranks);

  [[nodiscard]] std::size_t rank(const Entry& member) const;
  // How many members come before `bound`, or before and at it.
  [[nodiscard]] std::size_t count_below(double bound, bool inclusive) const;
  [[nodiscard]] std::size_t count_below(std::string_view bound, bool inclusive) const;

  void walk(Ranks ranks, bool reverse, const RankTree::Visitor& visit) const {
    order_.walk(ranks, reverse, visit);
  }

 private:
  [[nodiscard]] double as_stored(double score) const;
  void remove_from_order(const Entry& member);

  RankTree order_;
};

}  // namespace redlin::impl
