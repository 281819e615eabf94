// How a key is stored: OBJECT and MEMORY USAGE.
#include <algorithm>

#include "impl/commands/call.h"
#include "impl/store/dictionary.h"
#include "impl/store/list.h"
#include "impl/store/log_stream.h"

namespace redlin::impl {
namespace {

template <void (*answer)(Output&, const Entry&)>
void about_key(const HandlerCall& call) {
  const KeyHandle key = call.keys.open(call.args[2]);
  key.exists() ? answer(call.out, key.entry()) : call.out.null();
}

// The engine has one encoding for each kind. It goes by the name of the one that Redis uses for large values.
void answer_encoding(Output& out, const Entry& entry) {
  switch (entry.kind()) {
    case Kind::string:
      return out.bulk("raw");
    case Kind::list:
      return out.bulk("quicklist");
    case Kind::hash:
    case Kind::set:
      return out.bulk("hashtable");
    case Kind::sorted_set:
      return out.bulk("skiplist");
    case Kind::stream:
      return out.bulk("stream");
  }
}

// No value is shared between keys.
void answer_references(Output& out, const Entry& /*entry*/) { out.integer(1); }

void refuse_access_figures(Output& out, const Entry& /*entry*/) {
  out.error("ERR this server evicts nothing, so it does not track the use of keys");
}

// The mean length of a few elements. The collection must not be empty.
std::size_t typical_element_bytes(const Collection& collection) {
  constexpr std::size_t samples_max = 5;
  const std::size_t samples = std::min(samples_max, collection.size());
  std::size_t bytes = 0;
  if (collection.kind() == Kind::list) {
    for (std::size_t i = 0; i < samples; ++i)
      bytes += static_cast<const RingList&>(collection).at(ListEnd::left, i).size();
  } else if (collection.kind() == Kind::stream) {
    for (const LoggedEntry& entry : static_cast<const LogStream&>(collection).log.read({}, samples))
      entry.for_each_word([&](std::string_view word) { bytes += word.size(); });
  } else {
    Random random(0);
    for (std::size_t i = 0; i < samples; ++i) {
      const Entry& entry = static_cast<const EntryTable&>(collection).table().sample(random);
      bytes += entry.key().size() + entry.string().size();
    }
  }
  return bytes / samples;
}

// An estimate: the bytes stored, and a header and a pointer for the key and each element.
void answer_memory(Output& out, const Entry& entry) {
  constexpr std::size_t overhead_bytes = sizeof(Entry) + sizeof(void*);
  std::size_t bytes = overhead_bytes + entry.key().size();
  if (const Collection* collection = entry.collection(); collection == nullptr) {
    bytes += entry.string().size();
  } else if (collection->size() > 0) {
    bytes += collection->size() * (overhead_bytes + typical_element_bytes(*collection));
  }
  out.count(bytes);
}

void memory_usage(const HandlerCall& call) {
  for (std::size_t i = 3; i < call.args.size(); i += 2) {
    if (!call.is(i, "SAMPLES") || i + 1 == call.args.size()) return call.out.error(errors::syntax);
    if (!call.count(i + 1)) return;
  }
  about_key<answer_memory>(call);
}

}  // namespace

Bindings key_detail_commands() {
  return {
      {"OBJECT ENCODING", about_key<answer_encoding>},
      {"OBJECT REFCOUNT", about_key<answer_references>},
      {"OBJECT IDLETIME", about_key<refuse_access_figures>},
      {"OBJECT FREQ", about_key<refuse_access_figures>},
      {"MEMORY USAGE", memory_usage},
  };
}

}  // namespace redlin::impl
