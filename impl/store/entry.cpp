#include "impl/store/entry.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace redlin::impl {

static_assert(sizeof(Entry) == 16);

std::string_view kind_name(Kind kind) {
  switch (kind) {
    case Kind::string:
      return "string";
    case Kind::list:
      return "list";
    case Kind::hash:
      return "hash";
    case Kind::set:
      return "set";
    case Kind::sorted_set:
      return "zset";
    case Kind::stream:
      return "stream";
  }
  std::abort();
}

void* Entry::operator new(std::size_t header_bytes, Room room) {
  // malloc hands out sizes of 8 modulo 16, so asking for one wastes nothing and lets a counter grow.
  void* entry = std::malloc((header_bytes + room.bytes + 7) / 16 * 16 + 8);
  if (entry == nullptr) throw std::bad_alloc();
  return entry;
}

void Entry::operator delete(void* entry) { std::free(entry); }

Entry::Entry(std::string_view key) : key_size_(key.size()) {
  std::ranges::copy(key, reinterpret_cast<char*>(this + 1));
}

std::unique_ptr<Entry> Entry::make(std::string_view key, std::string_view value) {
  const std::size_t short_size = value.size() <= short_size_max ? value.size() : 0;
  std::unique_ptr<Entry> entry(new (Room{key.size() + std::max(short_size, sizeof(void*))}) Entry(key));
  entry->short_size_ = short_size;
  entry->assign(value);
  return entry;
}

bool Entry::has_room_for(std::size_t size) {
  if (size <= sizeof(void*) || size <= short_size_) return true;
  return size <= short_size_max && sizeof(Entry) + key_size_ + size <= malloc_usable_size(this);
}

void Entry::release_value() {
  if (form_ == Form::long_string) delete pointer<std::string>();
  if (form_ == Form::collection) delete pointer<Collection>();
  form_ = Form::short_string;
}

void Entry::point_to(void* value, Form form) {
  release_value();
  std::memcpy(payload(), static_cast<const void*>(&value), sizeof value);
  form_ = form;
}

void Entry::assign(std::string_view value) {
  if (has_room_for(value.size())) {
    release_value();
    std::ranges::copy(value, payload());
    short_size_ = value.size();
  } else if (form_ == Form::long_string && pointer<std::string>()->capacity() <= 2 * value.size()) {
    pointer<std::string>()->assign(value);
  } else {
    point_to(new std::string(value), Form::long_string);
  }
}

void Entry::assign(std::unique_ptr<Collection> value) { point_to(value.release(), Form::collection); }

std::string& Entry::editable_string() {
  if (form_ == Form::short_string) point_to(new std::string(string()), Form::long_string);
  return *pointer<std::string>();
}

void Entry::copy_value(const Entry& source) {
  if (const Collection* value = source.collection()) return assign(value->clone());
  assign(source.string());
}

void Entry::move_value(Entry& source) {
  if (source.form_ == Form::short_string) {
    assign(source.string());
  } else {
    point_to(source.pointer<void>(), source.form_);
  }
  source.form_ = Form::short_string;
  source.short_size_ = 0;
}

}  // namespace redlin::impl
