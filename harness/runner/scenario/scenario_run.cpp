// Phases order the round. Setup has phase 0. Cue k has phase 2k + 2, and the observer has the phases on both
// sides, to wait and to test the invariant. After the cues come the race and the check.
#include "harness/runner/scenario/scenario_run.h"

#include <algorithm>
#include <atomic>

#include <fmt/core.h>

#include "harness/runner/sendable.h"
#include "harness/runner/scenario/exploration_report.h"
#include "histories/workload/random_source.h"
#include "histories/format/files.h"
#include "lua/sandbox.h"

namespace redlin::scenario {
namespace {

constexpr std::size_t player_nodes_max = 20'000;
// Enough for a blocking pop to reach the server, and for the server's clock to pass a deadline.
constexpr std::uint32_t settling_ms = 3;

std::uint32_t phase_of_cue(std::size_t cue) { return static_cast<std::uint32_t>((2 * cue) + 2); }

}  // namespace

class Company::Performance {
 public:
  Performance(Company& company, const Plan& plan, std::uint64_t seed, Target& target)
      : company_(company), plan_(plan), target_(target), observer_(company.hire()), round_{.seed = seed} {
    round_.needs.databases = {0};
    round_.needs.timed = true;
    round_.needs.races = true;
    for (const Cue& cue : plan.cues) round_.needs.wait_ms += cue.wait_ms;
    if (target.info().capabilities.exclusive) {
      round_.needs.exclusive_because = "a scenario";
    } else {
      round_.key_prefix = target.fresh_prefix();
    }
    for (std::uint32_t client = 0; client <= tasks_.back().client; ++client) {
      round_.clients.emplace_back(
          [this, client](Conversation& conversation) { Client(*this, client, conversation).play(); });
    }
    round_.clients.emplace_back([this](Conversation& conversation) { play_observer(conversation); });
  }

  RoundResult run() && {
    RoundResult trial;
    try {
      trial.recording = target_.play(round_);
    } catch (const ScriptLimitReached& limit) {
      return {{.void_because = limit.what()}};
    }
    History& history = trial.recording.history;
    if (history.clients.size() >= round_.clients.size())
      history.clients[round_.clients.size() - 1] = "observer";
    if (objection_) {
      trial.assertion_failure =
          anomaly_of(objection_->kind, sentence(), evidence(history), observer_->interpreter.source());
    } else if (trial.recording.void_because.empty() && !trial.recording.breakdown) {
      trial.recording.void_because = void_because_;
    }
    company_.dismiss(std::move(observer_));
    return trial;
  }

 private:
  // One connection, and the tasks that share it.
  class Client {
   public:
    Client(Performance& performance, std::uint32_t number, Conversation& conversation)
        : performance_(performance), conversation_(conversation), dice_(performance.round_.seed, number) {
      for (std::uint32_t task = 0; task < performance.tasks_.size(); ++task) {
        if (performance.tasks_[task].client == number) nodes_[task] = behaviours_.start(task);
      }
    }

    void play() {
      const auto& cues = performance_.plan_.cues;
      conversation_.await_phase(1);
      for (const auto& [task, node] : nodes_) arrive(task, node);
      for (std::size_t cue = next_cue(0); cue < cues.size(); cue = next_cue(cue + 1)) follow(cue);
      race();
      performance_.company_.dismiss(std::move(player_));
    }

   private:
    [[nodiscard]] std::size_t next_cue(std::size_t from) const {
      const auto& cues = performance_.plan_.cues;
      while (from < cues.size() && (cues[from].kind == Move::Kind::wait || !nodes_.contains(cues[from].task)))
        ++from;
      return from;
    }

    void arrive(std::uint32_t task, NodeId node) {
      nodes_[task] = node;
      const auto& ending = behaviours_[node].ending;
      if (ending) performance_.endings_[task] = *ending;
      if (ending && ending->kind == Ending::Kind::failed) performance_.object(ending->objection);
    }

    void answer(std::uint32_t task, const Reply& reply) {
      arrive(task, behaviours_.after(nodes_[task], behaviours_.id_of(reply)));
    }

