// The model's Broker, on top of the subscribers' cells in one step of the search.
//
// A cell holds no queue, as the history says which messages its subscriber got. It counts how many of those
// have been published, and a PUBLISH fits only if it sends the next. So a wrong order fails at once.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "checker/redis/key_state_pool.h"
#include "checker/redis/plan.h"
#include "model/broker.h"

namespace redlin {

class CellBroker final : public model::Broker {
 public:
  CellBroker(const History& history, const Folded& folded, const Plan& plan, KeyStatePool& key_states)
      : history_(history), folded_(folded), plan_(plan), key_states_(key_states) {}
  CellBroker(const CellBroker&) = delete;
  CellBroker& operator=(const CellBroker&) = delete;
  ~CellBroker() = default;

  // Starts a run of a step. With `only`, it sees just that subscriber, and allows for others.
  void begin(checker::Cells& state, checker::OperationId step, std::optional<checker::Cell> only = {});
  // Whether the run fits what the subscribers got. `has_replied` is false for a command that goes on waiting.
  bool finish(bool has_replied);
  // Hands the run's writes to the search.
  void flush();
  // Why the run does not fit, unless that is only because its connection has closed. Of several subscribers
  // it takes the one furthest from fitting, as the others may only be waiting for a concurrent PUBLISH.
  [[nodiscard]] std::optional<MessageFault> fault() const;

  void set_subscriptions(const model::Subscriptions& subscriptions) override;
  std::int64_t publish(const model::ChannelMessage& published) override;
  std::vector<model::Subscriptions> subscribers() override;
  [[nodiscard]] bool knows_all_subscribers(std::string_view name) const override;

 private:
  struct Mailbox {
    // A connection may close once its last recorded reply is made, and then leaves at some time.
    enum class Stage : std::uint8_t { open, may_close, gone };

    checker::Cell cell = 0;
    const RecordedSubscriber* subscriber = nullptr;
    model::Subscriptions subscriptions;
    std::uint32_t published = 0;  // How many of its messages.
    Stage stage = Stage::open;
    bool is_changed = false;
    std::optional<MessageFault> fault;  // Its first in this run.

    // The history shows nothing more of it.
    [[nodiscard]] bool is_silent() const {
      return stage != Stage::open && published == subscriber->messages.size();
    }
  };

  void load(checker::Cells& state, checker::Cell cell);
  void begin_own(const FoldedStep& step);
  void deliver(Mailbox& mailbox, std::vector<model::ChannelMessage> messages);
  void fail(Mailbox& mailbox, const model::ChannelMessage* due);
  static std::size_t distance_to_fit(const Mailbox& mailbox);

  const History& history_;
  const Folded& folded_;
  const Plan& plan_;
  KeyStatePool& key_states_;

  checker::Cells* state_ = nullptr;
  std::vector<Mailbox> mailboxes_;
  Mailbox* own_ = nullptr;  // Of the step's client.
  Mailbox::Stage own_stage_before_ = Mailbox::Stage::open;
  const SubscriberCommand* command_ = nullptr;
  bool counts_are_exact_ = false;
  bool fits_ = true;
};

}  // namespace redlin
