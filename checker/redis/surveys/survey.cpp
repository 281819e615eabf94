#include "checker/redis/surveys/survey.h"

#include <algorithm>

#include "protocol/text.h"

namespace redlin {
namespace {

// The names on a page of a scan, or null if the reply is no such page.
const Array* rows_of_page(const Reply& reply) {
  const auto* page = reply.as<Array>();
  return page != nullptr && page->size() == 2 && page->front().is<Bulk>() ? page->back().as<Array>()
                                                                          : nullptr;
}

void add_shown(Survey& survey, const Array& rows) {
  for (const Reply& row : rows) {
    if (const auto* name = row.as<Bulk>()) survey.shown.emplace_back(name->bytes);
  }
}

void read_scan(Survey& survey, Args args, const Reply& reply) {
  const auto* rows = rows_of_page(reply);
  if (rows == nullptr) return;
  add_shown(survey, *rows);
  survey.cursor = args[1];
  survey.next_cursor = reply.as<Array>()->front().as<Bulk>()->bytes;
  for (std::size_t i = 2; i + 1 < args.size(); i += 2) {
    if (is_word(args[i], "MATCH")) survey.pattern = args[i + 1];
    if (is_word(args[i], "TYPE")) survey.takes_every_match = false;
  }
  // A server also takes "00" and "+0" for the start.
  if (survey.next_cursor == "0" && survey.cursor.find_first_of("123456789") == std::string_view::npos)
    survey.kind = Survey::Kind::listing;
}

}  // namespace

std::optional<Survey> survey_of(const CommandSpec& spec, Args args, const Reply* reply, int database) {
  const bool flushes = spec.name.starts_with("FLUSH");
  if (!flushes && spec.has(CommandSpec::writes)) return std::nullopt;
  Survey survey{.database = database, .is_answered = reply != nullptr};
  if (reply != nullptr ? reply->is<Error>() : !flushes) return survey;
  if (flushes) {
    survey.kind = Survey::Kind::flush;
    if (spec.name == "FLUSHALL") survey.database = Survey::every_database;
  } else if (spec.name == "DBSIZE") {
    if (!reply->is<Integer>()) return survey;
    survey.kind = Survey::Kind::count;
    survey.count = reply->as<Integer>()->value;
  } else if (spec.name == "SCAN") {
    read_scan(survey, args, *reply);
  } else if (spec.name == "RANDOMKEY") {
    if (reply->is<Bulk>()) survey.shown.emplace_back(reply->as<Bulk>()->bytes);
    if (reply->is<Null>()) survey.kind = Survey::Kind::listing;
  } else if (spec.name == "KEYS") {
    if (!reply->is<Array>()) return survey;
    survey.kind = Survey::Kind::listing;
    survey.pattern = args[1];
    add_shown(survey, *reply->as<Array>());
  } else {
    return std::nullopt;
  }
  return survey;
}

Reply reply_for_one_key(const Reply& reply, std::string_view name) {
  const auto* rows = reply.as<Array>();
  if (rows == nullptr) return reply;
  if (rows_of_page(reply) != nullptr) return Array{rows->front(), reply_for_one_key(rows->back(), name)};
  const auto row = std::ranges::find_if(
      *rows, [&](const Reply& other) { return other.is<Bulk>() && other.as<Bulk>()->bytes == name; });
  return row != rows->end() ? Array{*row} : Array{};
}

}  // namespace redlin
