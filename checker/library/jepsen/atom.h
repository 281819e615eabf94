// A value of a Jepsen history, as the models hold it: as cheap to copy and compare as a pointer.
#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <unordered_set>

#include "checker/library/jepsen/edn.h"

namespace redlin::jepsen {

struct Atom {
  const std::string* text = nullptr;  // Null for the key of a history that has none.

  bool operator==(const Atom&) const = default;
  // Shorter first, so that numbers are listed in their own order.
  bool operator<(const Atom& other) const {
    if (text == other.text || text == nullptr || other.text == nullptr)
      return text == nullptr && other.text != nullptr;
    return text->size() != other.text->size() ? text->size() < other.text->size() : *text < *other.text;
  }
  friend std::ostream& operator<<(std::ostream& out, Atom atom) {
    return atom.text != nullptr ? out << *atom.text : out;
  }
};

// Owns the text of the atoms that it makes.
class Atoms {
 public:
  Atom operator()(const EdnValue& value) { return {&*texts_.insert(canonical(value)).first}; }

 private:
  std::unordered_set<std::string> texts_;
};

}  // namespace redlin::jepsen

template <>
struct std::hash<redlin::jepsen::Atom> {
  std::size_t operator()(redlin::jepsen::Atom atom) const { return std::hash<const void*>{}(atom.text); }
};
