// Picks the scout's next move: the operation that is due, or one that has to come before it.
//
// A move that led nowhere is *banned* until something else is placed on its cells, since until then it would
// lead nowhere again. A dead end names the cells that it hangs on, so that the scout can go straight back to
// the last move that touched one.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "checker/core/witness_search/forward_check.h"

namespace redlin::checker {

class Chooser {
 public:
  struct Choice {
    Placement placement;  // Its successor may be Path::left_out.
    Outcome outcome;
    bool has_alternatives = true;
  };

  Chooser(const Problem& problem, const Schedule& schedule, const Path& path, const Hunch& hunch,
          StepCache& steps, Foresight& foresight);

  // Nothing at a dead end.
  std::optional<Choice> choose();
  [[nodiscard]] CellSet obstacles() const { return obstacles_; }
  // Those obstacles that came up in this dead end itself, and not through a ban.
  [[nodiscard]] const std::vector<Cell>& blocked_cells() const { return blocked_cells_; }

  // For the move that was just taken back, which led to a dead end with these obstacles.
  void ban(Placement placement, CellSet obstacles);
  // Lifts the bans that were made on a longer path than the present one.
  void went_back();
  void lift_bans();
  // Consults the foresight about this cell until the path is some way past this length.
  void be_careful(Cell cell, std::size_t length);

  [[nodiscard]] std::uint64_t looks() const { return looks_; }

 private:
  struct Ban {
    OperationId operation = 0;
    std::uint32_t previous = 0;        // The operation's ban before this one.
    std::uint32_t next_successor = 0;  // Those before it are banned.
    bool must_place = false;           // Leaving it out led nowhere.
    CellSet obstacles = 0;
    std::size_t traffic = 0;
    std::size_t made_at = 0;
  };
  struct Care {
    std::size_t until = 0;  // A length of the path.
    std::size_t spell = 0;
  };
  struct Rival {
    std::int64_t time = 0;
    OperationId operation = 0;
    Cell cell = 0;
  };

  // A move that brings the client nearer to placing its next operation.
  std::optional<Choice> advance(std::uint32_t client);
  std::optional<Choice> enable(OperationId operation, const Footprint& footprint, const Outcome& outcome);
  std::optional<Choice> wait_on(OperationId operation, const Footprint& footprint, CellSet cells);
  std::optional<Choice> better_first(OperationId operation, const Footprint& footprint);
  std::optional<Choice> advance_any(std::size_t first_rival);

  void add_rivals(OperationId operation, const Access& access);
  void add_every_client(OperationId operation);
  void add_obstacle(Cell cell);
  bool is_plausible(const Rival& rival);
  [[nodiscard]] bool is_careful(Cell cell) const {
    return cell < care_.size() && path_.length() < care_[cell].until;
  }
  [[nodiscard]] const Ban* ban_in_force(OperationId operation, const Footprint& footprint) const;
  Outcome step(OperationId operation);

  const Problem& problem_;
  const Schedule& schedule_;
  const Path& path_;
  const Hunch& hunch_;
  StepCache& steps_;
  Foresight& foresight_;

  std::vector<Ban> bans_{1};
  std::vector<std::uint32_t> ban_of_;  // For each operation, its latest; 0 for none.
  std::vector<Care> care_;

  std::uint64_t round_ = 0;
  std::vector<std::uint64_t> advanced_in_;  // For each client, the last round that tried to.
  std::vector<Rival> rivals_;               // A stack, with a stretch for each advance() in progress.
  CellSet obstacles_ = 0;
  std::vector<Cell> blocked_cells_;
  std::uint32_t depth_ = 0;
  std::uint64_t looks_ = 0;
};

}  // namespace redlin::checker
