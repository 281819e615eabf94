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

struct EngineUnderTest {
  std::int64_t now_ms = start_unix_ms;
  impl::Engine engine{{.clock_ms = [this] { return now_ms; }}};
  std::array<impl::Session, machine_clients> sessions{impl::Session(engine), impl::Session(engine),
                                                      impl::Session(engine)};

  void expect_same_reply(model::Server& model, std::uint32_t client, const Command& command) {
    const std::optional<Reply> reply = sessions.at(client).execute(command);
    const std::optional<Reply> expected = model.execute(client, command, reply ? &*reply : nullptr);
    RC_ASSERT(reply.has_value() == expected.has_value());
    if (reply) expect_equivalent(*reply, *expected);
    expect_deliveries(model);
  }

  // The blocked clients that the model has answered since the last step must get the same replies.
  void expect_deliveries(model::Server& model) {
    std::array<Array, machine_clients> expected;
    for (auto& delivery : model.take_deliveries())
      expected.at(delivery.client).push_back(std::move(delivery.reply));
    for (std::uint32_t client = 0; client < machine_clients; ++client) {
      Array replies;
      sessions.at(client).resume(replies);
      expect_equivalent(replies, expected.at(client));
    }
  }

  static void expect_equivalent(const Reply& from_engine, const Reply& from_model) {
    if (!equivalent(from_engine, from_model)) RC_ASSERT(from_engine == from_model);
  }
};
using MachineStep = rc::state::Command<model::Server, EngineUnderTest>;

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
    // The model steps without the engine's reply, so it would not pop the same random member.
    if (form.has(Form::equal_scores) || (form.has(Form::writes) && form.spec->has(CommandSpec::random)))
      continue;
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

  void checkPreconditions(const model::Server& model) const override { RC_PRE(!model.is_blocked(client)); }
  void apply(model::Server& model) const override {
    model.execute(client, command);
    model.take_deliveries();
  }
  void run(const model::Server& before, EngineUnderTest& engine) const override {
    model::Server model = before;
    engine.expect_same_reply(model, client, command);
  }
  void show(std::ostream& out) const override {
    out << client << ": " << show_command(command.args(), show_all);
  }
};

// One step, since few sequences of single commands would end the several transactions that a bug may need.
struct EmptyTransactionStep : MachineStep {
  std::uint32_t client = *any_client();
  std::string_view end = *rc::gen::element<std::string_view>("EXEC", "DISCARD");

  void checkPreconditions(const model::Server& model) const override { RC_PRE(!model.is_blocked(client)); }
  void apply(model::Server& model) const override {
    for (const std::string_view name : {std::string_view("MULTI"), end}) model.execute(client, {name});
    model.take_deliveries();
  }
  void run(const model::Server& before, EngineUnderTest& engine) const override {
    model::Server model = before;
    engine.expect_same_reply(model, client, {"MULTI"});
    engine.expect_same_reply(model, client, {end});
  }
  void show(std::ostream& out) const override { out << client << ": MULTI, " << end; }
};

struct WaitStep : MachineStep {
  // Keys live for 1000, 2000 or 3000 s. So none expires at the very time of a step, where it may go either
  // way.
  static constexpr std::int64_t wait_ms = 700'000;

  void apply(model::Server& model) const override {
    model.advance_to(model.now_ns() + (wait_ms * 1'000'000));
    model.take_deliveries();
  }
  void run(const model::Server& before, EngineUnderTest& engine) const override {
    model::Server model = before;
    model.advance_to(model.now_ns() + (wait_ms * 1'000'000));
    engine.now_ms += wait_ms;
    engine.expect_deliveries(model);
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
  EngineUnderTest engine;
  rc::state::check(model::Server(dialect_of(impl::server_name), 0, start_unix_ms * 1'000'000), engine,
                   [&](const model::Server&) { return steps; });
}

}  // namespace
}  // namespace redlin::test
