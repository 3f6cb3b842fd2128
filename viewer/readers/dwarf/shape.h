#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/range_set.h"
#include "trace/model/snapshot.h"

namespace heapscope::readers::native {

using trace::kNoNode;
using trace::NodeId;
using trace::Strength;

class TypeTable;
class Walk;
struct NativeType;

// How sure it is that memory holds a living value of the type that it is read as.
enum class Trust : uint8_t {
  kCertain,  // unused bytes are taken to own nothing
  kLikely,   // found by a raw pointer or by its size: its owning pointers count, but every other word is still scanned
  kGuess,    // may be stale or uninitialised: gives names only
};

using PathId = uint32_t;  // 0 is the empty path

// Also empty, but it leads to a closure inside the block, whose variables are therefore not the block's own fields.
inline constexpr PathId kEnclosedPath = 1;

// Where a value lies.
struct Place {
  NodeId owner = trace::kNoNode;  // the block or global
  uint64_t address = 0;
  PathId path = 0;  // from the owner to the value
  Trust trust = Trust::kCertain;
  bool may_own = false;  // it is part of a class that has a destructor of its own, which may free what it points at
};

// How many of a value's owning pointers lead to blocks that confirm its type. It is negative if one does not.
using Evidence = int64_t;
inline constexpr Evidence kContradiction = INT32_MIN;

// Finds the references in a value of one type. A type without references has no shape.
class Shape {
 public:
  explicit Shape(Strength strength) : strength_(strength) {}
  virtual ~Shape() = default;

  // Leaves alone what is not consistent, such as a container in the middle of a change: the word scan covers that.
  // It may recurse into the value's parts, but hands other blocks to the walk.
  virtual void read(Walk& walk, const Place& place) const = 0;

  // False if the bytes cannot be such a value.
  virtual bool is_plausible(Walk& /*walk*/, uint64_t /*address*/) const { return true; }

  // A stricter test, for a block whose type has no other source. It changes nothing.
  virtual Evidence weigh(Walk& walk, uint64_t address) const {
    return is_plausible(walk, address) ? 0 : kContradiction;
  }

  // For a counted pointer: what to use in its place to end a cycle, if not the language's usual weak pointer.
  virtual std::string_view weak_form() const { return {}; }

  Strength strength() const { return strength_; }  // of its strongest reference

 private:
  Strength strength_;
};

using ShapePointer = std::unique_ptr<Shape>;

// A value inside another.
struct Part {
  uint64_t offset = 0;
  const Shape* shape = nullptr;
  std::string name;  // empty for the insides of a library's type
  bool is_capture = false;
  Trust trust = Trust::kCertain;  // at best
  bool may_own = false;           // as in Place
  bool is_closure = false;
  mutable PathId path = 0;  // of the name alone, once FieldPaths has made it
};

// One of the states of an optional, a variant or an enum.
struct Alternative {
  std::optional<uint64_t> tag;  // none for "any other"
  std::vector<Part> parts;
  std::vector<Range> used;  // offsets
};

// What an alternative does not use of `payload` owns nothing.
ShapePointer make_choice_shape(Range tag, Range payload, std::vector<Alternative> alternatives);

// These return null for a type that they do not handle.
ShapePointer make_rust_pointer_shape(TypeTable& types, NativeType& type);
ShapePointer make_rust_container_shape(TypeTable& types, NativeType& type);

// By the rules of the language alone: members, bases, arrays, enums and raw pointers.
ShapePointer make_general_shape(TypeTable& types, NativeType& type);

}  // namespace heapscope::readers::native
