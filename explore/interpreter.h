// Runs the functions of a scenario file. docs/scenarios.md describes the file.
//
// Each call runs the whole file afresh, with its own globals. So functions share nothing but what they ask
// for, and what one does follows from the replies that it gets. A change to a shared variable is an
// InputError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "explore/driver.h"

namespace redlin::scenario {

inline constexpr std::int64_t sleep_ms_max = INT32_MAX;

// For one thread or fiber at a time.
class Interpreter final : public Driver {
 public:
  explicit Interpreter(ScenarioFile source);
  ~Interpreter() override;

  [[nodiscard]] const ScenarioFile& source() const;
  [[nodiscard]] std::string name() const override { return source().path(); }
  [[nodiscard]] std::span<const Task> tasks() const override;
  [[nodiscard]] bool has(Observer observer) const override;

  TaskEnd run_task(std::size_t task, const Responder& responder) override;
  std::optional<AssertionFailure> observe(Observer observer, const Responder& responder,
                                          std::span<const TaskEnd> endings) override;
  [[nodiscard]] std::string place_of(const TaskRequest& request,
                                     const std::optional<SourceLine>& script) const override;
  [[nodiscard]] std::vector<std::string_view> texts() const override { return source().texts(); }
  [[nodiscard]] std::span<const std::string> points_to_reach() const override;
  [[nodiscard]] bool reads_order(const TaskRequest& request) const override;
  void note_unordered(const Array& rows) override;
  [[nodiscard]] std::size_t order_reader_count() const override;
  [[nodiscard]] std::set<std::string> incompleteness() const override;

  // The texts that redlin.script has read or redis.sha1hex has hashed, which an EVALSHA may name.
  [[nodiscard]] std::optional<std::string> script_with_sha1(std::string_view sha1) const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> state_;
};

}  // namespace redlin::scenario
