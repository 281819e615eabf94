// A name and its value in one allocation: a key of the keyspace, a field of a hash or a member of a set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

namespace redlin::impl {

enum class Kind : std::uint8_t { string, list, hash, set, sorted_set, stream };

// As TYPE spells it.
std::string_view kind_name(Kind kind);

inline constexpr std::int64_t no_deadline_ms = std::numeric_limits<std::int64_t>::max();

// Any value but a string.
class Collection {
 public:
  // A hash gives a field and its value, a sorted set a member and the bytes of its score. A stream
  // gives the fields and values of all its entries.
  using Visitor = std::function<void(std::string_view element, std::string_view value)>;

  Collection() = default;
  virtual ~Collection() = default;
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;

  [[nodiscard]] virtual Kind kind() const = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Collection> clone() const = 0;
  // In order, for a list, a sorted set or a stream.
  virtual void for_each(const Visitor& visit) const = 0;

  // Only the fields of a hash can have deadlines. The second is true if it erased any.
  [[nodiscard]] virtual std::int64_t earliest_deadline_ms() const { return no_deadline_ms; }
  virtual bool erase_expired(std::int64_t /*now_ms*/) { return false; }
};

// Sixteen bytes of header, the name, and then either a short string or a pointer to any other value. An
// entry never moves: a string that outgrows its room goes to the heap.
class Entry {
 public:
  static std::unique_ptr<Entry> make(std::string_view key, std::string_view value = {});
  ~Entry() { release_value(); }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  struct Room {
    std::size_t bytes;
  };
  static void* operator new(std::size_t header_bytes, Room room);
  static void operator delete(void* entry);

  [[nodiscard]] std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_size_}; }
  [[nodiscard]] Kind kind() const { return form_ == Form::collection ? collection()->kind() : Kind::string; }

  // The value must be a string.
  [[nodiscard]] std::string_view string() const {
    return form_ == Form::short_string ? std::string_view(payload(), short_size_) : *pointer<std::string>();
  }
  std::string& editable_string();

  // Null for a string.
  [[nodiscard]] Collection* collection() const {
    return form_ == Form::collection ? pointer<Collection>() : nullptr;
  }

  void assign(std::string_view value);
  void assign(std::unique_ptr<Collection> value);
  void copy_value(const Entry& source);
  void move_value(Entry& source);  // Leaves it an empty string.

  // One more than its position among the deadlines of its shard, or of its hash; 0 if it is not there.
  static constexpr std::size_t deadline_slot_max = (std::size_t{1} << 25U) - 1;
  [[nodiscard]] std::size_t deadline_slot() const { return deadline_slot_; }
  void set_deadline_slot(std::size_t slot) { deadline_slot_ = slot; }

  Entry* next = nullptr;

 private:
  enum class Form : std::uint8_t { short_string, long_string, collection };
  static constexpr std::size_t short_size_max = 127;

  explicit Entry(std::string_view key);

  [[nodiscard]] const char* payload() const { return reinterpret_cast<const char*>(this + 1) + key_size_; }
  char* payload() { return reinterpret_cast<char*>(this + 1) + key_size_; }

  // The payload follows the name, so it is not aligned.
  template <class Value>
  [[nodiscard]] Value* pointer() const {
    void* value = nullptr;
    std::memcpy(static_cast<void*>(&value), payload(), sizeof value);
    return static_cast<Value*>(value);
  }
  void point_to(void* value, Form form);
  [[nodiscard]] bool has_room_for(std::size_t size);
  void release_value();

  std::uint64_t key_size_ : 30 = 0;
  std::uint64_t deadline_slot_ : 25 = 0;
  std::uint64_t short_size_ : 7 = 0;
  Form form_ : 2 = Form::short_string;
};

}  // namespace redlin::impl
