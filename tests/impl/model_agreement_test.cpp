// The engine against the model, as a state machine: three clients take turns, and time passes.
#include "tests/support/properties.h"

#include <array>

#include <rapidcheck/state.h>

#include "histories/workload/command_generator.h"
#include "histories/workload/program_edits.h"
#include "impl/engine.h"
#include "model/server.h"

namespace redlin::test {
namespace {

constexpr std::int64_t start_unix_ms = 1'700'000'000'000;
constexpr std::uint32_t machine_clients = 3;

class EngineBesideModel {
 public:
  // The first client from this one on that is not blocked sends them, unless all are.
  void send(std::uint32_t client, const std::vector<Command>& commands) {
    for (std::uint32_t i = 0; i < machine_clients && model_.is_blocked(client); ++i)
      client = (client + 1) % machine_clients;
    for (const Command& command : commands) {
      if (!model_.is_blocked(client)) expect_same_reply(client, command);
    }
  }

  void wait(std::int64_t ms) {
    model_.advance_to(model_.now_ns() + (ms * 1'000'000));
    now_ms_ += ms;
    expect_deliveries();
  }

 private:
  void expect_same_reply(std::uint32_t client, const Command& command) {
    const bool was_guessing = model_.has_guessed();
    const std::optional<Reply> reply = sessions_.at(client).execute(command);
    const std::optional<Reply> expected = model_.execute(client, command, reply ? &*reply : nullptr);
    expect_equivalent(reply.value_or(Status{"blocked"}), expected.value_or(Status{"blocked"}), was_guessing);
    expect_deliveries();
  }

  // The blocked clients that the model has answered since the last step must get the same replies.
  void expect_deliveries() {
    std::array<Array, machine_clients> expected;
    for (auto& delivery : model_.take_deliveries())
      expected.at(delivery.client).push_back(std::move(delivery.reply));
    for (std::uint32_t client = 0; client < machine_clients; ++client) {
      Array replies;
      sessions_.at(client).resume(replies);
      expect_equivalent(replies, expected.at(client), model_.has_guessed());
    }
  }

  static void expect_equivalent(const Reply& from_engine, const Reply& from_model, bool is_guess) {
    if (equivalent(from_engine, from_model)) return;
    RC_PRE(!is_guess);
    RC_ASSERT(from_engine == from_model);
  }

  std::int64_t now_ms_ = start_unix_ms;
  impl::Engine engine_{{.clock_ms = [this] { return now_ms_; }}};
  std::array<impl::Session, machine_clients> sessions_{impl::Session(engine_), impl::Session(engine_),
                                                       impl::Session(engine_)};
  model::Server model_{dialect_of(impl::server_name), 0, start_unix_ms * 1'000'000};
};

// The model takes its free choices from the engine's replies, so steps are drawn without knowing its state.
struct UnknownMachineState {};
using MachineStep = rc::state::Command<UnknownMachineState, EngineBesideModel>;

// A command on two keys of one type, or one that controls a transaction.
Command draw_command(workload::Type type, std::uint64_t seed) {
  using namespace workload;
  RandomSource random(seed);
  const Swarm swarm{.letters = 2, .odd_argument_percent = 4};
  CommandGenerator generator(random, swarm, "");
  generator.focus(bit_of(type), 2);
  if (random.percent(15)) return generator.fill(generator.some_key());
  if (random.percent(10)) return {"WATCH", generator.name(generator.some_key())};
  if (random.percent(15))
    return {random.one_of({"MULTI", "MULTI", "EXEC", "EXEC", "EXEC", "EXEC", "DISCARD", "UNWATCH"})};
  for (;;) {
    const Form& form = random.pick(all_forms());
    if (form.has(Form::equal_scores)) continue;
    if (form.types == 0 || (form.types & bit_of(type)) != 0) return generator.generate(form);
    if (random.percent(3)) {
      // Aim it at a key of the wrong type.
      const Command command = generator.generate(form);
      std::vector<std::string_view> args(command.args().begin(), command.args().end());
      std::ranges::replace(args, generator.name(generator.named_keys()[0]), generator.name({type, 0}));
      return Command(Args(args));
    }
  }
}

rc::Gen<Command> commands_on(workload::Type type) {
  return [type](rc::Random random, int /*size*/) {
    return rc::shrinkable::shrinkRecur(draw_command(type, random.next()), [](const Command& command) {
      return rc::seq::map(rc::seq::fromContainer(shrinking::simpler_than(command)),
                          [](const std::vector<Command>& simpler) { return simpler.front(); });
    });
  };
}

rc::Gen<std::uint32_t> any_client() {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, machine_clients));
}

struct SendStep : MachineStep {
  std::uint32_t client = *any_client();
  redlin::Command command;

  explicit SendStep(workload::Type type) : command(*commands_on(type)) {}

  void run(const UnknownMachineState& /*state*/, EngineBesideModel& both) const override {
    both.send(client, {command});
  }
  void show(std::ostream& out) const override {
    out << client << ": " << show_command(command.args(), show_all);
  }
};

// One step, since few sequences of single commands would end the several transactions that a bug may need.
struct EmptyTransactionStep : MachineStep {
  std::uint32_t client = *any_client();
  std::string_view end = *rc::gen::element<std::string_view>("EXEC", "DISCARD");

  void run(const UnknownMachineState& /*state*/, EngineBesideModel& both) const override {
    both.send(client, {{"MULTI"}, {end}});
  }
  void show(std::ostream& out) const override { out << client << ": MULTI, " << end; }
};

struct WaitStep : MachineStep {
  // Keys live for 1000, 2000 or 3000 s. So none expires at the very time of a step, where it may go either
  // way.
  static constexpr std::int64_t wait_ms = 700'000;

  void run(const UnknownMachineState& /*state*/, EngineBesideModel& both) const override {
    both.wait(wait_ms);
  }
  void show(std::ostream& out) const override { out << wait_ms << " ms pass"; }
};

RC_GTEST_PROP(EngineAndModel, GiveTheSameRepliesToAnySteps, ()) {
  using Step = std::shared_ptr<const MachineStep>;
  const auto type = static_cast<workload::Type>(
      *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, workload::type_count))));
  auto steps = rc::gen::weightedOneOf<Step>(
      {{20, rc::gen::exec([type]() -> Step { return std::make_shared<SendStep>(type); })},
       {4, rc::gen::exec([]() -> Step { return std::make_shared<EmptyTransactionStep>(); })},
       {1, rc::gen::just<Step>(std::make_shared<WaitStep>())}});
  EngineBesideModel both;
  rc::state::check(UnknownMachineState(), both, [&](const UnknownMachineState&) { return steps; });
}

}  // namespace
}  // namespace redlin::test
