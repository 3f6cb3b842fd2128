#pragma once

#include <cstdint>
#include <span>

// What GCC and clang emit for the GNU family of runtimes, as far as the hooks need it.
namespace heapscope::preload::objc {

// The runtime replaces the name with a selector when it registers the class.
struct Method {
  const char* name;
  const char* types;
  void* implementation;
};

struct MethodList {
  MethodList* next;
  uint32_t count;

  std::span<Method> methods() { return {reinterpret_cast<Method*>(this + 1), count}; }
};

struct Class {
  static constexpr uint64_t kIsMetaclass = 2;

  Class* isa;
  Class* superclass;
  const char* name;
  uint64_t version, info, instance_size;
  void* ivars;
  MethodList* methods;
};

struct Instance {
  Class* isa;
};

// The definitions of one source file, which its constructor passes to __objc_exec_class.
struct Module {
  struct Symbols {
    uint64_t selector_count;
    void* selectors;
    uint16_t class_count, category_count;

    std::span<Class*> classes() { return {reinterpret_cast<Class**>(this + 1), class_count}; }
  };

  uint64_t version, size;
  const char* name;
  Symbols* symbols;
};

}  // namespace heapscope::preload::objc
