#include "harness/programs/sampling_policy.h"

#include <array>
#include <cctype>

#include "protocol/command_table.h"

namespace redlin::programs {
namespace {

constexpr std::int64_t hold_budget_ms = 1000;  // For each schedule.
constexpr std::size_t recent_keys_max = 8;
constexpr std::uint32_t streak_max = 100;

std::vector<std::string> named_keys(const Command& command, bool only_written) {
  std::vector<std::string> keys;
  const CommandSpec* spec = find_command(command.args());
  if (spec == nullptr || !spec->accepts_count(command.size())) return keys;
  for (const KeyUse use : key_uses(*spec, command.args())) {
    if (use.may_write || !only_written) keys.emplace_back(command[use.position]);
  }
  return keys;
}

// The command and its key, less the words with digits, which tend to be IDs. So a loop is one site.
std::string site_of(const Command& command, std::string_view key) {
  std::string site = name_in_schedule(command);
  while (!key.empty()) {
    const auto end = std::ranges::find_if(key, [](unsigned char byte) { return std::isalnum(byte) == 0; });
    const std::string_view word(key.begin(), end);
    if (word.find_first_of("0123456789") == std::string_view::npos) site.append(" ").append(word);
    key.remove_prefix(std::min(word.size() + 1, key.size()));
  }
  return site;
}

}  // namespace

SamplingPolicy::SamplingPolicy(const SamplingOptions& options, std::uint64_t number, ScheduleShape earlier)
    : random_(options.seed, number), seed_(random_.below(INT32_MAX)), earlier_(std::move(earlier)) {
  static constexpr std::array<Style, 8> styles{{{false, 120},
                                                {true, 0},
                                                {false, 500},
                                                {false, 0},
                                                {true, 30, true},
                                                {true, 0},
                                                {false, 250, true},
                                                {false, 0}}};
  style_ = styles.at(number % styles.size());
  hold_left_ms_ = options.holds_back ? hold_budget_ms : 0;
  if (earlier_.steps == 0) return;
  for (std::uint32_t changes = random_.between(1, 3); changes > 0; --changes)
    change_steps_.insert(random_.below(earlier_.steps));
  if (options.crashes > 0 && !random_.one_in(4)) {
    for (std::uint32_t crashes = random_.between(1, options.crashes); crashes > 0; --crashes)
      crash_steps_.insert(random_.below(earlier_.steps));
  }
  if (random_.one_in(2)) stall_left_ms_ = options.stall_ms;
  stall_step_ = random_.below(earlier_.steps);
}

std::optional<ProgramStep> SamplingPolicy::next(const Standstill& standstill) {
  // Nobody can tell when a command was queued, so a transaction that has come whole runs whole.
  if (const HeldRequest* queued = last_ ? standstill.find(*last_) : nullptr;
      queued != nullptr && queued->is_queued)
    return send(*queued);
  end_hold_if_due(standstill);
  const HeldRequest* chosen = choose(standstill);
  if (chosen != nullptr && begin_hold(*chosen, standstill)) chosen = choose(standstill);
  if (chosen == nullptr) return std::nullopt;
  if (auto wait = stall(standstill)) return wait;
  streak_ = last_ == chosen->sender && standstill.held.size() > 1 ? streak_ + 1 : 0;
  return send(*chosen);
}

SamplingPolicy::Sender& SamplingPolicy::sender(ConnectionName name) {
  const auto [entry, is_new] = senders_.try_emplace(name);
  if (is_new) entry->second.priority = random_.below(INT32_MAX);
  return entry->second;
}

const HeldRequest* SamplingPolicy::choose(const Standstill& standstill) {
  const HeldRequest* chosen = nullptr;
  std::int64_t highest = INT64_MIN;
  for (const HeldRequest& request : standstill.held) {
    if (standstill.now_ns - request.since_ns > hold_ns_max) return &request;
    if (hold_ && hold_->sender == request.sender) continue;
    const std::int64_t rank = style_.by_priority ? sender(request.sender).priority : random_.below(INT32_MAX);
    if (rank <= highest) continue;
    highest = rank;
    chosen = &request;
  }
  return chosen;
}

bool SamplingPolicy::begin_hold(const HeldRequest& request, const Standstill& standstill) {
  if (std::exchange(sender(request.sender).considered_ns, request.since_ns) == request.since_ns) return false;
  const auto& recent = recent_keys_[request.sender.client];
  const auto keys = named_keys(request.command, false);
  const auto written = named_keys(request.command, true);
  const bool closes_window = std::ranges::find_first_of(written, recent) != written.end() ||
                             (!recent.empty() && is_word(request.command[0], "MULTI"));
  const std::pair site(site_of(request.command, keys.empty() ? "" : keys[0]), closes_window);
  ++shape_.sites[site];
  if (hold_ || style_.hold_ms == 0 || hold_left_ms_ < style_.hold_ms || !draws_hold(site)) return false;
  hold_left_ms_ -= style_.hold_ms;
  hold_ = Hold{request.sender, keys, standstill.now_ns + (style_.hold_ms * millisecond_ns)};
  return true;
}

// Each site gets an equal share of the budget, and at most two holds.
bool SamplingPolicy::draws_hold(const std::pair<std::string, bool>& site) {
  const auto counts = [&](const auto& each) { return each.first.second || style_.holds_any_request; };
  if (!site.second && !style_.holds_any_request) return false;
  const auto known = earlier_.sites.find(site);
  if (known == earlier_.sites.end()) return shape_.sites[site] == 1;
  const auto sites = static_cast<double>(std::ranges::count_if(earlier_.sites, counts));
  const double holds =
      std::min(2.0, static_cast<double>(hold_budget_ms) / static_cast<double>(style_.hold_ms) / sites);
  return random_.fraction() * static_cast<double>(known->second) < holds;
}

void SamplingPolicy::end_hold_if_due(const Standstill& standstill) {
  if (!hold_) return;
  // With several clients, rivals are mostly the other clients, and so are not waited for once those have
  // ended.
  const bool lacks_rivals = standstill.is_running.size() > 1 && !style_.holds_any_request &&
                            std::ranges::count(standstill.is_running, true) <= 1 &&
                            standstill.held.size() <= 1;
  if (standstill.now_ns < hold_->until_ns && !lacks_rivals && standstill.find(hold_->sender) != nullptr)
    return;
  hold_left_ms_ += std::max<std::int64_t>(hold_->until_ns - standstill.now_ns, 0) / millisecond_ns;
  hold_.reset();
}

// Only a key that two connections use can be a lease. Whoever went last is then the likeliest to hold it.
std::optional<ProgramStep> SamplingPolicy::stall(const Standstill& standstill) {
  constexpr std::uint64_t steps_tried_max = 32;
  if (stall_left_ms_ == 0 || !standstill.may_skip_time || shape_.steps < stall_step_ ||
      shape_.steps > stall_step_ + steps_tried_max)
    return std::nullopt;
  for (const HeldRequest& request : standstill.held) {
    for (const std::string& key : named_keys(request.command, false)) {
      const auto user = first_users_.find(key);
      if (user == first_users_.end() || user->second == request.sender) continue;
      const auto left_ms = standstill.server->time_to_live_ms(key);
      if (!left_ms || *left_ms > stall_left_ms_) continue;
      stall_left_ms_ = 0;
      if (last_ && last_ != request.sender) demote(*last_);
      return ProgramStep{.kind = ProgramStep::Kind::wait, .wait_ms = *left_ms + 1};
    }
  }
  return std::nullopt;
}

ProgramStep SamplingPolicy::send(const HeldRequest& request) {
  const std::uint64_t number = shape_.steps++;
  last_ = request.sender;
  if (change_steps_.contains(number) || streak_ > streak_max) demote(request.sender);
  auto& recent = recent_keys_[request.sender.client];
  for (std::string& key : named_keys(request.command, false)) {
    first_users_.try_emplace(key, request.sender);
    recent.push_front(std::move(key));
  }
  recent.resize(std::min(recent.size(), recent_keys_max));
  if (const auto written = named_keys(request.command, true); hold_ && !written.empty()) {
    const bool has_landed =
        hold_->keys.empty() || std::ranges::find_first_of(written, hold_->keys) != written.end();
    if (has_landed) hold_->until_ns = 0;
  }
  if (crash_steps_.empty() || *crash_steps_.begin() > number) return step_for(request);
  crash_steps_.erase(crash_steps_.begin());
  using Kind = ProgramStep::Kind;
  return step_for(request, random_.one_of({Kind::die, Kind::die, Kind::lose_reply, Kind::lose_reply,
                                           Kind::lose_request}));
}

}  // namespace redlin::programs
