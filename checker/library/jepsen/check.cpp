#include "checker/library/jepsen/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <stdexcept>

#include "checker/library/jepsen/atom.h"
#include "checker/library/jepsen/transcript.h"
#include "histories/format/files.h"
#include "protocol/text.h"
#include "redlin/checker.h"
#include "redlin/models/kv.h"
#include "redlin/models/mutex.h"
#include "redlin/models/queue.h"
#include "redlin/models/register.h"
#include "redlin/models/set.h"

namespace redlin::jepsen {
namespace {

namespace models = checker::models;

// Builds a model's history from the entries of a transcript, one at a time.
template <class M>
class Translation {
 public:
  using Keyed = models::PerKey<Atom, M>;

  explicit Translation(std::string_view file_name) : file_name_(file_name) {}

  void add(const JepsenOperation& entry, typename M::Input input,
           std::optional<typename M::Output> output = std::nullopt) {
    if (entry.end == checker::never) output.reset();
    const auto key = entry.key.is_nil() ? Atom{} : atom(entry.key);
    history.push_back({entry.client, {key, std::move(input)}, entry.call, std::move(output), entry.end});
    reads_from.push_back(&entry);
  }

  std::optional<Atom> unless_nil(const EdnValue& value) {
    return value.is_nil() ? std::nullopt : std::optional(atom(value));
  }

  [[noreturn]] void refuse(std::size_t line, std::string_view cause) const {
    throw InputError(file_name_, line, cause);
  }
  [[noreturn]] void refuse_function(const JepsenOperation& entry, std::string_view model,
                                    std::string_view known) const {
    refuse(entry.call_line,
           fmt::format("the {} model has no :{}, only {}", model, printable(entry.function, 40), known));
  }

  // The members of a collection that an operation returned. Nil holds none.
  [[nodiscard]] const std::vector<EdnValue>& members(const JepsenOperation& entry) const {
    const auto kind = entry.result.kind;
    if (kind != EdnValue::Kind::nil && kind != EdnValue::Kind::sequence && kind != EdnValue::Kind::set) {
      refuse(entry.reply_line, fmt::format("a :{} must return a collection", entry.function));
    }
    return entry.result.items;
  }

  Atoms atom;
  checker::History<Keyed> history;
  std::vector<const JepsenOperation*> reads_from;

