// rapidcheck for tests: a fixed seed, and generators of the protocol's values.
#pragma once

#include <cstdlib>
#include <ostream>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "protocol/text.h"

namespace redlin {

// rapidcheck finds these by name, to print a failing case.
inline void showValue(const Command& command, std::ostream& out) {
  out << show_command(command.args(), show_all);
}
inline void showValue(const Reply& reply, std::ostream& out) { out << show_reply(reply, show_all); }

namespace test {

// Every run tries the same cases, unless RC_PARAMS is already set, as to "seed=2 max_success=100000".
inline const int default_rc_params = setenv("RC_PARAMS", "seed=1 max_success=200", 0);

// Often with the bytes that RESP or JSON gives a meaning to.
inline rc::Gen<std::string> any_bytes() {
  const auto byte =
      rc::gen::oneOf(rc::gen::arbitrary<char>(), rc::gen::elementOf(std::string("\r\n$*\"\\a")));
  const auto bytes = rc::gen::container<std::string>(rc::gen::resize(rc::kNominalSize, byte));
  // The request parser takes another path from 100 bytes on.
  return rc::gen::weightedOneOf<std::string>(
      {{9, rc::gen::scale(0.1, bytes)}, {1, rc::gen::scale(3, bytes)}});
}

template <class Item>
rc::Gen<std::vector<Item>> a_few(rc::Gen<Item> item) {
  return rc::gen::withSize([item](int size) {
    return rc::gen::resize(1 + (size / 20),
                           rc::gen::container<std::vector<Item>>(rc::gen::resize(size, item)));
  });
}

inline rc::Gen<Command> any_command() {
  return rc::gen::map(rc::gen::nonEmpty(a_few(any_bytes())),
                      [](const std::vector<std::string>& words) { return Command(words); });
}

inline rc::Gen<Reply> any_reply(int depth = 3) {
  using namespace rc::gen;
  const auto line = map(any_bytes(), [](std::string text) {
    std::erase_if(text, [](char byte) { return byte == '\r' || byte == '\n'; });
    return text;
  });
  auto leaf = oneOf(element(Reply(null_string), Reply(null_array)),
                    map<std::int64_t>([](std::int64_t value) { return Reply(Integer{value}); }),
                    map(any_bytes(), [](const std::string& bytes) { return Reply(Bulk{bytes}); }),
                    map(line, [](const std::string& text) { return Reply(Status{text}); }),
                    map(line, [](const std::string& text) { return Reply(Error{text}); }));
  if (depth == 0) return leaf;
  return oneOf(leaf, map(a_few(any_reply(depth - 1)), [](const Array& items) { return Reply(items); }));
}

}  // namespace test
}  // namespace redlin
