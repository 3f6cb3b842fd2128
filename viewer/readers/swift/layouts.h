#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "readers/swift/types.h"
#include "trace/model/type.h"

namespace heapscope::readers::swift {

inline constexpr uint64_t kExistentialBufferSize = 3 * kWordSize;

struct ValueLayout;

// The bit patterns that are no value of a type, in which an enclosing enum keeps its empty cases. Swift calls them
// extra inhabitants. They are the numbers from `first` on in one integer, or the tags that an enum does not use.
struct SpareValues {
  uint64_t count = 0;
  uint64_t offset = 0;
  uint64_t width = 0;  // of the integer
  uint64_t first = 0;
  const ValueLayout* tags_of = nullptr;

  bool is_readable() const { return count == 0 || width != 0 || tags_of != nullptr; }
};

struct Member {
  std::string name;
  uint64_t offset = 0;
  const ValueLayout* layout = nullptr;
};

// How a value of a type lies in memory.
struct ValueLayout {
  enum class Kind : uint8_t {
    kUnknown,  // not even its size is known
    kOpaque,   // holds no reference that can be named
    kReference,
    kFunction,  // a function's address and a reference to its context
    kExistential,
    kRecord,
    kArray,  // its one member, repeated
    kEnum,   // its members are the cases that have a payload, in the order of their tags
  };

  Kind kind = Kind::kUnknown;
  const Type* type = nullptr;
  uint64_t size = 0;
  uint64_t alignment = 1;
  SpareValues spare;
  trace::Strength strength = trace::Strength::kNone;  // the strongest of the references in it
  uint32_t retains = 0;                               // that a copy costs at most
  bool has_private_members = false;  // the toolchain's, whose names say nothing to the program's author
  bool is_buffer_pointer = false;    // one of those that allocate memory, and say what is in it
  std::vector<Member> members;

  // An enum's tag is in these bits of its payload, which are numbered from the first byte, then in the bytes after it.
  uint64_t payload_size = 0;
  std::vector<uint32_t> tag_bits;
  std::vector<uint32_t> other_spare_bits;

  bool is_known() const { return kind != Kind::kUnknown; }
  bool holds_references() const { return strength != trace::Strength::kNone; }
  uint64_t stride() const { return std::max<uint64_t>(round_up(size, alignment), 1); }

  // Adds a stored property at its natural place.
  void append(std::string name, const ValueLayout& member);
  void include_references_of(const ValueLayout& member);
};

// Lays types out by the rules of docs/ABI/TypeLayout.rst in Swift's source. Where the compiler chose freely, as for the
// spare bits of an enum, it says so in the reflection sections.
class Layouts {
 public:
  explicit Layouts(Types& types) : types_(types), metadata_(types.images().metadata()) {}

  Types& types() { return types_; }

  const ValueLayout& of(const Type& type);
  const ValueLayout& of_metadata(uint64_t metadata);  // opaque unless the runtime's own numbers agree
  const ValueLayout& opaque(const Type& type, uint64_t size, uint64_t alignment = 1);

 private:
  // What the compiler says about a type whose fields do not tell its layout.
  struct Stated {
    uint64_t size = 0, alignment = 1, spare_values = 0;
    std::vector<uint32_t> spare_bits;
  };

  void lay_out(const Type& type, ValueLayout& layout);
  void lay_out_stated(const Type& type, ValueLayout& layout);
  void lay_out_builtin(const Type& type, ValueLayout& layout);
  void lay_out_storage(const Type& type, trace::Strength strength, ValueLayout& layout);
  void lay_out_tuple(const Type& type, ValueLayout& layout);
  void lay_out_array(const Type& type, ValueLayout& layout);
  void lay_out_struct(const Type& type, ValueLayout& layout);
  void lay_out_enum(const Type& type, ValueLayout& layout);
  const Stated* stated_for(const Type& type);
  void read_stated();

  Types& types_;
  const Metadata& metadata_;
  std::deque<ValueLayout> layouts_;
  absl::flat_hash_map<const Type*, const ValueLayout*> by_type_;
  absl::flat_hash_map<uint64_t, const ValueLayout*> by_metadata_;
  std::optional<absl::flat_hash_map<const Type*, Stated>> stated_;
  int depth_ = 0;
};

}  // namespace heapscope::readers::swift