    // Null if the task has ended, or the round has.
    const Request* request_of(std::uint32_t task) {
      const Node& node = behaviours_[nodes_[task]];
      if (node.ending || performance_.over_) return nullptr;
      if (node.requests_made < performance_.company_.requests_max_) return &node.request;
      performance_.give_up(
          fmt::format("a client was still going after {} commands and sleeps", node.requests_made));
      return nullptr;
    }

    // The observer does the plan's waiting, so the sleeps before a cue are over.
    void follow(std::size_t index) {
      const Cue& cue = performance_.plan_.cues[index];
      conversation_.await_phase(phase_of_cue(index));
      if (cue.kind == Move::Kind::die) return die();
      const Request* request = request_of(cue.task);
      for (; request != nullptr && request->is_sleep(); request = request_of(cue.task))
        answer(cue.task, Reply());
      if (request == nullptr) return;
      Burst burst{.phase = phase_of_cue(index), .detached = cue.blocks};
      if (cue.kind == Move::Kind::lose_reply) burst.cut = Cut::before_reply;
      if (cue.kind == Move::Kind::lose_request) burst.cut = Cut::mid_command;
      const auto reply =
          performance_.send(conversation_, *request, burst, *player_, phase_of_cue(next_cue(index + 1)));
      if (reply) answer(cue.task, *reply);
    }

    // A connection that falls silent is, to all the others, one that has closed.
    void die() {
      for (const auto& [task, node] : nodes_) {
        if (!behaviours_[node].ending) arrive(task, Behaviours::dead);
      }
    }

    void race() {
      const auto phase = phase_of_cue(performance_.plan_.cues.size());
      for (std::vector<std::uint32_t> ready;; ready.clear()) {
        for (const auto& entry : nodes_) {
          if (request_of(entry.first) != nullptr) ready.push_back(entry.first);
        }
        if (ready.empty()) return;
        conversation_.await_phase(phase);
        const auto task = ready[dice_.below(ready.size())];
        const Request& request = behaviours_[nodes_[task]].request;
        if (request.is_sleep()) conversation_.sleep_ms(static_cast<std::uint32_t>(request.sleep_ms));
        const auto reply = request.is_sleep()
                               ? Reply()
                               : performance_.send(conversation_, request, {.phase = phase}, *player_);
        if (reply) answer(task, *reply);
      }
    }

    Performance& performance_;
    Conversation& conversation_;
    Dice dice_;
    std::unique_ptr<Player> player_ = performance_.company_.hire();
    Behaviours& behaviours_ = player_->behaviours;
    std::map<std::uint32_t, NodeId> nodes_;  // By task.
  };

  // None if the round is over. The reply to a detached burst is awaited until `collect_phase`.
  std::optional<Reply> send(Conversation& conversation, const Request& request, Burst burst,
                            const Player& player, std::uint32_t collect_phase = 0) {
    if (over_) return std::nullopt;
    const auto& prefix = round_.key_prefix;
    burst.commands = {prefix.empty() ? request.command
                                     : company_.confinement_.confine(request, prefix, player.interpreter)};
    if (const auto reason = why_not_sendable(request.command, target_.info()); !reason.empty()) {
      throw InputError(player.interpreter.source().path(), static_cast<std::uint64_t>(request.line),
                       "this command cannot be sent: " + reason);
    }
    const auto operations = conversation.send(burst);
    if (burst.cut != Cut::none) return lost_reply();
    if (burst.detached) conversation.await_phase(collect_phase);
    if (!operations.empty() && operations[0].reply) return without_prefix(*operations[0].reply, prefix);
    give_up("a command got no reply");
    return std::nullopt;
  }

  std::optional<Objection> observe(Conversation& conversation, Observer observer, std::uint32_t phase) {
    conversation.await_phase(phase);
    if (over_) return std::nullopt;
    last_observation_ = observer_operations_;
    bool selected = false;
    const auto respond = [&](const Request& request) -> std::optional<Reply> {
      if (request.is_sleep()) {
        conversation.sleep_ms(static_cast<std::uint32_t>(request.sleep_ms));
        return Reply();
      }
      selected = selected || is_word(request.command[0], "SELECT");
      ++observer_operations_;
      return send(conversation, request, {.phase = phase}, *observer_);
    };
    const auto endings = observer == Observer::check ? std::span(endings_) : std::span<Ending>();
    auto objection = observer_->interpreter.observe(observer, respond, endings);
    if (selected && !round_.needs.exclusive_because.empty()) respond({.command = {"SELECT", "0"}});
    return objection;
  }

