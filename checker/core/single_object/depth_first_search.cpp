// A complete depth-first search for a problem of one cell. It always works towards the *target*, the next
// operation to end. An *endless* operation is a lost one with no bound on when it takes effect. The search:
//  - places an eager operation as soon as it fits;
//  - of open operations that differ only in their times, tries only the one that ends first;
//  - may place a blind write retroactively, just before a blind write that was placed while it was open, so
//  it never tries two in a row;
//  - never overwrites a value that an unplaced operation is known to have read;
//  - drops a configuration that it has seen before with a subset of the endless operations placed.
#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "checker/core/single_object/placements.h"
#include "checker/core/single_object/single_object.h"

namespace redlin::checker::detail {
namespace {

class DepthFirstSearch {
 public:
  DepthFirstSearch(Problem& problem, const Schedule& schedule, Budget& budget, const Hints& hints)
      : problem_(problem), schedule_(schedule), budget_(budget), hints_(hints), traits_(schedule.size()) {
    for (OperationId id = 0; id < schedule.size(); ++id) note_traits(id);
    for (std::uint32_t client = 0; client < schedule.client_count(); ++client) note_endless(client);
    std::ranges::stable_sort(reserves_, {}, [&](OperationId id) { return schedule.span(id).call; });
  }

  SearchResult run() {
    enter(handed_to({}, ReadsFrom::start, start_dependents_));
    while (!placements_.finished() && !frames_.empty()) {
      budget_.spend([&] { return bytes(); });
      auto& frame = frames_.back();
      placements_.go_back(frame.moment, frame.entry_count);
      shared_with_furthest_ = std::min<std::size_t>(shared_with_furthest_, frame.entry_count);
      if (moves_.size() > frame.first_move) {
        const auto move = moves_.back();
        moves_.pop_back();
        enter(make(move, frame.at));
      } else if (!std::exchange(frame.tried_others, true)) {
        add_other_moves(frame.at);
      } else {
        frames_.pop_back();
      }
    }
    if (placements_.finished()) return {Placements::in_order(placements_.entries()), std::nullopt};
    return {Placements::in_order(furthest_), schedule_.by_end()[furthest_moment_]};
  }

 private:
  static constexpr auto nowhere = Placements::nowhere;

  struct Traits {
    bool eager = false;
    bool overwrites = false;
    bool writes = false;
    bool gate = false;             // It is endless, and a different operation of its client follows it.
    std::uint32_t dependents = 0;  // How many operations read from it.
    OperationId source = ReadsFrom::unknown;
    bool alone = false;  // No other operation of its client is ordered with it.
    OperationId kind = nowhere;
    ValueId refuses = nowhere;  // The last state in which it did not fit.
  };
  struct Configuration {
    ValueId state = 0;
    std::uint32_t used = 0;  // An index into used_.
    std::uint32_t gates_used = 0;
    std::uint32_t hider = nowhere;  // The entry of the last blind write. hider_time is when it was placed.
    std::int64_t hider_time = 0;
    bool wasted_if_overwritten = false;
    OperationId owner =
        ReadsFrom::unknown;  // The last write, while operations that read from it are unplaced.
    std::uint32_t dependents = 0;
  };
  struct Move {
    Placements::Entry entry;
    ValueId state = 0;
    std::uint8_t promise = 0;
  };
  struct Frame {
    Configuration at;
    std::uint32_t moment = 0;
    std::uint32_t entry_count = 0;
    std::size_t first_move = 0;
    bool tried_others = false;
  };
  struct Visit {
    std::uint32_t used = 0;
    std::uint32_t gates_used = 0;
    std::uint32_t hideable_count = 0;
    std::uint32_t next = nowhere;
  };

  void note_traits(OperationId id) {
    const auto footprint = problem_.footprint(id);
    const auto client = schedule_.span(id).client;
    auto& traits = traits_[id];
    traits.eager = footprint.eager;
    traits.writes = writes(footprint);
    traits.overwrites = traits.writes && footprint.accesses[0].overwrites;
    traits.alone = schedule_.past_last(client) - schedule_.first(client) == 1;
    if (hints_.reads_from.empty()) return;
    traits.source = hints_.reads_from[id].write;
    if (traits.source == ReadsFrom::start) ++start_dependents_;
    if (traits.source < traits_.size()) ++traits_[traits.source].dependents;
  }

  void note_endless(std::uint32_t client) {
    std::optional<OperationId> head;
    bool useful = false;
    for (auto position = schedule_.past_last(client); position-- > schedule_.first(client);) {
      const auto id = schedule_.at(position);
      if (!is_endless(id)) continue;
      const bool last = position + 1 == schedule_.past_last(client);
      traits_[id].gate = !last && (!head || traits_[*head].gate || !hints_.alike || !hints_.alike(id, *head));
      useful = useful || traits_[id].writes || traits_[id].gate;
      head = id;
    }
    if (useful) reserves_.push_back(*head);
  }

