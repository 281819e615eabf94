// A set is a cell for each element, so operations on different elements never meet, except in a read of the
// whole set.

#include <algorithm>

#include "checker/library/models/fixed_problem.h"
#include "redlin/detail/shortcuts.h"

namespace redlin::checker::detail {
namespace {

class SetProblem final : public FixedProblem {
 public:
  SetProblem(std::vector<SetCall> calls, Element count, std::span<const Span> spans)
      : FixedProblem(spans), calls_(std::move(calls)) {
    for (Element element = 0; element < count; ++element) whole_set_.push_back(Access::read(element));
    for (auto& call : calls_) {
      if (call.members) std::sort(call.members->begin(), call.members->end());
      const auto write = call.before ? Access::write(call.element) : Access::overwrite(call.element);
      accesses_.push_back(call.after ? write : Access::read(call.element));
    }
  }

  [[nodiscard]] Footprint footprint(OperationId id) const override {
    const auto& call = calls_[id];
    if (call.members) return {.accesses = whole_set_, .eager = true};
    if (!call.before && !call.after) return {.eager = true};
    return {.accesses = {&accesses_[id], 1}, .eager = !call.after};
  }

  void step(OperationId id, Cells& cells) override {
    const auto& call = calls_[id];
    if (call.members && !holds_just(*call.members, cells)) return;
    if (call.before && *call.before != (cells.read(call.element) != 0)) return;
    if (call.after) cells.write(call.element, *call.after ? 1 : 0);
    cells.accept();
  }

 private:
  // Members come first: a read that lacks one then depends on no pending add but those of its members.
  bool holds_just(const std::vector<Element>& members, Cells& cells) const {
    const auto present = [&](Element element) { return cells.read(element) != 0; };
    if (!std::all_of(members.begin(), members.end(), present)) return false;
    auto member = members.begin();
    for (Element element = 0; element < whole_set_.size(); ++element) {
      if (member != members.end() && *member == element) {
        ++member;
      } else if (present(element)) {
        return false;
      }
    }
    return true;
  }

  std::vector<SetCall> calls_;
  std::vector<Access> accesses_;
  std::vector<Access> whole_set_;
};

}  // namespace

Verdict search_set(std::vector<SetCall> calls, Element count, std::span<const Span> spans,
                   const Options& options) {
  SetProblem problem(std::move(calls), count, spans);
  return search(problem, options);
}

}  // namespace redlin::checker::detail