  // A key may expire, or a blocking pop arrive, between two of its reads, so it has to fail twice.
  void test_invariant(Conversation& conversation, std::uint32_t phase) {
    if (!observe(conversation, Observer::invariant, phase)) return;
    if (const auto objection = observe(conversation, Observer::invariant, phase)) object(*objection, true);
  }

  void play_observer(Conversation& conversation) {
    observe(conversation, Observer::setup, 0);
    setup_operations_ = observer_operations_;
    test_invariant(conversation, 1);
    for (const Cue& cue : plan_.cues) {
      const auto phase = phase_of_cue(cues_followed_) + 1;
      conversation.await_phase(phase);
      if (over_) return;
      ++cues_followed_;
      if (cue.wait_ms > 0 || cue.blocks || cue.kind == Move::Kind::lose_reply)
        conversation.sleep_ms(cue.wait_ms + settling_ms);
      test_invariant(conversation, phase);
    }
    const auto last_phase = phase_of_cue(plan_.cues.size()) + 1;
    test_invariant(conversation, last_phase);
    if (const auto objection = observe(conversation, Observer::check, last_phase)) object(*objection, true);
  }

  void object(const Objection& objection, bool by_observer = false) {
    if (over_.exchange(true)) return;
    objection_ = objection;
    by_observer_ = by_observer;
  }

  void give_up(std::string reason) {
    if (!over_.exchange(true)) void_because_ = std::move(reason);
  }

  // A client that fails at the last cue does so before the observer counts that cue.
  [[nodiscard]] std::string sentence() const {
    const bool followed_all = cues_followed_ + (by_observer_ ? 0 : 1) >= plan_.cues.size();
    return with_full_stop(objection_.value().sentence) + (followed_all ? plan_.circumstances : "");
  }

  // Without the readings of the invariant that found nothing wrong.
  [[nodiscard]] History evidence(History history) const {
    for (std::uint32_t line = 2; Operation & operation : history.operations) operation.line = line++;
    std::size_t seen = 0;
    std::erase_if(history.operations, [&](const Operation& operation) {
      if (operation.client != round_.clients.size() - 1) return false;
      const auto position = seen++;
      return position >= setup_operations_ && (!by_observer_ || position < last_observation_);
    });
    return history;
  }

  Company& company_;
  const Plan& plan_;
  Target& target_;
  std::unique_ptr<Player> observer_;
  std::span<const Task> tasks_ = observer_->interpreter.tasks();
  Round round_;
  std::vector<Ending> endings_ = std::vector<Ending>(tasks_.size());  // Each is set by its task's client.

  std::atomic<bool> over_ = false;  // Whoever sets it may write the next three.
  std::optional<Objection> objection_;
  bool by_observer_ = false;
  std::string void_because_;

  // The observer's own. The last three count its operations.
  std::size_t cues_followed_ = 0;
  std::size_t observer_operations_ = 0;
  std::size_t setup_operations_ = 0;
  std::size_t last_observation_ = 0;
};

Company::Company(Source source, std::uint32_t requests_max)
    : source_(std::move(source)), requests_max_(requests_max) {}

RoundResult Company::perform(const Plan& plan, std::uint64_t seed, Target& target) {
  return Performance(*this, plan, seed, target).run();
}

std::unique_ptr<Company::Player> Company::hire() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Player>(source_);
  auto player = std::move(idle_.back());
  idle_.pop_back();
  return player;
}

void Company::dismiss(std::unique_ptr<Player> player) {
  const std::scoped_lock lock(mutex_);
  if (player->behaviours.size() < player_nodes_max) idle_.push_back(std::move(player));
}

}  // namespace redlin::scenario
