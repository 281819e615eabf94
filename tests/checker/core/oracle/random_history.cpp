#include <algorithm>
#include <array>
#include <deque>
#include <random>

#include "model/server.h"
#include "tests/checker/core/oracle/oracle.h"

namespace redlin::oracle {
namespace {

constexpr std::string_view copy_script =
    "return redis.call('SET', KEYS[2], redis.call('GET', KEYS[1]) or '0')";
constexpr std::string_view failing_script = "redis.call('INCR', KEYS[1]) error('halfway')";
constexpr std::string_view undeclared_script = "return redis.call('INCR', ARGV[1])";
constexpr std::string_view sha1_of_return_one = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db";
// Long enough, beside the model's slack, for a key to be surely alive, in doubt, and surely dead.
constexpr std::int64_t tick_ns = 1'000'000;

enum class Theme : std::uint8_t {
  registers,
  blind_writes,
  counters,
  lists,
  long_lists,
  sets,
  expiry,
  scripts,
  whole,
  blocking
};
constexpr std::uint32_t theme_count = 10;

class Author {
 public:
  Author(std::uint64_t seed, const Shape& shape)
      : shape_(shape),
        random_(static_cast<std::uint32_t>((seed * 0x9E3779B97F4A7C15U) >> 33U) + 1),
        server_(dialect_of(history_.header.server), seed),
        themes_{static_cast<Theme>(below(theme_count)), static_cast<Theme>(below(theme_count))},
        key_count_(1 + below(3)),
        clients_(2 + below(shape.clients_max - 1)),
        command_count_(3 + below(shape.commands_max - 2)),
        mixes_protocols_(seed % 5 == 0) {
    if (one_in(2)) themes_[1] = themes_[0];
    for (std::size_t client = 0; client <= clients_.size(); ++client)
      history_.clients.push_back(std::to_string(client));
  }

  History write() && {
    for (std::uint32_t client = 0; mixes_protocols_ && client < clients_.size(); client += 2)
      execute(client, {"HELLO", "3"});
    if (themes_[0] == Theme::long_lists) fill_list();
    if (shape_.has_subscribers) connect_subscribers();
    for (std::uint32_t sent = 0; sent < command_count_; ++sent) send(below(clients_.size()));
    for (std::uint32_t client = 0; client < clients_.size(); ++client) widen(client);
    std::erase_if(history_.operations, [](const Operation& each) { return each.is_push && each.lost; });
    if (one_in(2)) read_everything();
    if (one_in(2)) spoil();
    return std::move(history_);
  }

 private:
  struct Client {
    std::deque<Command> plan;
    std::vector<std::size_t> sent;
    bool gone = false;
  };

  std::uint32_t below(std::size_t count) { return static_cast<std::uint32_t>((random_() >> 8U) % count); }
  bool one_in(std::uint32_t count) { return below(count) == 0; }
  std::string_view key() { return std::array{"a", "b", "c"}.at(below(key_count_)); }
  std::string_view value() { return std::array{"1", "2", "3"}.at(below(3)); }
  Command any_of(std::initializer_list<Command> commands) {
    return std::data(commands)[below(commands.size())];
  }

