// The simpler programs to try in place of a failing one, as a rapidcheck shrink tree.
#pragma once

#include <rapidcheck/Shrinkable.h>

#include "histories/format/program.h"

namespace redlin {

// The root is `program`, which may come from anywhere. Each child is one edit away from its parent, the
// coarse edits first: they turn races into fixed orders, remove clients, transactions and commands, and
// simplify commands, keys and values. The tree is built lazily, is finite, and holds no empty program.
//
// An edit may change what a program needs from a server, so ask requirements_of() before running one.
rc::Shrinkable<Program> shrink_tree(Program program);

}  // namespace redlin
