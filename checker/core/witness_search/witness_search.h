// Looks for one order, depth first. It is not complete, so it can only ever pass a history.
#pragma once

#include <cstdint>
#include <vector>

#include "checker/core/replay.h"
#include "checker/core/witness_search/move_selector.h"

namespace redlin::checker {

class Scout {
 public:
  // `replay`, unless null, is given the order as its beginning becomes final.
  Scout(Problem& problem, const Schedule& schedule, Budget& budget, Replay* replay);

  // True once all is placed. False when it has long made no headway.
  bool advance();
  // After advance() has failed: the next goes further back, with more patience. Headway resets the zeal.
  void try_harder();
  [[nodiscard]] std::uint32_t zeal() const { return zeal_; }

  // From now on, all means all that comes before this operation in the order of their ends.
  void stop_before(OperationId operation);

  // Lets another search use the problem, which must keep the values returned.
  std::vector<ValueId> release_values();
  std::vector<Placement> take_order() { return path_.take_order(); }

  // The first dead end on the furthest path.
  struct Snag {
    std::int64_t time = 0;
    std::vector<Cell> cells;  // Each once.
  };
  [[nodiscard]] const Snag& snag() const { return snag_; }

 private:
  bool descend();
  void note_snag();
  void regroup();
  void make(const Chooser::Choice& choice);
  bool jump_back();
  void went_back();
  void tidy_up();
  [[nodiscard]] std::uint64_t work() const { return chooser_.looks() + foresight_.tries(); }

  Problem& problem_;
  const Schedule& schedule_;
  Budget& budget_;
  Replay* replay_;
  StepCache steps_;
  Path path_{problem_, schedule_};
  Hunch hunch_{schedule_};
  Foresight foresight_{problem_, schedule_, path_, hunch_, steps_};
  Chooser chooser_{problem_, schedule_, path_, hunch_, steps_, foresight_};

  std::size_t goal_ = schedule_.by_end().size();  // As a Path::due_index().
  std::uint32_t furthest_ = 0;                    // The same.
  std::size_t longest_ = 0;                       // As a Path::length().
  std::uint64_t patience_from_ = 0;               // The work at the last headway or regrouping.
  std::uint32_t hunches_tried_ = 0;               // Since the last headway, at this zeal.
  std::uint32_t zeal_ = 0;
  std::size_t reach_;  // How many moves can be taken back.
  Snag snag_;
  bool snag_is_stale_ = true;
};

}  // namespace redlin::checker
