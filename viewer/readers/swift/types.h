#pragma once

#include <absl/container/flat_hash_map.h>

#include <compare>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "readers/swift/images.h"

namespace heapscope::readers::swift {

// A concrete type. Equal ones are one object.
struct Type {
  enum class Kind : uint8_t {
    kUnknown,
    kClass,  // or any other counted object
    kStruct,
    kEnum,
    kProtocol,
    kImported,  // from C
    kBuiltin,
    kTuple,
    kFixedArray,  // parts: the count and the element
    kInteger,     // as a generic argument
    kFunction,
    kCodePointer,  // a function without a context
    kExistential,
    kClassExistential,  // also `any Error`, which is one reference to a box
    kMetatype,
    kWeak,  // these three have the reference as their part
    kUnowned,
    kUnmanaged,
  };

  Kind kind = Kind::kUnknown;
  uint64_t descriptor = 0;
  uint64_t number = 0;  // of witness tables; an integer's value; the metadata of an unknown type, if it has any
  std::vector<const Type*> parts;  // generic arguments or elements
  std::string name;
  std::vector<std::string> labels;  // of a tuple's elements

  auto operator<=>(const Type&) const = default;  // NOLINT(modernize-use-nullptr): it sees a 0 that is not here
};

// The arguments for the generic parameters in a mangled name, by depth and index.
using Bindings = std::vector<std::vector<const Type*>>;

// Makes types from the runtime's metadata and from mangled names. What it cannot follow becomes an unknown type, so no
// result is null.
class Types {
 public:
  explicit Types(Images& images) : images_(images) {}

  Images& images() { return images_; }

  const Type* make(Type type);
  const Type* unknown() { return make({.name = "_"}); }
  const Type* nominal(uint64_t descriptor, std::vector<const Type*> arguments = {});
  const Type* named(std::string_view qualified_name);
  const Type* tuple(std::vector<const Type*> elements, std::vector<std::string> labels);

  const Type* of_metadata(uint64_t metadata);
  const Type* of_mangled(uint64_t address, const Bindings& bindings = {});
  const Type* of_shape(uint64_t shape);  // a constrained existential, such as `any Collection<Int>`
  const Type* associated(const Type& base, std::string_view name);

  Bindings bindings_of(const Type& nominal) const;

 private:
  const Type* read_metadata(uint64_t metadata);
  void index_associated_types();

  Images& images_;
  std::set<Type> types_;
  absl::flat_hash_map<uint64_t, const Type*> by_metadata_;
  absl::flat_hash_map<std::pair<uint64_t, std::string>, uint64_t> associated_types_;  // by descriptor and name
  bool has_associated_types_ = false;
  int depth_ = 0;
};

// Counts a level of a recursion that the process's memory steers.
class Descent {
 public:
  explicit Descent(int& depth) : depth_(depth) { depth_++; }
  ~Descent() { depth_--; }
  Descent(const Descent&) = delete;

  bool is_too_deep() const { return depth_ > 64; }

 private:
  int& depth_;
};

}  // namespace heapscope::readers::swift
