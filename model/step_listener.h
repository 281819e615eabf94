// For an explorer, which must know what a step depended on, and where in a script that was.
#pragma once

#include "protocol/command_table.h"
#include "protocol/reply.h"

namespace redlin::model {

class StepListener {
 public:
  // Before each command of a client, a transaction or a script. `spec` is null if the model lacks it.
  virtual void on_command(const CommandSpec* spec, Args args) = 0;
  // Choices::note_sampled() has been called.
  virtual void on_sample() = 0;
  // These rows may come in any order, and go to the client unread. True leaves them in this one.
  virtual bool defers_order(const Array& rows) = 0;

 protected:
  ~StepListener() = default;
};

}  // namespace redlin::model
