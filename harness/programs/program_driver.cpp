#include "harness/programs/program_driver.h"

#include <ranges>
#include <thread>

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

std::uint32_t cores() {
  static const std::uint32_t count = std::max(std::thread::hardware_concurrency(), 1U);
  return count;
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
                                    const std::optional<SourceLine>& script) const {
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
  if (tree.turns.empty()) {
    const std::int64_t began_ns = monotonic_ns();
    auto session = start(tree);
    Turn& root = add_turn(
        tree, {.seen = session->next_turn(), .path_hash = boost::hash_value(tree.command.shell_command)},
        *session);
    tree.start_time_ns = monotonic_ns() - began_ns;
    keep_waiting(root, std::move(session));
  }
  Turn* turn = &tree.turns.front();
  while (!turn->seen.end) {
    turn->is_explored = true;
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
  if (const auto known = turn.children.find(bytes_of(reply)); known != turn.children.end())
    return *known->second;
  auto session = std::move(turn.session);
  if (!session || session->is_stale(0)) session = bring_to(tree, turn, false);
  Turn& next = advance(tree, turn, reply, *session);
  keep_waiting(next, std::move(session));
  return next;
}

// The session stands at `turn`. Another may get to the next one while this one is on its way.
ProgramDriver::Turn& ProgramDriver::advance(Tree& tree, Turn& turn, const Reply& reply,
                                            ProgramSession& session) {
  std::string bytes = bytes_of(reply);
  for (const std::string_view date : dates_in(bytes)) tree.dates_told.emplace(date);
  session.answer(reply);
  Turn child{.seen = session.next_turn(),
             .parent = &turn,
             .reply = reply,
             .path_hash = turn.path_hash,
             .follows_cut = turn.follows_cut || reply == scenario::lost_reply()};
  if (const auto known = turn.children.find(bytes); known != turn.children.end()) {
    if (!known->second->seen.end) expect(tree, *known->second, child.seen, session);
    return *known->second;
  }
  boost::hash_combine(child.path_hash, bytes);
  Turn& added = add_turn(tree, std::move(child), session);
  turn.children[std::move(bytes)] = &added;
  return added;
}

ProgramDriver::Turn& ProgramDriver::add_turn(Tree& tree, Turn turn, ProgramSession& session) {
  if (turn.seen.end) return tree.turns.emplace_back(std::move(turn));

  scenario::TaskRequest& request = turn.seen.request;
  request.command = session.tokens().to_known(request.command);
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
  return tree.turns.emplace_back(std::move(turn));
}

void ProgramDriver::keep_waiting(Turn& turn, std::unique_ptr<ProgramSession> session) {
  if (turn.seen.end) return;
  turn.session = std::move(session);
  waiting_.push_back(&turn);
  std::erase_if(waiting_, [](const Turn* each) { return each->session == nullptr; });
  if (waiting_.size() > waiting_sessions_max) waiting_.front()->session.reset();
}

// Most of a start is the interpreter's, so the next one begins at once. A client starts only after the setup
// has ended.
std::unique_ptr<ProgramSession> ProgramDriver::start(Tree& tree) {
  const auto fresh = [&](const Tree& each) {
    ++starts_;
    return std::make_unique<ProgramSession>(each.command, limits_, scheduler_);
  };
  auto session = std::move(tree.spare);
  if (!session || (!tree.turns.empty() && session->is_stale(tree.start_time_ns))) session = fresh(tree);
  if (!tree.turns.empty() && !is_side_by_side_) tree.spare = fresh(tree);
  for (std::size_t client = 1; &tree == &trees_.front() && tree.turns.empty() && client < tasks_.size();
       ++client)
    trees_[client].spare = fresh(trees_[client]);
  return session;
}

std::unique_ptr<ProgramSession> ProgramDriver::bring_to(Tree& tree, Turn& target, bool holds) {
  std::vector<Turn*> way;  // The root is last.
  for (Turn* each = &target; each != nullptr; each = each->parent) way.push_back(each);
  // More starts than cores would only slow the programs that are under way.
  scheduler_.wait([&] { return starting_ < cores(); });
  const auto count_down = [](std::uint32_t* count) { --*count; };
  std::unique_ptr<std::uint32_t, decltype(count_down)> starting(&++starting_);
  auto session = start(tree);
  expect(tree, *way.back(), session->next_turn(), *session);
  starting.reset();
  for (way.pop_back(); !way.empty(); way.pop_back()) {
    Turn& next = *way.back();
    const bool is_held = holds && has_unheld_pause(next);
    session->answer(next.reply, is_held ? (next.seen.pause_ns * 5 / 4) + (10 * millisecond_ns) : 0);
    if (is_held) held_paths_.insert(next.path_hash);
    expect(tree, next, session->next_turn(), *session);
  }
  return session;
}

void ProgramDriver::expect(const Tree& tree, Turn& turn, const ProgramTurn& again, ProgramSession& session) {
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

// Throws what the first job to fail has thrown.
void ProgramDriver::run_side_by_side(const std::vector<std::function<void()>>& jobs) {
  std::exception_ptr failure;
  std::size_t next = 0;
  for (std::size_t worker = 0; worker < std::min(jobs.size(), waiting_sessions_max); ++worker) {
    scheduler_.add([&] {
      try {
        while (!failure && next < jobs.size()) jobs[next++]();
      } catch (...) {
        if (!failure) failure = std::current_exception();
      }
    });
  }
  is_side_by_side_ = true;
  scheduler_.run();
  is_side_by_side_ = false;
  if (failure) std::rethrow_exception(failure);
}

// `last` lies below `cut`, on a path with no cut.
void ProgramDriver::retry_towards(Tree& tree, Turn& cut, const Turn& last) {
  std::vector<const Turn*> way;
  for (const Turn* each = &last; each != &cut; each = each->parent) way.push_back(each);
  const auto session = bring_to(tree, cut, false);
  Turn* turn = &advance(tree, cut, scenario::lost_reply(), *session);
  for (; !way.empty() && !turn->seen.end &&
         turn->seen.request.command == way.back()->parent->seen.request.command;
       way.pop_back())
    turn = &advance(tree, *turn, way.back()->reply, *session);
}

void ProgramDriver::try_cuts_ahead() {
  constexpr std::size_t jobs_max = 60;  // A failure may come long before the explorer needs more.
  std::vector<std::function<void()>> jobs;
  for (Tree& tree : trees_ | std::views::take(tasks_.size())) {
    for (const Turn& last : tree.turns) {
      for (Turn* cut = last.parent; last.children.empty() && cut != nullptr && jobs.size() < jobs_max;
           cut = cut->parent) {
        jobs.emplace_back([this, &tree, cut, &last] {
          const auto after_cut = cut->children.find(bytes_of(scenario::lost_reply()));
          if (after_cut == cut->children.end() ||
              after_cut->second->seen.request.command == cut->seen.request.command)
            retry_towards(tree, *cut, last);
        });
      }
    }
  }
  // The replies were guesses. If a real one leads to the same problem, the explorer reports it.
  try {
    run_side_by_side(jobs);
  } catch (const model::Unjudgeable&) {
    return;
  } catch (const ScriptLimitReached&) {
    return;
  }
}

void ProgramDriver::confirm_requests() {
  std::vector<std::function<void()>> jobs;
  for (Tree& tree : trees_) {
    if (tree.command.name == "setup") continue;
    // Later turns first, as one start then confirms all those on its way.
    for (Turn& turn : tree.turns | std::views::reverse) {
      if (!turn.is_explored) continue;
      jobs.emplace_back([this, &tree, &turn] {
        const auto is_confirmed = [&] { return sightings_[turn.path_hash] >= 2 && !has_unheld_pause(turn); };
        scheduler_.wait([&] { return starting_ < cores() || is_confirmed(); });
        if (!is_confirmed()) bring_to(tree, turn, true);
      });
    }
  }
  run_side_by_side(jobs);
}

void ProgramDriver::stop() {
  for (Turn* turn : std::exchange(waiting_, {})) turn->session.reset();
  for (Tree& tree : trees_) tree.spare.reset();
}

}  // namespace redlin::programs
