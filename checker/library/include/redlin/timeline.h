// Draws histories of any model as one HTML file that works offline.
//
// Every string here is plain text, and stays text in the page whatever bytes it holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace redlin::checker {

// A named piece of text, such as {"script", "return 1"} or {"seed", "7"}.
struct Detail {
  std::string name;
  std::string text;
};

struct Timeline {
  enum class Role : std::uint8_t {
    context,
    evidence,  // One of the few operations that explain the violation.
    culprit,   // The reply that no order explains.
  };
  struct Change {
    std::string key;  // Empty for a state that has no parts.
    std::string before;
    std::string after;
  };
  struct Operation {
    std::uint32_t lane = 0;  // An index into `lanes`. One lane's operations stand in its own order.
    std::int64_t call = 0;
    std::optional<std::int64_t> end;  // Absent when no reply came.
    std::string label;                // What was asked, in one line.
    std::string reply;
    Role role = Role::context;
    std::uint32_t line = 0;            // In the history's file; 0 when unknown.
    std::vector<std::string> keys;     // For the filter.
    std::vector<Detail> details;       // Shown on hover or focus.
    std::vector<Change> changes;       // The state around its place in `order`.
    std::vector<std::string> allowed;  // For a culprit: replies that the model allows.
    std::string note;                  // For a culprit: lines under it, such as what `allowed` rests on.
  };
  // A stretch of time: on one lane, as from WATCH to EXEC, or across all, as for an injected fault.
  struct Annotation {
    enum class Style : std::uint8_t { span, fault, note, expiry };
    Style style = Style::note;
    std::optional<std::uint32_t> lane;
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::string text;
  };

  std::vector<std::string> lanes;  // Their names.
  std::vector<Operation> operations;
  // Indices into `operations`: a valid order, or the longest known. The page places the linearization points.
  std::vector<std::uint32_t> order;
  std::vector<Annotation> annotations;
  std::uint64_t omitted = 0;  // Operations of the history that lie outside this window.
  bool nanoseconds = true;    // False when times are mere positions in a log.
  std::string culprit_name;   // What the page calls a culprit, if not "impossible reply".
};

// The most operations that a page draws well in one timeline.
inline constexpr std::size_t timeline_operations_max = 1500;

// Keeps the culprits, the evidence, and the operations nearest in time to the first culprit, or else to the
// start, up to `count`.
void narrow(Timeline& timeline, std::size_t count = timeline_operations_max);

struct Page {
  enum class Tone : std::uint8_t { pass, fail, undecided };
  struct Section {
    std::string title;     // Such as an anomaly's kind.
    std::string subtitle;  // Such as the commands involved.
    std::string text;      // What happened, in a sentence.
    Tone tone = Tone::fail;
    std::vector<Detail> facts;
    std::vector<Detail> commands;  // Shown as code, ready to copy.
    Timeline timeline;
    std::string group;  // A heading, such as "Known", that it shares with its neighbours. May be empty.
  };

  std::string title;
  std::string verdict;
  Tone tone = Tone::pass;
  std::vector<Detail> counts;  // Shown large.
  std::vector<Detail> facts;
  std::vector<Section> sections;
  std::vector<Detail> commands;  // Shown as code, ready to copy.
};

std::string to_html(const Page& page);

}  // namespace redlin::checker
