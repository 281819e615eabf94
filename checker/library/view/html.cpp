#include <algorithm>
#include <limits>

#include <boost/algorithm/string/replace.hpp>

#include "checker/library/view/json.h"
#include "checker/library/view/page_source.h"
#include "redlin/timeline.h"

namespace redlin::checker {

NLOHMANN_JSON_SERIALIZE_ENUM(Page::Tone, {{Page::Tone::pass, "pass"},
                                          {Page::Tone::fail, "fail"},
                                          {Page::Tone::undecided, "undecided"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Page::Section, title, subtitle, text, tone, facts, commands, timeline,
                                   group)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Page, title, verdict, tone, counts, facts, sections, commands)

namespace {

// JavaScript's numbers cannot tell apart the nanoseconds of a Unix time.
void start_at_zero(Timeline& timeline) {
  if (timeline.operations.empty() || !timeline.nanoseconds) return;
  const std::int64_t origin = std::ranges::min(timeline.operations, {}, &Timeline::Operation::call).call;
  const auto shift = [&](std::int64_t& time) {
    if (__builtin_sub_overflow(time, origin, &time)) time = std::numeric_limits<std::int64_t>::max();
  };
  for (Timeline::Operation& operation : timeline.operations) {
    shift(operation.call);
    if (operation.end) shift(*operation.end);
  }
  for (Timeline::Annotation& annotation : timeline.annotations) {
    shift(annotation.from);
    shift(annotation.to);
  }
}

}  // namespace

std::string to_html(const Page& page) {
  Page shifted = page;
  for (Page::Section& section : shifted.sections) start_at_zero(section.timeline);
  // With no "<" in it, no text can end the script element that holds the data.
  const std::string data = boost::replace_all_copy(dump_json(shifted), "<", "\\u003c");
  return boost::replace_first_copy(std::string(page_source), "{{data}}", data);
}

}  // namespace redlin::checker
