#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <string>
#include <vector>

#include "readers/python/values.h"

namespace heapscope::readers::python {

// The base class that decides how an object is read, beyond what every class declares about itself.
enum class Kind : uint8_t {
  kOther,
  kNumber,
  kString,
  kBytes,
  kByteArray,
  kTuple,
  kList,
  kDict,
  kSet,
  kDeque,
  kType,
  kModule,
  kCode,
  kFunction,
  kMethod,
  kCell,
  kFrame,
  kGenerator,
  kWeakReference,
  kMemoryView,
  kManagedBuffer,
  kCache,  // of functools.lru_cache
  kCacheLink,
  kArray,  // numpy's
  kPybind11,
  kNanobind,
};

// What a type object says about its instances, with all that it inherits.
struct Class {
  // A reference that the class declares: one of __slots__, or of an extension's table of members.
  struct Member {
    uint64_t offset;
    trace::StringId name;
  };

  uint64_t address = 0;
  std::vector<uint64_t> lineage;  // this class and its bases
  Kind kind = Kind::kOther;
  uint64_t flags = 0;
  uint64_t head_size = 0;  // what lies in a block before the object
  uint64_t basic_size = 0, item_size = 0;
  int64_t dict_offset = 0, weak_list_offset = 0;  // 0 unless they lie in the object
  std::vector<Member> members;
  bool is_builtin = false;        // it is the base that gives it its kind
  bool is_standard = true;        // no extension outside the standard library has a part in it
  bool has_own_traverse = false;  // an extension tells the collector of references that only it knows
  uint64_t untraced_size = 0;     // of the base that the collector knows nothing of

  mutable trace::TypeId id = 0;

  bool has(uint64_t flag) const { return (flags & flag) != 0; }
};

class Classes {
 public:
  explicit Classes(const Values& values) : values_(values), heap_(values.heap) {}

  const Class* at(uint64_t address);  // null unless a type object is there

  trace::TypeId id(const Class& its_class);
  std::string name(uint64_t type) const;  // "dict", "Dialog" for one of __main__, "pandas.core.frame.DataFrame"

  // Whether the function at this address belongs to the interpreter or to a module of its standard library.
  bool is_standard_code(uint64_t code) const;

 private:
  bool is_type(uint64_t address) const;
  std::string c_name(uint64_t type) const { return heap_.read_string(values_.word(type + cpython::kTypeName)); }
  Kind kind_of(uint64_t type) const;
  void add_members(Class& its_class, uint64_t type);
  void describe(Class& its_class);
  bool is_library(const Class& its_class);

  const Values& values_;
  Heap& heap_;
  std::deque<Class> classes_;
  absl::flat_hash_map<uint64_t, const Class*> by_address_;
};

}  // namespace heapscope::readers::python