  [[nodiscard]] bool is_endless(OperationId id) const {
    return schedule_.span(id).lost && schedule_.span(id).end == never;
  }
  [[nodiscard]] bool may_hide(OperationId id, const Configuration& at) const {
    return traits_[id].overwrites && traits_[id].alone && traits_[id].dependents == 0 &&
           at.hider != nowhere && schedule_.span(id).call <= at.hider_time;
  }

  [[nodiscard]] bool keeps_to_reads_from(OperationId id, const Configuration& at) const {
    const auto& traits = traits_[id];
    const bool inherits = traits.source != ReadsFrom::unknown;
    return (!inherits || traits.source == at.owner) &&
           (!traits.writes || at.dependents == (inherits ? 1 : 0));
  }
  static Configuration handed_to(Configuration at, OperationId owner, std::uint32_t dependents) {
    at.owner = dependents > 0 ? owner : ReadsFrom::unknown;
    at.dependents = dependents;
    return at;
  }
  [[nodiscard]] Configuration after(OperationId id, ValueId state, Configuration at) const {
    const auto& traits = traits_[id];
    at.state = state;
    if (traits.writes) return handed_to(at, id, traits.dependents);
    return traits.source == ReadsFrom::unknown ? at : handed_to(at, at.owner, at.dependents - 1);
  }

  // Leaves the step's successors in successors_.
  std::uint32_t step(OperationId id, ValueId state) {
    if (traits_[id].refuses == state) return 0;
    successors_.truncate(0);
    const auto count = successors_.add(problem_, id, [&](Cell) { return state; });
    if (count == 0) traits_[id].refuses = state;
    return count;
  }
  [[nodiscard]] ValueId successor(std::uint32_t index, ValueId state) const {
    return successors_[index].empty() ? state : successors_[index].back().value;
  }

  Configuration make(const Move& move, Configuration at) {
    const auto id = move.entry.placement.operation;
    const bool placed = move.entry.hidden_by == nowhere && !move.entry.omitted;
    if (placed && traits_[id].overwrites) {
      at.hider = static_cast<std::uint32_t>(placements_.entries().size());
      at.hider_time = placements_.now();
    }
    if (is_endless(id)) {
      auto used = used_[at.used];
      used.insert(std::upper_bound(used.begin(), used.end(), id), id);
      used_bytes_ += bytes_of(used);
      at.used = static_cast<std::uint32_t>(used_.size());
      used_.push_back(std::move(used));
      at.gates_used += traits_[id].gate ? 1 : 0;
    }
    if (placed) at = after(id, move.state, at);
    at.wasted_if_overwritten =
        placed && ((is_endless(id) && !traits_[id].gate) || (traits_[id].overwrites && traits_[id].alone));
    placements_.add(move.entry);
    return at;
  }

  // Places all that can be placed without a choice.
  void settle(Configuration& at) {
    for (bool moved = true; moved && !placements_.finished(); at.wasted_if_overwritten &= !moved) {
      moved = false;
      for (const auto id : placements_.open()) {
        if (!traits_[id].eager || !placements_.may_go_next(id) || !keeps_to_reads_from(id, at) ||
            step(id, at.state) != 1)
          continue;
        at = after(id, successor(0, at.state), at);
        placements_.add({{id, 0}});
        moved = true;
      }
      for (; !placements_.finished() && placements_.is_settled(placements_.target()); moved = true)
        placements_.pass_target();
    }
  }

  void enter(Configuration at) {
    settle(at);
    if (placements_.finished() || !is_new(at)) return;
    const auto& entries = placements_.entries();
    if (placements_.moment() > furthest_moment_) {
      furthest_moment_ = placements_.moment();
      furthest_.resize(shared_with_furthest_);
      furthest_.insert(furthest_.end(), entries.begin() + static_cast<std::ptrdiff_t>(shared_with_furthest_),
                       entries.end());
      shared_with_furthest_ = entries.size();
    }
    frames_.push_back({at, placements_.moment(), static_cast<std::uint32_t>(entries.size()), moves_.size()});
    add_target_moves(at);
  }

  bool is_new(const Configuration& at) {
    const auto open = placements_.open();
    const auto hideable = static_cast<std::uint32_t>(std::count_if(
        open.begin(), open.end(), [&](auto id) { return !placements_.is_settled(id) && may_hide(id, at); }));
    auto& first = seen_.try_emplace(placements_.key(at.state, at.owner), nowhere).first->second;
    const auto& mine = used_[at.used];
    for (auto index = first; index != nowhere; index = visits_[index].next) {
      const auto& visit = visits_[index];
      const auto& theirs = used_[visit.used];
      if (visit.gates_used != at.gates_used || visit.hideable_count < hideable || theirs.size() > mine.size())
        continue;
      if (visit.used == at.used ||
          std::includes(mine.rbegin(), mine.rend(), theirs.rbegin(), theirs.rend(), std::greater()))
        return false;
    }
    visits_.push_back({at.used, at.gates_used, hideable, first});
    first = static_cast<std::uint32_t>(visits_.size() - 1);
    return true;
  }

