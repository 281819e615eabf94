// Where a value has one writer, whoever saw it names that write. Values that nobody can have seen are all
// alike.

#include "checker/core/single_object/single_object.h"
#include "checker/library/models/fixed_problem.h"
#include "checker/library/models/lookahead.h"
#include "redlin/detail/shortcuts.h"

namespace redlin::checker::detail {
namespace {

class RegisterProblem final : public FixedProblem {
 public:
  RegisterProblem(std::span<const RegisterCall> calls, Element count, std::span<const Span> spans)
      : FixedProblem(spans), calls_(calls.begin(), calls.end()), reads_from_(calls.size()) {
    find_reads_from(count);
    std::vector<bool> seen(count);
    std::vector<bool> shunned(count);
    for (const auto& call : calls) {
      if (call.expected) (call.matches ? seen : shunned)[*call.expected] = true;
    }
    bool leaving_helps = false;  // A compare-and-set may have failed because of a write that nobody saw.
    for (auto& call : calls_) {
      if (!call.stored) continue;
      leaving_helps = leaving_helps || shunned[*call.stored];
      if (!seen[*call.stored] && !shunned[*call.stored]) call.stored = count;
    }
    leaving_helps = leaving_helps || shunned[0];
    dispensable_ = dispensable(spans, [&](OperationId id) {
      return !calls_[id].stored || (calls_[id].stored == count && !leaving_helps);
    });
  }

  [[nodiscard]] Footprint footprint(OperationId id) const override {
    const auto& call = calls_[id];
    if (dispensable_[id]) return {};
    return !call.stored ? reading() : call.expected ? writing() : overwriting();
  }

  void step(OperationId id, Cells& cells) override {
    const auto& call = calls_[id];
    if (dispensable_[id] || (call.expected && (cells.read(0) == *call.expected) != call.matches)) return;
    if (call.stored) cells.write(0, *call.stored);
    cells.accept();
  }

  [[nodiscard]] Hints hints() const {
    return {[this](auto left, auto right) { return calls_[left] == calls_[right]; }, reads_from_};
  }

 private:
  void find_reads_from(Element count) {
    std::vector<OperationId> writers(count, ReadsFrom::impossible);
    writers[0] = ReadsFrom::start;
    for (OperationId id = 0; id < calls_.size(); ++id) {
      if (!calls_[id].stored) continue;
      auto& writer = writers[*calls_[id].stored];
      writer = writer == ReadsFrom::impossible ? id : ReadsFrom::unknown;
    }
    for (OperationId answered = 0; answered < calls_.size(); ++answered) {
      if (spans()[answered].lost) continue;
      // A lost compare-and-set whose value was seen did happen, and so has a source too.
      for (auto id = answered; id < calls_.size() && reads_from_[id].write == ReadsFrom::unknown;
           id = reads_from_[id].write) {
        if (!calls_[id].expected || !calls_[id].matches) break;
        reads_from_[id].write = writers[*calls_[id].expected];
      }
    }
  }

  std::vector<RegisterCall> calls_;
  std::vector<ReadsFrom> reads_from_;
  std::vector<bool> dispensable_;
};

}  // namespace

Verdict search_register(std::span<const RegisterCall> calls, Element count, std::span<const Span> spans,
                        const Options& options) {
  return judge_with_lookahead(spans, options, [&](std::span<const Span> judged, const Options& share) {
    RegisterProblem problem(calls, count, judged);
    return search_single_object(problem, share, problem.hints());
  });
}

}  // namespace redlin::checker::detail
