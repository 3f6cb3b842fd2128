#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "abi/pointers.h"

// What GCC and clang emit for the GNU family of runtimes. ObjFW's runtime extends GCC's.
namespace heapscope::protocol::objc {

// Functions by which a runtime is known. libobjc2, which has other layouts, may have both.
inline constexpr char kSignOfLibobjc2[] = "__objc_load";
inline constexpr char kSignOfObjfw[] = "objc_constructInstance";

// How GNUstep Base and ObjFW name the members of their class clusters.
constexpr bool is_private_name(std::string_view name) {
  return name.starts_with("GS") || name.starts_with("NSConcrete") || name.starts_with("OFConcrete");
}

// GNUstep Base and ObjFW put a header of this size before an instance.
inline constexpr uint64_t kHeaderSize = 16;

// Where the header has the 32 bits of the count, and by how much that word falls short of the count.
struct CountPlace {
  uint32_t offset, bias;
};
constexpr CountPlace count_place(bool is_objfw) { return is_objfw ? CountPlace{0, 0} : CountPlace{8, 1}; }

template <template <typename> class Pointer>
struct Method {
  Pointer<const char> name;  // the runtime replaces it with a selector when it registers the class
  Pointer<const char> encoding;
  Pointer<void> implementation;
};

// The methods follow it.
template <template <typename> class Pointer>
struct MethodList {
  Pointer<MethodList> next;
  uint32_t count;
};

template <template <typename> class Pointer>
struct Class {
  static constexpr uint64_t kIsClass = 1, kIsMetaclass = 2, kHasArcTables = 0x10;  // in `info`
  static constexpr uint64_t kStrongIvarsOffset = 128, kWeakIvarsOffset = 136;      // with kHasArcTables

  Pointer<Class> isa;
  Pointer<Class> superclass;
  Pointer<const char> name;
  uint64_t version, info, instance_size;
  Pointer<void> ivars;
  Pointer<MethodList<Pointer>> methods;
};

inline std::span<Method<Local>> methods_of(MethodList<Local>& list) {
  return {reinterpret_cast<Method<Local>*>(&list + 1), list.count};
}

// The definitions of one source file, which its constructor passes to __objc_exec_class.
struct Module {
  struct Symbols {
    uint64_t selector_count;
    void* selectors;
    uint16_t class_count, category_count;

    std::span<Class<Local>*> classes() { return {reinterpret_cast<Class<Local>**>(this + 1), class_count}; }
  };

  uint64_t version, size;
  const char* name;
  Symbols* symbols;
};

}  // namespace heapscope::protocol::objc