  Command data_command() {
    if (shape_.command != nullptr) return shape_.command(random_);
    const auto k = key();
    const auto other = key();
    const auto v = value();
    switch (themes_.at(below(2))) {
      case Theme::registers:
        return any_of(
            {{"SET", k, v}, {"SET", k, v}, {"GET", k}, {"MSET", k, v, other, v}, {"MGET", k, other}});
      case Theme::blind_writes: {
        // Each value is written once, so a read tells which write came last, and the others must hide.
        const auto fresh = std::to_string(10 * history_.operations.size() + below(10));
        return any_of({{"SET", k, fresh},
                       {"SET", k, fresh},
                       {"MSET", k, fresh, other, fresh},
                       {"INCR", k},
                       {"MGET", k, other}});
      }
      case Theme::counters:
        return any_of(
            {{"INCR", k}, {"DECRBY", k, v}, {"GET", k}, {"SETNX", k, v}, {"DEL", k}, {"RENAME", k, other}});
      case Theme::lists:
        return any_of(
            {{"RPUSH", k, v}, {"LPOP", k}, {"LMOVE", k, other, "LEFT", "RIGHT"}, {"LRANGE", k, "0", "-1"}});
      case Theme::long_lists:
        if (one_in(8)) return any_of({{"LREM", "a", "1", v}, {"LINDEX", "a", "-2"}, {"RPOP", "a"}});
        return one_in(2) ? Command{"RPUSH", "a", v}
                         : any_of({{"LPOP", "a"}, {"LSET", "a", other == "a" ? "3" : "5", v}});
      case Theme::sets:
        return any_of(
            {{"SADD", k, v, "4"}, {"SPOP", k}, {"SMEMBERS", k}, {"SRANDMEMBER", k}, {"SMOVE", k, other, v}});
      case Theme::expiry:
        return any_of({{"SET", k, v, "PX", one_in(2) ? "5" : "20"},
                       {"GET", k},
                       {"PTTL", k},
                       {"PEXPIRE", k, "10"},
                       {"INCR", k},
                       {"RENAME", k, other},
                       {"SET", k, v},
                       {"EXISTS", k, other}});
      case Theme::scripts:
        return any_of({{"EVAL", copy_script, "2", k, other},
                       {"EVAL", failing_script, "1", k},
                       {"GET", k},
                       {"EVAL", undeclared_script, "0", one_in(2) ? k : "d"},
                       {"EVAL", "return 1", "0"},
                       {"EVALSHA", sha1_of_return_one, "0"},
                       {"SCRIPT", "FLUSH"}});
      case Theme::whole:
        return any_of(
            {{"KEYS", "*"}, {"FLUSHDB"}, {"SET", k, v}, {"GET", k}, {"SWAPDB", "0", "1"}, {"MOVE", k, "1"}});
      case Theme::blocking:
        return any_of({{"BLPOP", k, other, "0"},
                       {"BLPOP", k, "0.008"},
                       {"BLMOVE", k, other, "LEFT", "RIGHT", "0.008"},
                       {"RPUSH", k, v},
                       {"RPUSH", k, v},
                       {"LLEN", k}});
    }
    return {};
  }

  void plan(Client& client) {
    if (!one_in(4)) return client.plan.push_back(data_command());
    for (auto watches = below(3); watches > 0; --watches) client.plan.push_back({"WATCH", key()});
    if (one_in(3)) client.plan.push_back(one_in(6) ? Command{"UNWATCH"} : data_command());
    client.plan.push_back({"MULTI"});
    for (auto queued = 1 + below(2); queued > 0; --queued) {
      client.plan.push_back(one_in(20) ? Command{"GET"} : data_command());
    }
    client.plan.push_back({one_in(10) ? "DISCARD" : "EXEC"});
  }

  // MULTI and the queued commands go out at once and are not counted, or few transactions would end.
  void send(std::uint32_t number) {
    auto& client = clients_[number];
    for (bool more = true; more && !client.gone && !server_.is_blocked(number);) {
      if (client.plan.empty()) plan(client);
      const auto command = client.plan.front();
      client.plan.pop_front();
      more = execute(number, command) == Reply(Status{"QUEUED"}) || command[0] == "MULTI";
    }
    if (shape_.has_subscribers && one_in(16)) {
      server_.disconnect(number);
      client.gone = true;
    }
  }

  void connect_subscribers() {
    history_.header.no_other_subscribers = !one_in(4);
    for (std::uint32_t client = 0; client < clients_.size(); ++client) {
      if (one_in(2)) execute(client, {"HELLO", "3"});
    }
    execute(0, {"SUBSCRIBE", "x"});
  }

  void record(Operation operation) {
    if (operation.client < clients_.size())
      clients_[operation.client].sent.push_back(history_.operations.size());
    history_.operations.push_back(std::move(operation));
  }

  std::optional<Reply> execute(std::uint32_t client, const Command& command) {
    now_ns_ += tick_ns * (1 + below(3));
    server_.advance_to(now_ns_);
    auto reply = server_.execute(client, command);
    record({client, 0, now_ns_, now_ns_, command, reply});
    for (auto& delivery : server_.take_deliveries()) deliver(std::move(delivery));
    return reply;
  }

