// A deadline that was not kept.
#include <fmt/core.h>

#include "checker/explain/theories/theories.h"

namespace redlin::explaining {
namespace {

// A key that is gone with longer than this left was more likely lost than expired.
constexpr double early_ms_max = 1000;

double milliseconds_of(std::int64_t time_ns) { return static_cast<double>(time_ns) / 1e6; }

Theory expiry_inside(const Inquiry& inquiry) {
  const Request& request = inquiry.culprit;
  const auto falls_within = [&](const model::Slot& slot) {
    return slot.deadline && slot.deadline->window.earliest_ms <= request.return_ns / 1'000'000 + 1 &&
           slot.deadline->window.latest_ms + 1 >= request.call_ns / 1'000'000;
  };
  const auto mortal = std::ranges::find_if(inquiry.modelled.effects, [&](const Effect& effect) {
    return falls_within(effect.before) || falls_within(effect.after) ||
           std::ranges::any_of(effect.passed, falls_within);
  });
  if (!(request.multi || request.runs_script()) || mortal == inquiry.modelled.effects.end())
    return std::nullopt;
  const auto dying = [&](const KeyName&, const model::Slot& present, bool first_read,
                         model::Choices& choices) {
    return !first_read && falls_within(present) && choices.pick(2) == 1 ? std::optional(model::Slot{})
                                                                        : std::nullopt;
  };
  if (!inquiry.tracer.attempt(request, dying).fits) return std::nullopt;
  Finding finding{"expiry-inside-transaction", {request.index}, "", {}, true};
  std::string answer = fmt::format("{} answered {}", inquiry.words.operation(request.index),
                                   inquiry.words.reply(*inquiry.outline[request.index].reply));
  // The reply of a long transaction is cut short, perhaps before the change.
  const auto change = std::ranges::adjacent_find(request.calls, [](const Call& one, const Call& next) {
    return one.command == next.command && !one.may_write() && one.reply != nullptr &&
           *one.reply != *next.reply;
  });
  if (change != request.calls.end()) {
    answer =
        fmt::format("{} answered {} and then {}", inquiry.words.call(request, change - request.calls.begin()),
                    inquiry.words.reply(*change[0].reply), inquiry.words.reply(*change[1].reply));
    finding.evidence = {change[0].origin, change[1].origin};
  }
  finding.sentence = fmt::format("{}, as if {} had expired in the middle of the {}.", answer,
                                 inquiry.words.key(mortal->key), request.multi ? "transaction" : "script");
  return finding;
}

// A key that should be gone, as it would be if it had lived on.
struct Survivor {
  model::Slot slot;
  std::string when;  // Its time to live ran out.
  bool by_real_time = true;
};

std::optional<Survivor> survivor_of(const Inquiry& inquiry, const Use& write) {
  const Effect& effect = *write.effect;
  if (!effect.after.value) {
    const Call& call = write.call();
    const bool expires = call.is("GETEX") || call.spec->name.find("EXPIRE") != std::string_view::npos;
    if (!expires && !call.is("SET")) return std::nullopt;
    return Survivor{{.value = expires ? effect.before.value : model::String(call.command[2])}, "at once"};
  }
  if (!effect.after.deadline) return std::nullopt;
  const auto [earliest_ms, latest_ms] = effect.after.deadline->window;
  const double late_ms = milliseconds_of(inquiry.culprit.call_ns) - static_cast<double>(latest_ms + 1);
  if (late_ms <= 0 && inquiry.tracer.at(effect.key).value) return std::nullopt;
  constexpr std::int64_t year_ms = std::int64_t{365} * 24 * 3600 * 1000;
  return Survivor{
      {.value = effect.after.value, .deadline = model::Deadline{{earliest_ms, latest_ms + year_ms}}},
      late_ms > 0 ? fmt::format("at least {} before it was sent", show_duration(late_ms))
                  : "already, as an earlier reply showed",
      late_ms > 0};
}

std::string lifetime_after(const Inquiry& inquiry, const Use& write) {
  return fmt::format("the time to live that {} had after {}", inquiry.words.key(write.key()),
                     inquiry.name(write));
}

Theory served_late(const Inquiry& inquiry) {
  Versions survivors;
  Theory finding;
  for (const KeyName& key : inquiry.keys) {
    const auto write = inquiry.last_write({&key, 1});
    const auto survivor = write ? survivor_of(inquiry, *write) : std::nullopt;
    if (!survivor) continue;
    survivors[key] = survivor->slot;
    finding = {"expired-key-served",
               // A deadline in the past removes the key, which is no job of the read's.
               {write->effect->after.value ? inquiry.wrong_origin() : write->origin()},
               fmt::format("{}, but {} had run out {}.", inquiry.answer(), lifetime_after(inquiry, *write),
                           survivor->when),
               {},
               true,
               !survivor->by_real_time};
    finding->show(*write);
    if (inquiry.fits({{key, survivor->slot}})) return finding;
  }
  return survivors.size() > 1 && inquiry.fits(survivors) ? finding : std::nullopt;
}

Theory expired_early(const Inquiry& inquiry) {
  if (!inquiry.is_telling() || inquiry.is_contested() || !inquiry.outline.history().events.empty())
    return std::nullopt;
  for (const KeyName& key : inquiry.keys) {
    const auto write = inquiry.last_write({&key, 1});
    if (!write || !write->effect->after.deadline) continue;
    const double early_ms = static_cast<double>(write->effect->after.deadline->window.earliest_ms) -
                            milliseconds_of(inquiry.culprit.return_ns);
    if (early_ms <= 0 || early_ms >= early_ms_max || !inquiry.fits({{key, {}}})) continue;
    Finding finding{"key-expired-early",
                    {},
                    fmt::format("{}, as if the key were gone, but {} had at least {} left.", inquiry.answer(),
                                lifetime_after(inquiry, *write), show_duration(early_ms))};
    finding.show(*write);
    return finding;
  }
  return std::nullopt;
}

}  // namespace

Theory blame_expiry(Inquiry& inquiry) {
  if (!inquiry.outline[inquiry.culprit.index].reply) return std::nullopt;
  const bool may_commit = std::ranges::any_of(inquiry.failed.allowed, &Reply::is<Array>);
  if (inquiry.culprit.multi && !may_commit) return std::nullopt;
  if (auto finding = expiry_inside(inquiry)) return finding;
  if (inquiry.wrong() == nullptr) return std::nullopt;
  if (auto finding = served_late(inquiry)) return finding;
  return expired_early(inquiry);
}

}  // namespace redlin::explaining
