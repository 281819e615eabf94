// Turns a concurrent history into a program in which one client sends at a time. Most anomalies that show in
// a race need no race, and one run of such a program proves that, where shrinking would take dozens.
#pragma once

#include <span>
#include <vector>

#include "checker/redis/history_check.h"
#include "histories/format/history.h"

namespace redlin {

// Whether its operations can be sent again in turn: it has no pause, wait or fault. Cuts are left out.
bool can_serialize(const History& history);

// The operations of `order` and then `last`, each after all that its client had sent before it.
std::vector<OperationIndex> leading_up_to(const History& history, std::span<const OperationIndex> order,
                                          OperationIndex last);

// The operations that were sent by `until_ns`, sorted by one of their times.
std::vector<OperationIndex> in_order_of(const History& history, std::int64_t Operation::* time,
                                        std::int64_t until_ns = never_ns);

enum class Pipelining : bool { none, as_recorded };

// Sends just these operations, in this order. A transaction that is left open gets an EXEC.
Program serial_program(const History& history, std::span<const OperationIndex> operations,
                       Pipelining pipelining);

// Sends these operations once in turn, and then has each client repeat its own in a race.
Program dense_race(const History& history, std::span<const OperationIndex> operations);

}  // namespace redlin
