// Judges one string by what its gets can tell apart. A value is either the start of some get's reply, or it
// is unreadable, and all unreadable values are alike: only a put leads on from them.

#include <algorithm>
#include <string_view>

#include "checker/api/allowance.h"
#include "checker/api/one_object.h"
#include "checker/models/fixed_problem.h"
#include "checker/models/text_roles.h"
#include "redlin/value_pool.h"

namespace redlin::checker::detail {
namespace {

using models::Text;

// The first `length` bytes of the sorted replies from `begin` to `end`, which are all that start so. With no
// such reply, an unreadable value.
struct Prefix {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t length = 0;
  bool operator==(const Prefix&) const = default;
};

struct HashPrefix {
  std::uint64_t operator()(const Prefix& prefix) const { return (prefix.begin << 32U) ^ prefix.length; }
};

class TextProblem final : public FixedProblem {
 public:
  // Only `gets` are judged. Any reply will do for the others.
  TextProblem(TextCalls calls, std::span<const Span> spans, std::span<const OperationId> gets)
      : FixedProblem(spans),
        calls_(calls),
        roles_(find_append_roles(calls, spans, gets)),
        replies_(distinct_replies(calls, gets)),
        reply_indices_(calls.size()),
        prefixes_(Prefix{0, replies_.size(), 0}) {
    for (const auto get : gets) {
      reply_indices_[get] =
          std::lower_bound(replies_.begin(), replies_.end(), *calls[get].output) - replies_.begin();
    }
  }

  [[nodiscard]] Footprint footprint(OperationId id) const override {
    static constexpr auto read = Access::read(0);
    static constexpr auto write = Access::write(0);
    static constexpr auto overwrite = Access::overwrite(0);
    if (idle(id)) return {.eager = true};
    if (useless(id)) return {};
    if (reply_indices_[id]) return {.accesses = {&read, 1}, .eager = true};
    return {.accesses = {blind(id) ? &overwrite : &write, 1}};
  }

  void step(OperationId id, Cells& cells) override {
    if (idle(id)) return cells.accept();
    if (useless(id)) return;
    if (reply_indices_[id]) {
      if (!starts(prefixes_[cells.read(0)], id, calls_[id].output->size())) return;
    } else if (blind(id)) {
      cells.write(0, prefixes_.intern(overwritten(id)));
    } else {
      const auto before = prefixes_[cells.read(0)];
      const auto& role = roles_[id];
      if (role.kind == AppendRole::Kind::pinned && !starts(before, role.get, role.offset)) return;
      cells.write(0, prefixes_.intern(extend(before, calls_[id].input.value)));
    }
    cells.accept();
  }

 private:
  static std::vector<std::string_view> distinct_replies(TextCalls calls, std::span<const OperationId> gets) {
    std::vector<std::string_view> replies;
    replies.reserve(gets.size());
    for (const auto get : gets) replies.emplace_back(*calls[get].output);
    std::sort(replies.begin(), replies.end());
    replies.erase(std::unique(replies.begin(), replies.end()), replies.end());
    return replies;
  }

  [[nodiscard]] bool idle(OperationId id) const {
    const auto& [kind, value] = calls_[id].input;
    return kind == Text::Kind::get ? !reply_indices_[id] : kind == Text::Kind::append && value.empty();
  }

  [[nodiscard]] bool blind(OperationId id) const {
    const auto kind = calls_[id].input.kind;
    return kind == Text::Kind::put ||
           (kind == Text::Kind::append && roles_[id].kind == AppendRole::Kind::unseen);
  }

  // What a blind write leaves.
  [[nodiscard]] Prefix overwritten(OperationId id) const {
    const auto& [kind, value] = calls_[id].input;
    return kind == Text::Kind::put ? extend(prefixes_[0], value) : Prefix{};
  }

  // A lost write that leaves an unreadable value explains nothing, so it may as well never have happened.
  [[nodiscard]] bool useless(OperationId id) const {
    return spans()[id].lost && blind(id) && overwritten(id) == Prefix{};
  }

  // Whether the value is the first `length` bytes of the get's reply.
  [[nodiscard]] bool starts(const Prefix& value, OperationId get, std::size_t length) const {
    return value.length == length && value.begin <= *reply_indices_[get] && *reply_indices_[get] < value.end;
  }

  [[nodiscard]] Prefix extend(const Prefix& prefix, std::string_view suffix) const {
    const auto next = [&](std::string_view reply) { return reply.substr(prefix.length, suffix.size()); };
    const auto* const first = replies_.data();
    const auto* begin = std::partition_point(first + prefix.begin, first + prefix.end,
                                             [&](auto reply) { return next(reply) < suffix; });
    const auto* end =
        std::partition_point(begin, first + prefix.end, [&](auto reply) { return next(reply) == suffix; });
    if (begin == end) return {};
    return {static_cast<std::size_t>(begin - first), static_cast<std::size_t>(end - first),
            prefix.length + suffix.size()};
  }

  TextCalls calls_;
  std::vector<AppendRole> roles_;
  std::vector<std::string_view> replies_;
  std::vector<std::optional<std::size_t>> reply_indices_;  // For the judged gets.
  ValuePool<Prefix, HashPrefix> prefixes_;
};

// What a witness for the first `judged` gets proves of the time before the next one returned.
Violation violation_at(std::span<const OperationId> gets, std::size_t judged, std::vector<OperationId> order,
                       std::span<const Span> spans) {
  const auto culprit = gets[judged];
  std::vector<bool> unjudged(spans.size());
  for (const auto get : gets.subspan(judged)) unjudged[get] = true;
  while (!order.empty() && spans[order.back()].end >= spans[culprit].end) order.pop_back();
  std::erase_if(order, [&](OperationId id) { return unjudged[id]; });
  return {culprit, std::move(order)};
}

}  // namespace
}  // namespace redlin::checker::detail

namespace redlin::checker::models {

Verdict Text::shortcut(std::span<const Call<Input, Output>> calls, std::span<const Span> spans,
                       const Options& options) {
  std::vector<OperationId> gets;
  for (OperationId id = 0; id < calls.size(); ++id) {
    if (calls[id].input.kind == Kind::get && calls[id].output) gets.push_back(id);
  }
  std::stable_sort(gets.begin(), gets.end(),
                   [&](auto left, auto right) { return spans[left].end < spans[right].end; });
  const detail::Allowance allowance(options);
  const auto judge_first = [&](std::size_t count) {
    detail::TextProblem problem(calls, spans, std::span(gets).first(count));
    return detail::search_one_object(problem, allowance.rest());
  };
  auto verdict = judge_first(gets.size());
  if (!std::holds_alternative<Violation>(verdict)) return verdict;

  // Looking ahead, the search fails early, so the first get that no order explains is found by halving.
  std::size_t passing = 0;
  auto failing = gets.size();
  std::optional<Linearizable> passed;
  while (passing + 1 < failing || !passed) {
    const auto middle = (passing + failing) / 2;
    verdict = judge_first(middle);
    if (std::holds_alternative<Undecided>(verdict)) return Violation{gets[failing - 1], {}};
    if (auto* witness = std::get_if<Linearizable>(&verdict)) {
      passing = middle;
      passed = std::move(*witness);
    } else {
      failing = middle;
    }
  }
  return detail::violation_at(gets, passing, std::move(passed->witness), spans);
}

}  // namespace redlin::checker::models
