// Small random histories, and the most obvious way to judge them.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string_view>

#include "histories/format/history.h"

namespace redlin::oracle {

// Whether a client that timed out must have been offered each element before any later command.
enum class Waiters : std::uint8_t { in_any_order, in_turn };

struct Shape {
  std::uint32_t clients_max = 4;
  std::uint32_t commands_max = 12;
  Command (*command)(std::minstd_rand&) = nullptr;       // If set, it gives every data command,
  void (*spoil)(History&, std::minstd_rand&) = nullptr;  // and this spoils a history.
  std::string_view server = "redis 7.0.15";
  bool has_subscribers = false;  // Clients then speak either protocol, and may close early.
};

// Scripts that build the names of their keys, among commands on those keys and on others.
Command script_command(std::minstd_rand& random);

// Whole-database commands, among writes that create, remove and expire keys.
Command survey_command(std::minstd_rand& random);
void spoil_survey(History& history, std::minstd_rand& random);

// Every command that proves facts about elements, on one type of collection, which the seed chooses.
Shape collection_shape(std::uint64_t seed, std::uint32_t clients_max, std::uint32_t commands_max);

// Hashes whose fields expire, among surveys and commands on whole keys. The seed chooses the server.
Shape field_shape(std::uint64_t seed, std::uint32_t clients_max, std::uint32_t commands_max);

// Subscribing and publishing, also in transactions and scripts, among a few commands on keys.
Shape subscription_shape(std::uint32_t clients_max, std::uint32_t commands_max);

// A run of the model, with pipelining and lost replies, and at times in RESP3. Every other one is then
// spoiled a little, which may or may not leave it valid.
History random_history(std::uint64_t seed, const Shape& shape);

// Tries every order of the commands as they were sent, with no folding, footprints or cells. Nothing if the
// model cannot tell.
std::optional<bool> is_linearizable(const History& history, Waiters waiters);

}  // namespace redlin::oracle
