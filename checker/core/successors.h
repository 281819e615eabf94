// Runs one step of a problem, and keeps the states that may follow as lists of writes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "redlin/problem.h"

namespace redlin::checker {

struct Write {
  Cell cell = 0;
  ValueId value = 0;
};

// One step in an order: an operation, and which of its successors followed.
struct Placement {
  OperationId operation = 0;
  std::uint32_t successor = 0;
  bool operator==(const Placement&) const = default;
};

class Successors {
 public:
  // Appends the step's successors, and returns how many it has. `read` gives a cell's value.
  template <class Read>
  std::uint32_t add(Problem& problem, OperationId operation, Read read) {
    const auto before = size();
    Recorder<Read> recorder(*this, read);
    problem.step(operation, recorder);
    writes_.resize(starts_.back());
    return size() - before;
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(starts_.size() - 1); }
  std::span<const Write> operator[](std::uint32_t index) const {
    return std::span(writes_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }
  void truncate(std::uint32_t count) {
    starts_.resize(count + 1);
    writes_.resize(starts_.back());
  }
  [[nodiscard]] std::size_t write_count() const { return writes_.size(); }

 private:
  template <class Read>
  class Recorder final : public Cells {
   public:
    Recorder(Successors& successors, Read& read) : successors_(successors), read_(read) {}
    ValueId read(Cell cell) override { return read_(cell); }
    void write(Cell cell, ValueId value) override { successors_.writes_.push_back({cell, value}); }
    void accept() override {
      successors_.starts_.push_back(static_cast<std::uint32_t>(successors_.writes_.size()));
    }

   private:
    Successors& successors_;
    Read& read_;
  };

  std::vector<Write> writes_;
  std::vector<std::uint32_t> starts_{0};
};

// A whole state: each cell's value, by number. Cells past its end hold 0.
using State = std::vector<ValueId>;

inline ValueId value_in(const State& state, Cell cell) { return cell < state.size() ? state[cell] : 0; }

inline void apply_writes(std::span<const Write> writes, State& state) {
  for (const auto& write : writes) {
    if (write.cell >= state.size()) state.resize(write.cell + 1);
    state[write.cell] = write.value;
  }
}

inline ValueId value_left(std::span<const Write> writes, Cell cell, ValueId before) {
  for (const auto& write : writes) before = write.cell == cell ? write.value : before;
  return before;
}

// Decides when to drop a problem's dead values. That takes time in proportion to the live ones, so it waits
// until there are as many dead ones.
class Collector {
 public:
  explicit Collector(Problem& problem) : problem_(problem) {}
  [[nodiscard]] bool is_due() const { return problem_.value_count() > due_at_ + garbage_min; }
  void keep_only(std::span<const ValueId> live) {
    problem_.keep_only(live);
    due_at_ = (2 * problem_.value_count()) + (live.size() / 4);
  }

 private:
  static constexpr std::size_t garbage_min = 512;

  Problem& problem_;
  std::size_t due_at_ = 0;
};

}  // namespace redlin::checker
