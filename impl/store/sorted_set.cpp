#include "impl/store/sorted_set.h"

namespace redlin::impl {
namespace {

std::string_view bytes_of(const double& score) {
  return {reinterpret_cast<const char*>(&score), sizeof score};
}

}  // namespace

std::unique_ptr<Collection> RankedSet::clone() const {
  auto copy = std::make_unique<RankedSet>();
  copy->reserve(size());
  walk({0, size()}, /*reverse=*/false,
       [&](const Entry& member) { copy->append(member.key(), score(member)); });
  return copy;
}

void RankedSet::for_each(const Visitor& visit) const {
  walk({0, size()}, /*reverse=*/false, [&](const Entry& member) { visit(member.key(), member.string()); });
}

// Redis packs a small sorted set, and the packing loses the sign of a zero.
double RankedSet::as_stored(double score) const {
  return score == 0 && size() < packed_elements_max ? 0 : score;
}

void RankedSet::set(std::string_view member, double score) {
  score = as_stored(score);
  const auto [entry, added] = try_emplace(member, bytes_of(score));
  if (!added) {
    remove_from_order(*entry);
    entry->assign(bytes_of(score));
  }
  order_.insert(rank(*entry), {score, entry});
}

void RankedSet::append(std::string_view member, double score) {
  score = as_stored(score);
  const std::size_t last = size();
  order_.insert(last, {score, &add_new(member, bytes_of(score))});
}

void RankedSet::remove_from_order(const Entry& member) {
  const std::size_t at = rank(member);
  order_.erase({at, at + 1});
}

bool RankedSet::erase(std::string_view member) {
  const Entry* entry = find(member);
  if (entry == nullptr) return false;
  remove_from_order(*entry);
  return EntryTable::erase(member);
}

void RankedSet::erase(Ranks ranks) {
  walk(ranks, /*reverse=*/false, [&](const Entry& member) { EntryTable::erase(member.key()); });
  order_.erase(ranks);
}

std::size_t RankedSet::rank(const Entry& member) const {
  return order_.count_before([&member, own = score(member)](const RankTree::Item& item) {
    return item.score != own ? item.score < own : item.member->key() < member.key();
  });
}

std::size_t RankedSet::count_below(double bound, bool inclusive) const {
  return order_.count_before(
      [=](const RankTree::Item& item) { return inclusive ? item.score <= bound : item.score < bound; });
}

std::size_t RankedSet::count_below(std::string_view bound, bool inclusive) const {
  return order_.count_before([=](const RankTree::Item& item) {
    return inclusive ? item.member->key() <= bound : item.member->key() < bound;
  });
}

}  // namespace redlin::impl
