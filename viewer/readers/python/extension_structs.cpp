#include "readers/python/extension_structs.h"

#include "symbols/debug_info.h"

namespace heapscope::readers::python {
namespace {

using native::Die;

// Nothing ties a type object to its struct, but the functions of the class cast their argument to it.
class StructSearch {
 public:
  StructSearch(native::TypeTable& types, uint64_t size) : types_(types), size_(size) {}

  Die among_variables(const Die& scope, int depth = 0) const {
    constexpr int kDeepestScope = 3;
    for (const Die& child : scope.children()) {
      if (const Die pointee = native::pointee_of(child.type()); fits(pointee)) return pointee;
      const bool is_scope = child.tag() == DW_TAG_lexical_block || child.tag() == DW_TAG_inlined_subroutine;
      if (const Die found = is_scope && depth < kDeepestScope ? among_variables(child, depth + 1) : Die()) return found;
    }
    const Die origin = scope.reference(DW_AT_abstract_origin);
    return origin && depth < kDeepestScope ? among_variables(origin, depth + 1) : Die();
  }

  // PyO3's functions are generic over the program's struct, and so is the struct that wraps it.
  Die around_argument(const Die& function, symbols::DebugInfo& info) const {
    const Die argument = native::first_type_argument(function.declaration());
    if (!argument) return {};
    for (const Die& wrapper :
         info.definitions().types_starting_with({"PyClassObject<", "PyStaticClassObject<", "PyCell<"})) {
      if (fits(wrapper) && types_.spell(native::first_type_argument(wrapper)) == types_.spell(argument)) return wrapper;
    }
    return {};
  }

  // A cast needs no variable.
  Die alone_in_unit(const Die& unit) const {
    Die found;
    for (const Die& child : unit.children()) {
      if (!child.is_record() || !fits(child)) continue;
      if (found) return {};
      found = child;
    }
    return found;
  }

 private:
  bool fits(const Die& type) const {
    constexpr int kDeepestBase = 16;
    if (!type || types_.of(type).size != size_) return false;
    Die part = types_.of(type).die;
    for (int depth = 0; depth < kDeepestBase && part.is_record(); ++depth) {
      if (part.name() == "_object" || part.name() == "PyObject") return true;
      const std::vector<native::Member> members = native::members_of(part);
      const auto first = std::ranges::find_if(members, [&](const native::Member& member) {
        return member.offset == 0 && types_.of(member.die.type()).size != 0;
      });
      part = first != members.end() ? types_.of(first->die.type()).die : Die();
    }
    return false;
  }

  native::TypeTable& types_;
  uint64_t size_;
};

}  // namespace

native::NativeType* find_instance_struct(Objects& objects, native::Walk& walk, const Class& its_class) {
  for (const uint64_t type : its_class.lineage) {
    const StructSearch search(walk.types(), objects.word(type + cpython::kTypeBasicSize));
    Die unit;
    for (const uint64_t slot : {type + cpython::kTypeDealloc, type + cpython::kTypeTraverse, type + cpython::kTypeClear,
                                type + cpython::kTypeInit, type + cpython::kTypeNew,
                                objects.word(type + cpython::kTypeMethods) + cpython::kMethodFunction}) {
      const uint64_t code = objects.word(slot);
      if (objects.classes().is_standard_code(code)) continue;
      symbols::ModuleFile& file = *objects.heap.module_at(code)->file;
      const Die function = file.describes_types() ? walk.vtables().function_at(code) : Die();
      if (!function) continue;
      const Die found = function.language() == native::Language::kRust
                            ? search.around_argument(function, *file.debug_info())
                            : search.among_variables(function);
      if (found) return &walk.types().of(found);
      if (!unit) unit = function.unit();
    }
    if (const Die found = search.alone_in_unit(unit)) return &walk.types().of(found);
  }
  return nullptr;
}

}  // namespace heapscope::readers::python