  void deliver(model::Server::Delivery delivery) {
    const auto& sent = clients_[delivery.client].sent;
    auto& last = history_.operations[sent.back()];
    if (!delivery.is_push) {
      last.reply = std::move(delivery.reply);
      last.return_ns = now_ns_;
      return;
    }
    const bool is_waiting = !last.reply;
    record({delivery.client, 0, now_ns_, now_ns_, push_command(), std::move(delivery.reply), false, true});
    // The message comes before the reply of a command that waits.
    if (!is_waiting) return;
    Operation& pop = history_.operations[sent[sent.size() - 2]];
    history_.operations.back().call_ns = pop.call_ns;
    std::swap(pop, history_.operations.back());
  }

  // Makes the instants into intervals, some of them shared by a pipeline, and loses the last replies.
  void widen(std::uint32_t number) {
    const auto& sent = clients_[number].sent;
    const auto spread = 1 + below(one_in(2) ? 6 : 30);
    const auto stretch = [&] { return tick_ns * below(spread); };
    std::int64_t call_ns = 0;
    std::int64_t return_ns = 0;
    const bool pipelines = themes_[0] == Theme::blind_writes || one_in(2);
    for (const auto index : sent) {
      auto& operation = history_.operations[index];
      const std::int64_t call_before_ns = call_ns;
      call_ns = std::max(pipelines ? call_ns : return_ns, operation.call_ns - stretch());
      operation.call_ns = operation.is_push ? call_before_ns : std::min(call_ns, operation.call_ns);
      call_ns = operation.call_ns;
      return_ns = operation.return_ns = std::max(return_ns, operation.return_ns + stretch());
      end_ns_ = std::max(end_ns_, return_ns);
    }
    const auto lost_count = std::min<std::size_t>(sent.size(), one_in(4) ? 1 + below(3) : 0);
    const auto until_ns = one_in(2) ? never_ns : return_ns;
    for (std::size_t i = 0; i < sent.size(); ++i) {
      auto& operation = history_.operations[sent[i]];
      if (operation.reply && i + lost_count < sent.size()) continue;
      operation.reply.reset();
      operation.lost = true;
      operation.return_ns = until_ns;
    }
    if (lost_count > 0 && one_in(2)) {
      history_.operations.push_back({number, 0, call_ns, until_ns, data_command(), std::nullopt, true});
    }
  }

  void fill_list() {
    execute(last_client(), {"RPUSH", "a", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10"});
  }

  void read_everything() {
    now_ns_ = std::max(now_ns_, end_ns_);
    execute(last_client(), {"MGET", "a", "b", "c"});
    if (themes_[0] == Theme::lists || themes_[0] == Theme::long_lists)
      execute(last_client(), {"LRANGE", "a", "0", "-1"});
  }
  [[nodiscard]] std::uint32_t last_client() const { return static_cast<std::uint32_t>(clients_.size()); }

  void spoil() {
    if (shape_.spoil != nullptr && !one_in(4)) return shape_.spoil(history_, random_);
    for (int tries = 0; tries < 8; ++tries) {
      auto& operation = history_.operations[below(history_.operations.size())];
      if (!operation.reply || operation.is_push || (operation.reply->is<Status>() && !one_in(16))) continue;
      const bool may_be_null = operation.command[0] == "EXEC" || operation.command[0] == "BLPOP";
      if (may_be_null && operation.reply->is<Array>() && one_in(2)) {
        operation.reply = null_array;
      } else {
        spoil(*operation.reply);
      }
      return;
    }
  }

  void spoil(Reply& reply) {
    if (auto* items = std::get_if<Array>(&reply); items != nullptr && !items->empty()) {
      auto& item = (*items)[below(items->size())];
      return one_in(3) ? std::swap(item, items->back()) : spoil(item);
    }
    if (auto* integer = std::get_if<Integer>(&reply)) {
      integer->value += one_in(2) ? 1 : -1;
    } else if (reply == Reply(null_array)) {
      reply = Array{Status{"OK"}};
    } else {
      reply = one_in(4) ? Reply(null_string) : Reply(Bulk{std::string(value())});
    }
  }

  Shape shape_;
  std::minstd_rand random_;
  History history_{.header = {.server = std::string(shape_.server)}};
  model::Server server_;
  std::array<Theme, 2> themes_;
  std::uint32_t key_count_;
  std::vector<Client> clients_;
  std::uint32_t command_count_;
  bool mixes_protocols_;
  std::int64_t now_ns_ = 0;
  std::int64_t end_ns_ = 0;
};

}  // namespace

History random_history(std::uint64_t seed, const Shape& shape) { return Author(seed, shape).write(); }

}  // namespace redlin::oracle