 private:
  std::string_view file_name_;
};

// Some clients choose what to write only once they run, so that just the completion holds it.
const EdnValue& operand(const JepsenOperation& entry) {
  return entry.argument.is_nil() ? entry.result : entry.argument;
}

bool is_read(const JepsenOperation& entry) { return entry.function == "read" || entry.function == "get"; }
bool is_write(const JepsenOperation& entry) { return entry.function == "write" || entry.function == "put"; }

void translate(const JepsenOperation& entry, Translation<models::Register<Atom>>& to) {
  using M = models::Register<Atom>;
  if (is_read(entry)) return to.add(entry, M::read(), M::saw(to.unless_nil(entry.result)));
  const auto& value = operand(entry);
  if (is_write(entry)) return to.add(entry, M::write(to.unless_nil(value)), M::stored());
  if (entry.function != "cas") to.refuse_function(entry, "register", ":read, :write and :cas");
  if (!value.is_pair()) to.refuse(entry.call_line, "the value of a :cas must be [expected new]");
  to.add(entry, M::cas(to.unless_nil(value.items[0]), to.unless_nil(value.items[1])), M::stored());
}

void translate(const JepsenOperation& entry, Translation<models::Text>& to) {
  using M = models::Text;
  const auto text = [&](const EdnValue& value, std::size_t line) {
    if (value.kind >= EdnValue::Kind::sequence)
      to.refuse(line, "a value of the kv model must be a string or a number");
    return value.text;
  };
  if (is_read(entry)) return to.add(entry, M::get(), text(entry.result, entry.reply_line));
  if (!is_write(entry) && entry.function != "append")
    to.refuse_function(entry, "kv", ":get, :put and :append");
  to.add(entry, {is_write(entry) ? M::Kind::put : M::Kind::append, text(operand(entry), entry.call_line)});
}

void translate(const JepsenOperation& entry, Translation<models::Mutex>& to) {
  if (entry.function == "acquire" || entry.function == "lock")
    return to.add(entry, models::Mutex::acquire(), true);
  if (entry.function == "release" || entry.function == "unlock")
    return to.add(entry, models::Mutex::release(), true);
  to.refuse_function(entry, "mutex", ":acquire and :release");
}

void translate(const JepsenOperation& entry, Translation<models::Set<Atom>>& to) {
  using M = models::Set<Atom>;
  if (entry.function == "add") return to.add(entry, M::add(to.atom(operand(entry))));
  if (entry.function == "remove") return to.add(entry, M::remove(to.atom(operand(entry))));
  if (!is_read(entry)) to.refuse_function(entry, "set", ":add, :remove and :read");
  M::State seen;
  for (const auto& member : to.members(entry)) seen.insert(to.atom(member));
  to.add(entry, M::read(), std::move(seen));
}

void translate(const JepsenOperation& entry, Translation<models::Queue<Atom>>& to) {
  using M = models::Queue<Atom>;
  const auto dequeued = [&](M::Output element) { to.add(entry, M::dequeue(), std::make_optional(element)); };
  if (entry.function == "dequeue") return dequeued(to.unless_nil(entry.result));
  if (entry.function == "enqueue") {
    if (operand(entry).is_nil())
      to.refuse(entry.call_line, "nil cannot be enqueued, as it stands for an empty queue");
    return to.add(entry, M::enqueue(to.atom(operand(entry))));
  }
  if (entry.function != "drain") to.refuse_function(entry, "queue", ":enqueue, :dequeue and :drain");
  if (entry.end == checker::never)
    to.refuse(entry.call_line, "a :drain that never completed cannot be judged");
  if (entry.result.kind == EdnValue::Kind::set)
    to.refuse(entry.reply_line, "a :drain must return its elements in order");
  for (const auto& element : to.members(entry)) dequeued(to.atom(element));
  dequeued(M::nothing());
}

// Adds what only the file knows: its name, its lines and its faults.
checker::Page annotated(checker::Page page, const Transcript& transcript, std::string_view file_name) {
  page.facts.push_back({"history", std::string(file_name)});
  auto& timeline = page.sections.at(0).timeline;
  auto last = timeline.operations.front().call;
  for (auto& operation : timeline.operations) {
    const auto entry =
        std::partition_point(transcript.entries.begin(), transcript.entries.end(),
                             [&](const JepsenOperation& other) { return other.call < operation.call; });
    operation.line = static_cast<std::uint32_t>(std::max(entry->call_line, entry->reply_line));
    last = std::max(last, operation.end.value_or(operation.call));
  }
  for (const auto& [time, text] : transcript.faults) {
    if (time < timeline.operations.front().call || time > last) continue;
    timeline.annotations.push_back(
        {checker::Timeline::Annotation::Style::fault, std::nullopt, time, time, text});
  }
  return page;
}

std::string scope_of(const checker::Result& result, std::span<const JepsenOperation* const> entries) {
  constexpr std::size_t keys_named_max = 5;
  std::vector<std::string> keys;
  std::size_t passed = 0;
  for (const auto& part : result.parts) {
    const JepsenOperation& first = *entries[part.operations.front()];
    if (!std::holds_alternative<checker::Undecided>(part.verdict)) {
      ++passed;
    } else if (!first.key.is_nil() && keys.size() < keys_named_max) {
      keys.push_back(fmt::format("{} (from line {})", printable(canonical(first.key), 40), first.call_line));
    }
  }
  if (keys.empty()) return {};
  return fmt::format("{} of {} keys have a valid order, and it got stuck on {}{}", passed,
                     result.parts.size(), fmt::join(keys, ", "),
                     passed + keys.size() < result.parts.size() ? " and more" : "");
}

template <class M>
FileReport judge_as(const Transcript& transcript, std::string_view file_name, const checker::Options& options,
                    bool draw, const OnViolation& on_violation) {
  Translation<M> translation(file_name);
  for (const auto& entry : transcript.entries) translate(entry, translation);
  const typename Translation<M>::Keyed model;

  const auto start = std::chrono::steady_clock::now();
  const auto result = checker::check(model, translation.history, options);
  FileReport report{.outcome = FileOutcome::linearizable, .operations = transcript.entries.size()};
  report.search_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  if (const auto* undecided = std::get_if<checker::Undecided>(&result.verdict)) {
    report.outcome = FileOutcome::undecided;
    report.explanation = undecided->reason;
    report.scope = scope_of(result, translation.reads_from);
  } else if (const auto* violation = std::get_if<checker::Violation>(&result.verdict)) {
    const auto& culprit = *translation.reads_from[violation->culprit];
    if (culprit.maybe_cut) {
      translation.refuse(culprit.reply_line,
                         "no order explains this reply, but the file may be cut short in the "
                         "middle of it; end the line with a line break if it is whole");
    }
    report.outcome = FileOutcome::violation;
    report.line = culprit.reply_line;
    if (on_violation) on_violation(report.line);
    auto page = annotated(checker::draw(model, translation.history, result), transcript, file_name);
    report.html = checker::to_html(page);
    report.explanation = std::move(page.sections[0].text);
    report.timeline = std::move(page.sections[0].timeline);
  } else if (draw && !translation.history.empty()) {
    report.timeline = annotated(checker::draw(model, translation.history, result), transcript, file_name)
                          .sections[0]
                          .timeline;
  }
  return report;
}

struct ShippedModel {
  std::string_view name;
  FileReport (*judge)(const Transcript&, std::string_view, const checker::Options&, bool, const OnViolation&);
};

constexpr std::array<ShippedModel, 5> shipped_models = {{
    {"register", judge_as<models::Register<Atom>>},
    {"kv", judge_as<models::Text>},
    {"mutex", judge_as<models::Mutex>},
    {"set", judge_as<models::Set<Atom>>},
    {"queue", judge_as<models::Queue<Atom>>},
}};

}  // namespace

std::vector<std::string> model_names() {
  std::vector<std::string> names;
  names.reserve(shipped_models.size());
  for (const auto& model : shipped_models) names.emplace_back(model.name);
  return names;
}

FileReport check(std::string_view text, std::string_view file_name, std::string_view model,
                 const checker::Options& options, bool draw, const OnViolation& on_violation) {
  for (const auto& [name, judge] : shipped_models) {
    if (name == model) return judge(read_transcript(text, file_name), file_name, options, draw, on_violation);
  }
  throw std::invalid_argument(
      fmt::format("there is no model {}, only {}", show_word(model), fmt::join(model_names(), ", ")));
}

}  // namespace redlin::jepsen
