#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace heapscope::trace {

enum class Strength : uint8_t {
  kUnknown,  // a word that looks like a pointer
  kStrong,   // one unit of the target's count, or sole ownership of a target that has no count
  kWeak,     // keeps the target's memory or its side table at most
  kUnowned,  // likewise
  kRaw,      // a declared pointer that says nothing about ownership
  kNone,     // for fields only: holds no reference
};
constexpr Strength last_value(Strength) { return Strength::kNone; }
constexpr Strength other_value(Strength) { return Strength::kUnknown; }
inline constexpr int kStrengthBits = 3;
static_assert(static_cast<int>(last_value(Strength{})) < 1 << kStrengthBits);

struct Field {
  std::string name;
  std::string type;
  uint64_t offset = 0;
  uint64_t size = 0;
  Strength strength = Strength::kNone;
  std::string declared_in;  // the base class, for an inherited field
  std::string file;         // where the field or capture is declared, if known
  uint32_t line = 0;
  std::string weaken_advice;  // where that of its type does not fit it
  bool is_library = false;    // inherited from a library's class, so the program's authors cannot change it
};

// What a type's blocks are to a reader of paths.
enum class TypeRole : uint8_t {
  kObject,
  kClosure,    // its fields are captures: the first choice of edge to weaken
  kStorage,    // a container's buffer or node, or a box: paths fold it into the field that holds it
  kSideTable,  // a runtime's record of weak references to another block
  kInternal,   // a library's private object, which its users never name: paths fold it like storage
};
constexpr TypeRole last_value(TypeRole) { return TypeRole::kInternal; }
constexpr TypeRole other_value(TypeRole) { return TypeRole::kObject; }

// Everything that depends on the language is text here, so that analysis needs to know no runtime.
struct Type {
  std::string name;      // as its author would write it, without a control block or header
  std::string language;  // "C", "C++", "Rust", "Swift", "Objective-C", "GObject", "Blocks"
  std::string kind;      // "class", "struct", "enum", "closure", ...
  TypeRole role = TypeRole::kObject;
  std::string weaken_advice;  // how to weaken one of its fields: "capture a std::weak_ptr", "weak var"
  std::string file;           // where it is declared, if known
  uint32_t line = 0;
  bool is_library = false;     // the program's authors cannot change its fields
  std::string release_advice;  // the call that makes an instance give up what it holds: "invalidate the timer"
  std::string release_name;    // what drops one reference to an instance, if not a "release": "Py_DECREF"

  // Tells apart types of one language and name, as two C files may define: a hash of the layout or, for a block, the
  // frame of its function. 0 where the name is enough.
  uint64_t key = 0;

  bool has_layout = false;
  uint64_t size = 0;
  uint64_t alignment = 0;
  uint64_t stride = 0;
  uint64_t header_size = 0;  // bytes of the block that come before the instance
  uint32_t retains_per_copy = 0;
  std::vector<Field> fields;
  std::vector<Field> header_fields;  // private data before the instance, by offset in the block
};

}  // namespace heapscope::trace
