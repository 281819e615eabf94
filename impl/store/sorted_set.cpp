#include "impl/store/sorted_set.h"

#include <boost/multi_index/identity.hpp>
#include <boost/multi_index/ranked_index.hpp>
#include <boost/multi_index_container.hpp>

namespace redlin::impl {
namespace {

// The score is repeated here, so that a search reads a member only to break a tie.
struct Ranked {
  double score;
  const Entry* member;

  bool operator<(const Ranked& other) const {
    return score != other.score ? score < other.score : member->key() < other.member->key();
  }
};

using RankedTree =
    boost::multi_index_container<Ranked, boost::multi_index::indexed_by<boost::multi_index::ranked_non_unique<
                                             boost::multi_index::identity<Ranked>>>>;

}  // namespace

struct SortedSet::Order {
  RankedTree tree;
};

SortedSet::SortedSet() : order_(std::make_unique<Order>()) {}
SortedSet::~SortedSet() = default;

std::unique_ptr<Collection> SortedSet::clone() const {
  auto copy = std::make_unique<SortedSet>();
  for (const Ranked& item : order_->tree) copy->set(item.member->key(), item.score);
  return copy;
}

void SortedSet::for_each(const Visitor& visit) const {
  for (const Ranked& item : order_->tree) visit(item.member->key(), item.member->string());
}

void SortedSet::set(std::string_view member, double score) {
  // Redis packs a small sorted set, and the packing loses the sign of a zero.
  if (score == 0 && size() < packed_elements_max) score = 0;
  const std::string_view bytes(reinterpret_cast<const char*>(&score), sizeof score);
  const auto [entry, added] = try_emplace(member, bytes);
  RankedTree& tree = order_->tree;
  if (added) {
    tree.insert(tree.end(), {score, entry});  // The hint pays when members come in order, as copies do.
  } else {
    tree.replace(tree.find(Ranked{SortedSet::score(*entry), entry}), {score, entry});
    entry->assign(bytes);
  }
}

bool SortedSet::erase(std::string_view member) {
  const Entry* entry = find(member);
  if (entry == nullptr) return false;
  order_->tree.erase(order_->tree.find(Ranked{score(*entry), entry}));
  return Dictionary::erase(member);
}

void SortedSet::erase(Ranks ranks) {
  auto item = order_->tree.nth(ranks.begin);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const Entry* entry = item->member;
    item = order_->tree.erase(item);
    Dictionary::erase(entry->key());
  }
}

std::size_t SortedSet::rank(const Entry& member) const {
  return order_->tree.lower_bound_rank(Ranked{score(member), &member});
}

std::size_t SortedSet::count_below(double bound, bool inclusive) const {
  return order_->tree.lower_bound_rank(bound, [=](const Ranked& item, double score) {
    return inclusive ? item.score <= score : item.score < score;
  });
}

std::size_t SortedSet::count_below(std::string_view bound, bool inclusive) const {
  return order_->tree.lower_bound_rank(bound, [=](const Ranked& item, std::string_view member) {
    return inclusive ? item.member->key() <= member : item.member->key() < member;
  });
}

void SortedSet::walk(Ranks ranks, bool reverse, const std::function<void(const Entry&)>& visit) const {
  auto item = order_->tree.nth(reverse ? ranks.end : ranks.begin);
  for (std::size_t i = 0; i < ranks.size(); ++i) visit(*(reverse ? --item : item++)->member);
}

}  // namespace redlin::impl
