// A history and its model with their types erased, so that most of the library is compiled once.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "redlin/model.h"
#include "redlin/problem.h"
#include "redlin/result.h"
#include "redlin/timeline.h"

namespace redlin::checker::detail {

// The times and footprints of some operations. Each key of the model is a cell.
struct FootprintTable {
  std::vector<OperationId> operations;  // Their indices in the history.
  std::vector<Span> spans;
  std::vector<Access> accesses;
  std::vector<std::uint32_t> access_ends;
  Cell cell_count = 0;

  // In the order of the operation's keys.
  [[nodiscard]] std::span<const Access> accesses_of(OperationId operation) const {
    const auto begin = operation == 0 ? 0 : access_ends[operation - 1];
    return std::span(accesses).subspan(begin, access_ends[operation] - begin);
  }
  [[nodiscard]] Footprint footprint(OperationId operation) const;

  void add_access(Cell cell, Effect effect);
  // Adds an operation, with the accesses that were added since the last one.
  void add_operation(OperationId operation, const Span& span);
};

// The model, run over operations one by one.
class Replay {
 public:
  virtual ~Replay() = default;
  // False when the reply does not fit. The replay is then of no further use.
  virtual bool apply(OperationId operation) = 0;
  virtual std::string describe_state(Cell cell) = 0;
  // What the operation would reply now. Absent when the model only judges replies.
  virtual std::optional<std::string> describe_reply(OperationId operation) = 0;
};

class ErasedModel {
 public:
  virtual ~ErasedModel() = default;

  // The whole history, in its own order. Its spans do not name clients.
  [[nodiscard]] virtual const FootprintTable& footprint_table() const = 0;
  [[nodiscard]] virtual std::optional<std::int64_t> client(OperationId operation) const = 0;
  // Whether two operations are known to have the same input and the same output.
  [[nodiscard]] virtual bool alike(OperationId left, OperationId right) const = 0;

  // These two name operations by their place in `part`, which must outlive the problem.
  [[nodiscard]] virtual std::unique_ptr<Problem> problem(const FootprintTable& part) const = 0;
  [[nodiscard]] virtual std::optional<Verdict> shortcut(const FootprintTable& part,
                                                        const Options& options) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Replay> replay() const = 0;

  [[nodiscard]] virtual std::string describe_input(OperationId operation) const = 0;
  [[nodiscard]] virtual std::optional<std::string> describe_output(OperationId operation) const = 0;
  [[nodiscard]] virtual std::string describe_key(Cell cell) const = 0;  // Empty for a model without keys.
};

Result check(const ErasedModel& erased, const Options& options);
std::string explain(const ErasedModel& erased, const Result& result);
Page draw(const ErasedModel& erased, const Result& result);

}  // namespace redlin::checker::detail
