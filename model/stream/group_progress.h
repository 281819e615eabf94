// A group's `entries-read` and `lag`. A server works them out from its counts where it can, and gives up
// where deletions may be in the way. Just when it gives up differs between releases, and even between
// patches.
#pragma once

#include "model/stream/open_stream.h"

namespace redlin::model {

// The group's `entries-read` once it has been given the entry with this ID.
EntryCount entries_read_after(const Dialect& dialect, OpenStream& stream, const ConsumerGroup& group,
                              IdRef id);

EntryCount lag_of(const Dialect& dialect, OpenStream& stream, const ConsumerGroup& group);

}  // namespace redlin::model
