// The interface of checker/core, which decides linearizability and knows no model. A Problem goes in, and
// search() gives a Verdict. It reads no file and keeps no state between calls. docs/algorithm.md explains it.
//
// A problem's state is split into *cells*, such as the keys of a store; a model with no structure is one
// cell. A cell holds a value, named by a number that the problem hands out. Equal values must have equal
// numbers, and every cell starts at 0. An operation *fits* a state if the model gives its recorded reply
// there. To *place* an operation is to append it to the order that is being built.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "redlin/options.h"

namespace redlin::checker {

using OperationId = std::uint32_t;
using Cell = std::uint32_t;
using ValueId = std::uint32_t;

inline constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

// One operation's place in time. A precedes B if A's end is less than B's call, or if A comes first and
// both are of one client.
struct Span {
  std::int64_t call = 0;
  std::int64_t end = never;
  std::uint32_t client = 0;    // Dense, from 0.
  bool lost = false;           // It may never take effect, and then its client's later ones do not either.
  bool is_best_early = false;  // A guess: the witness search tries it before those that it overlaps.
};

// How an operation may use a cell. `observes` and `changes` are masks of up to eight independent aspects of
// it, such as a key's value and its watchers. Two operations commute unless one changes an aspect that the
// other observes.
struct Access {
  Cell cell = 0;
  std::uint8_t observes = 0;
  std::uint8_t changes = 0;
  // Neither the reply nor anything written depends on the cell's old value, which is always replaced.
  bool overwrites = false;

  static constexpr std::uint8_t all = 0xFF;
  static constexpr Access read(Cell cell) { return {cell, all, 0, false}; }
  static constexpr Access write(Cell cell) { return {cell, all, all, false}; }
  static constexpr Access overwrite(Cell cell) { return {cell, all, all, true}; }
};

// The cells that an operation reads in any state, and those that it may write in a state that it fits.
struct Footprint {
  std::span<const Access> accesses;  // One for each cell.
  bool everything = false;           // It may also read and write any other cell.
  bool eager = false;  // Placing it as soon as it fits never rules out an order, as with a read.
};

// The state as one step sees it.
class Cells {
 public:
  // The value before the step, whatever the step has written.
  virtual ValueId read(Cell cell) = 0;
  virtual void write(Cell cell, ValueId value) = 0;
  // The writes since the last call, which may be none, lead to one state that may follow.
  virtual void accept() = 0;

 protected:
  ~Cells() = default;
};

// What follows from one cell's value alone.
struct CellStep {
  enum class Kind : std::uint8_t {
    unknown,
    impossible,  // The operation fits in no state where the cell holds that value.
    leaves,      // If it fits, the cell then holds `value`.
    may_leave,   // The cell then holds `value`, or is as it was.
  };
  Kind kind = Kind::unknown;
  ValueId value = 0;
};

class Budget;
class CellContents;
class Schedule;

class Problem {
 public:
  virtual ~Problem() = default;

  // Indexed by OperationId. One client's operations stand in its own order.
  [[nodiscard]] virtual std::span<const Span> spans() const = 0;
  [[nodiscard]] virtual Footprint footprint(OperationId operation) const = 0;

  // Accepts every state that may follow; none when the recorded reply is impossible here. The outcome
  // depends on nothing but the values read. It may throw GiveUp.
  virtual void step(OperationId operation, Cells& cells) = 0;

  // For the memory budget.
  [[nodiscard]] virtual std::size_t value_count() const = 0;
  [[nodiscard]] virtual std::uint64_t value_bytes() const = 0;
  // Values other than these, and 0, will not be named again.
  virtual void keep_only(std::span<const ValueId> live) = 0;

  // Optional: what the operation does to one of its cells, whatever the others hold. This lets a search
  // reason about one cell alone.
  virtual CellStep step_on(OperationId /*operation*/, Cell /*cell*/, ValueId /*value*/) { return {}; }

  // Optional: the value that the operation always leaves in the cell, if its arguments or its reply show one.
  virtual std::optional<ValueId> value_after(OperationId /*operation*/, Cell /*cell*/) {
    return std::nullopt;
  }

  // Optional: if some step since the last call could not list all its outcomes, the reason. Finding no order
  // is then no proof of a violation.
  virtual std::optional<std::string> take_incompleteness() { return std::nullopt; }

  // Optional: is told, again and again as a search goes on, that it has ordered all that ends before this
  // operation.
  virtual void note_progress(OperationId /*due*/) {}

  // Optional: the same problem with values of its own, which another thread may use at the same time.
  [[nodiscard]] virtual std::unique_ptr<Problem> clone() const { return nullptr; }

  // Optional, and not for library models: reasoning about the parts inside its values.
  virtual std::shared_ptr<CellContents> contents(const Schedule& /*schedule*/, Budget& /*budget*/) {
    return nullptr;
  }
};

// Ends a search undecided.
struct GiveUp {
  std::string reason;
};

struct Linearizable {
  std::vector<OperationId> witness;  // Replayed before it is believed.
};
struct Violation {
  OperationId culprit = 0;          // The first operation to return that no order explains.
  std::vector<OperationId> prefix;  // A valid order of all that returned before it.
  std::vector<ValueId> state;       // What each cell holds after that order. Those past the end hold 0.
  // A history too hard to search whole may fail on one cell alone. The culprit and the prefix then speak of
  // that cell only, and the state is empty unless it is all that the culprit sees.
  bool on_one_cell = false;
  std::vector<OperationId> evidence;  // A few others that the proof rests on, if it can name them.
};
struct Undecided {
  std::string reason;
};
using Verdict = std::variant<Linearizable, Violation, Undecided>;

Verdict search(Problem& problem, const Options& options = {});

}  // namespace redlin::checker