  // The last move added is tried first.
  void add_moves(OperationId id, const Configuration& at) {
    if ((at.wasted_if_overwritten && traits_[id].overwrites) || !keeps_to_reads_from(id, at)) return;
    for (auto index = step(id, at.state); index-- > 0;)
      moves_.push_back({{{id, index}}, successor(index, at.state)});
  }

  // A lost target is placed before it is left out, since this is its last chance. A blind write is first
  // tried retroactively.
  void add_target_moves(const Configuration& at) {
    const auto id = placements_.target();
    const bool lost = schedule_.span(id).lost;
    if (lost && traits_[id].dependents == 0 && traits_[id].source == ReadsFrom::unknown) {
      moves_.push_back({{.placement = {id, 0}, .omitted = true}, at.state});
    }
    if (placements_.may_go_next(id)) add_moves(id, at);
    if (!lost && may_hide(id, at) && step(id, at.state) > 0) {
      moves_.push_back({{.placement = {id, 0}, .hidden_by = at.hider}, at.state});
    }
  }

  void add_other_moves(const Configuration& at) {
    const auto first = static_cast<std::ptrdiff_t>(moves_.size());
    kinds_tried_.clear();
    for (const auto id : placements_.open()) {
      if (!placements_.may_go_next(id)) continue;
      const auto kind = kind_of(id);
      if (std::find(kinds_tried_.begin(), kinds_tried_.end(), kind) != kinds_tried_.end()) continue;
      kinds_tried_.push_back(kind);
      if (id != placements_.target()) add_moves(id, at);
    }
    for (const auto head : reserves_) {
      if (schedule_.span(head).call > placements_.now()) break;
      auto position = schedule_.position(head);
      const auto past_last = schedule_.past_last(schedule_.span(head).client);
      while (position + 1 < past_last && placements_.is_settled(schedule_.at(position))) ++position;
      const auto id = schedule_.at(position);
      if (placements_.may_go_next(id) && schedule_.span(id).call <= placements_.now()) add_moves(id, at);
    }
    // Try first the moves that let the target fit, and among those the answered ones that end soonest.
    std::reverse(moves_.begin() + first, moves_.end());
    for (auto move = moves_.begin() + first; move != moves_.end(); ++move) {
      move->promise = step(placements_.target(), move->state) > 0 ? 1 : 0;
    }
    std::stable_partition(moves_.begin() + first, moves_.end(),
                          [](const Move& move) { return move.promise == 0; });
  }

  // Operations get the same kind if they differ only in their times.
  OperationId kind_of(OperationId id) {
    const auto comparable = [&](OperationId own) {
      const auto& traits = traits_[own];
      return traits.alone && !traits.eager && traits.dependents == 0 && traits.source == ReadsFrom::unknown &&
             !schedule_.span(own).lost;
    };
    auto& kind = traits_[id].kind;
    if (kind != nowhere) return kind;
    if (hints_.alike && comparable(id)) {
      for (const auto other : placements_.open()) {
        if (traits_[other].kind != nowhere && comparable(other) && hints_.alike(id, other))
          return kind = traits_[other].kind;
      }
    }
    return kind = id;
  }

  [[nodiscard]] std::uint64_t bytes() const {
    const auto key_bytes = sizeof(decltype(seen_)::value_type) + (placements_.open().size() / 8);
    return problem_.value_bytes() + (2 * seen_.bucket_count() * key_bytes) + bytes_of(visits_) +
           bytes_of(frames_) + bytes_of(moves_) + bytes_of(used_) + used_bytes_;
  }

  Problem& problem_;
  const Schedule& schedule_;
  Budget& budget_;
  const Hints& hints_;
  std::vector<Traits> traits_;
  std::uint32_t start_dependents_ = 0;
  std::vector<OperationId> reserves_;  // Each client's first endless operation, by call.
  Placements placements_{schedule_};
  Successors successors_;
  std::vector<Frame> frames_;
  std::vector<Move> moves_;
  std::vector<OperationId> kinds_tried_;
  std::vector<std::vector<OperationId>> used_{1};  // Sorted sets of the endless operations placed.
  std::uint64_t used_bytes_ = 0;
  // By Placements::key(), the first in a list of visits.
  boost::unordered_flat_map<std::string, std::uint32_t, std::hash<std::string>> seen_;
  std::vector<Visit> visits_;
  std::vector<Placements::Entry> furthest_;
  std::uint32_t furthest_moment_ = 0;
  std::size_t shared_with_furthest_ = 0;
};

}  // namespace

SearchResult search_depth_first(Problem& problem, const Schedule& schedule, Budget& budget,
                                const Hints& hints) {
  return DepthFirstSearch(problem, schedule, budget, hints).run();
}

}  // namespace redlin::checker::detail
