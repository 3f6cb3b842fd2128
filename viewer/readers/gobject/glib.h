#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "readers/common/reader.h"

namespace heapscope::readers::gobject {

inline constexpr std::string_view kLanguage = "GObject";

// GLib's libraries in one stopped process, and the tables that they export no symbol for.
class Glib {
 public:
  Glib(Heap& heap, const LoadedModule& glib, const LoadedModule* gobject);

  std::string quark_text(uint32_t quark);  // empty if it is not known
  std::string signal_name(uint32_t id);    // likewise

  // A quark's text if it is a constant of some module, else its number: keys may be made from the program's data.
  std::string public_quark_name(uint32_t quark);

  bool is_object_unref(uint64_t function) const { return function != 0 && function == object_unref_; }

  bool is_unref(uint64_t function) { return is_object_unref(function) || name_of(function).ends_with("_unref"); }
  bool is_free(uint64_t function) { return name_of(function) == "g_free"; }
  bool holds(uint64_t address) const { return heap_.module_at(address) == &glib_; }

  // The values of libgobject's variables that may point into the heap.
  const std::vector<uint64_t>& gobject_pointers() const { return gobject_pointers_; }

  // kCaller is any code outside libglib that uses its allocator. kGlib is libglib itself.
  // kUnknown may be any of them: a walked block has only its contents to go by.
  enum class Maker : uint8_t {
    kUnknown,
    kOther,
    kCaller,
    kGlib,
    kInstance,
    kHashTable,
    kList,
    kSinglyLinkedList,
    kSequence
  };
  Maker maker_of(NodeId block);  // by its stack
  bool may_have_made(NodeId block) { return maker_of(block) == Maker::kGlib || maker_of(block) == Maker::kUnknown; }
  std::string_view creator_of(NodeId block);  // the function that called the allocator, GLib's or the system's

 private:
  std::vector<uint64_t> pointers_of(const LoadedModule& module);
  std::string_view name_of(uint64_t function);  // empty unless it is libglib's
  bool is_quark_table(uint64_t table);
  bool is_read_only(uint64_t address);
  bool is_program_constant(const std::string& text);

  Heap& heap_;
  const LoadedModule& glib_;
  std::vector<uint64_t> gobject_pointers_;
  uint64_t object_unref_ = 0;
  uint64_t quarks_ = 0;
  uint64_t signals_ = 0;
  absl::flat_hash_map<trace::StackId, Maker> makers_;
  absl::flat_hash_map<uint64_t, std::string_view> function_names_;
  std::string constants_;  // the read-only data of the program's own modules; read on first use
  int searches_left_ = 256;
};

}  // namespace heapscope::readers::gobject
