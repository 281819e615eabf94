#include "harness/programs/program_driver.h"

#include <boost/container_hash/hash.hpp>

#include "histories/format/anomaly_kinds.h"
#include "protocol/text.h"

namespace redlin::programs {
namespace {

constexpr std::int64_t pause_ns_min = 2 * millisecond_ns;  // A shorter one may be a thread's hand-over.
constexpr std::size_t waiting_sessions_max = 12;
constexpr std::size_t request_width = 70;

std::string bytes_of(const Reply& reply) {
  std::string bytes;
  append_reply(bytes, reply);
  return bytes;
}

std::string describe_turn(const ProgramTurn& turn) {
  return turn.end ? turn.end->description
                  : "sent " + show_command(turn.request.command.args(), request_width);
}

}  // namespace

ProgramDriver::ProgramDriver(const ProgramSet& programs, const SessionLimits& limits, bool may_poll)
    : limits_(limits), may_poll_(may_poll) {
  for (const ProgramCommand& client : programs.clients) {
    tasks_.push_back({.client = static_cast<std::uint32_t>(tasks_.size())});
    trees_.push_back({client});
  }
  trees_.push_back({programs.setup});
  trees_.push_back({programs.check});
}

bool ProgramDriver::has(scenario::Observer observer) const {
  return observer != scenario::Observer::invariant &&
         !trees_[tasks_.size() + (observer == scenario::Observer::check ? 1 : 0)]
              .command.shell_command.empty();
}

std::string ProgramDriver::place_of(const scenario::TaskRequest& request,
                                    const std::optional<ScriptLine>& script) const {
  const std::string shown = show_command(request.command.args(), request_width);
  return script ? fmt::format("at line {} of the script in {}", script->number, shown) : "in " + shown;
}

scenario::TaskEnd ProgramDriver::run_task(std::size_t task, const scenario::Responder& responder) {
  return walk(trees_[task], responder);
}

std::optional<scenario::AssertionFailure> ProgramDriver::observe(
    scenario::Observer observer, const scenario::Responder& responder,
    std::span<const scenario::TaskEnd> /*endings*/) {
  if (!has(observer)) return std::nullopt;
  Tree& tree = trees_[tasks_.size() + (observer == scenario::Observer::check ? 1 : 0)];
  scenario::TaskEnd end = walk(tree, responder);
  if (end.kind != scenario::TaskEnd::Kind::failed) return std::nullopt;
  return std::move(end.assertion_failure);
}

scenario::TaskEnd ProgramDriver::walk(Tree& tree, const scenario::Responder& responder) {
  using Kind = scenario::TaskEnd::Kind;
  if (tree.turns.empty())
    add_turn(tree, {.path_hash = boost::hash_value(tree.command.shell_command)}, start(tree));
  Turn* turn = &tree.turns.front();
  while (!turn->seen.end) {
    const auto reply = responder(turn->seen.request);
    if (!reply) return {.kind = Kind::abandoned};
    turn = &after(tree, *turn, *reply);
  }
  if (turn->seen.end->succeeded) return {};
  if (turn->follows_cut) return {.kind = Kind::died};
  return {
      .kind = Kind::failed,
      .assertion_failure = {kinds::program_failed, tree.command.title() + ' ' + turn->seen.end->description}};
}

ProgramDriver::Turn& ProgramDriver::after(Tree& tree, Turn& turn, const Reply& reply) {
  std::string bytes = bytes_of(reply);
  if (const auto known = turn.children.find(bytes); known != turn.children.end()) return *known->second;
  for (const std::string_view date : dates_in(bytes)) tree.dates_told.emplace(date);
  auto session = std::move(turn.session);
  if (!session || session->is_stale(0)) session = bring_to(tree, turn, false);
  session->answer(reply);
  Turn child{.parent = &turn,
             .reply = reply,
             .path_hash = turn.path_hash,
             .follows_cut = turn.follows_cut || reply == scenario::lost_reply()};
  boost::hash_combine(child.path_hash, bytes);
  return *(turn.children[std::move(bytes)] = &add_turn(tree, std::move(child), std::move(session)));
}

ProgramDriver::Turn& ProgramDriver::add_turn(Tree& tree, Turn turn, std::unique_ptr<ProgramSession> session) {
  const std::int64_t began_ns = monotonic_ns();
  turn.seen = session->next_turn();
  if (tree.turns.empty()) tree.start_time_ns = monotonic_ns() - began_ns;
  if (turn.seen.end) return tree.turns.emplace_back(std::move(turn));

  scenario::TaskRequest& request = turn.seen.request;
  request.command = session->tokens().to_known(request.command);
  for (const std::string_view date : dates_in(request.command)) {
    if (!tree.command.is_client() || tree.dates_told.contains(date)) continue;
    throw model::Unjudgeable{
        fmt::format("{} {}, which holds a date, so what it does depends on its own clock",
                    tree.command.title(), describe_turn(turn.seen))};
  }
  // A loop that sleeps between its tries is slow to follow, so it gets fewer.
  constexpr std::uint32_t repeats_max = 20;
  constexpr std::uint32_t pause_weight = 4;
  std::uint32_t repeats = 0;
  const Reply* last_reply = nullptr;
  for (const Turn* each = &turn; !may_poll_ && tree.command.is_client() && each->parent != nullptr;
       each = each->parent) {
    if (each->parent->seen.request.command != request.command) continue;
    if (last_reply != nullptr && *last_reply != each->reply) break;
    last_reply = &each->reply;
    repeats += turn.seen.pause_ns >= pause_ns_min ? pause_weight : 1;
  }
  request.is_polling = repeats >= repeats_max;

  for (const std::string_view word : request.command.args()) boost::hash_combine(turn.path_hash, word);
  ++sightings_[turn.path_hash];
  turn.session = std::move(session);
  waiting_.push_back(&tree.turns.emplace_back(std::move(turn)));
  std::erase_if(waiting_, [](const Turn* each) { return each->session == nullptr; });
  if (waiting_.size() > waiting_sessions_max) waiting_.front()->session.reset();
  return tree.turns.back();
}

// Most of a start is the interpreter's, so the next one begins at once. A client starts only after the setup
// has ended.
std::unique_ptr<ProgramSession> ProgramDriver::start(Tree& tree) {
  const auto fresh = [&](const Tree& each) {
    ++starts_;
    return std::make_unique<ProgramSession>(each.command, limits_);
  };
  auto session = std::move(tree.spare);
  if (!session || (!tree.turns.empty() && session->is_stale(tree.start_time_ns))) session = fresh(tree);
  if (!tree.turns.empty()) tree.spare = fresh(tree);
  for (std::size_t client = 1; &tree == &trees_.front() && tree.turns.empty() && client < tasks_.size();
       ++client)
    trees_[client].spare = fresh(trees_[client]);
  return session;
}

std::unique_ptr<ProgramSession> ProgramDriver::bring_to(Tree& tree, Turn& target, bool holds) {
  std::vector<Turn*> way;  // The root is last.
  for (Turn* each = &target; each != nullptr; each = each->parent) way.push_back(each);
  auto session = start(tree);
  expect(tree, *way.back(), *session);
  for (way.pop_back(); !way.empty(); way.pop_back()) {
    Turn& next = *way.back();
    const bool is_held = holds && has_unheld_pause(next);
    session->answer(next.reply, is_held ? (next.seen.pause_ns * 5 / 4) + (10 * millisecond_ns) : 0);
    if (is_held) held_paths_.insert(next.path_hash);
    expect(tree, next, *session);
  }
  return session;
}

void ProgramDriver::expect(const Tree& tree, Turn& turn, ProgramSession& session) {
  const ProgramTurn again = session.next_turn();
  const scenario::TaskRequest& known = turn.seen.request;
  // A token is new in every start. What is sometimes the same is a choice among few.
  const bool has_token = session.tokens().to_known(again.request.command) != known.command;
  const bool is_same = !again.end && again.request.connection == known.connection &&
                       again.request.handshake == known.handshake &&
                       turn.has_token.value_or(has_token) == has_token &&
                       (!has_token || session.tokens().learn(known.command, again.request.command));
  if (!is_same) {
    throw model::Unjudgeable{fmt::format("after the same replies, {} {} in one start and {} in another",
                                         tree.command.title(), describe_turn(turn.seen),
                                         describe_turn(again))};
  }
  turn.has_token = has_token;
  has_seen_tokens_ |= has_token;
  ++sightings_[turn.path_hash];
}

// A pause after a cut is the wait before a reconnect.
bool ProgramDriver::has_unheld_pause(const Turn& turn) const {
  return turn.parent != nullptr && turn.seen.pause_ns >= pause_ns_min &&
         turn.reply != scenario::lost_reply() && !held_paths_.contains(turn.path_hash);
}

void ProgramDriver::confirm_requests() {
  for (Tree& tree : trees_) {
    if (tree.command.name == "setup") continue;
    // Later turns first, as one start then confirms all those on its way.
    for (auto turn = tree.turns.rbegin(); turn != tree.turns.rend(); ++turn) {
      if (!turn->seen.end && (sightings_[turn->path_hash] < 2 || has_unheld_pause(*turn)))
        bring_to(tree, *turn, true);
    }
  }
}

void ProgramDriver::stop() {
  for (Turn* turn : std::exchange(waiting_, {})) turn->session.reset();
  for (Tree& tree : trees_) tree.spare.reset();
}

}  // namespace redlin::programs
