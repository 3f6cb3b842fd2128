#include "readers/python/classes.h"

#include <algorithm>

#include "snapshot/address_space.h"

namespace heapscope::readers::python {
namespace {

constexpr size_t kLongestLineage = 256;

constexpr std::pair<std::string_view, Kind> kKindsByName[] = {
    {"int", Kind::kNumber},
    {"float", Kind::kNumber},
    {"complex", Kind::kNumber},
    {"str", Kind::kString},
    {"bytes", Kind::kBytes},
    {"bytearray", Kind::kByteArray},
    {"tuple", Kind::kTuple},
    {"list", Kind::kList},
    {"dict", Kind::kDict},
    {"set", Kind::kSet},
    {"frozenset", Kind::kSet},
    {"collections.deque", Kind::kDeque},
    {"type", Kind::kType},
    {"module", Kind::kModule},
    {"code", Kind::kCode},
    {"function", Kind::kFunction},
    {"method", Kind::kMethod},
    {"cell", Kind::kCell},
    {"frame", Kind::kFrame},
    {"generator", Kind::kGenerator},
    {"coroutine", Kind::kGenerator},
    {"async_generator", Kind::kGenerator},
    {"weakref.ReferenceType", Kind::kWeakReference},
    {"weakref.ProxyType", Kind::kWeakReference},
    {"weakref.CallableProxyType", Kind::kWeakReference},
    {"memoryview", Kind::kMemoryView},
    {"managedbuffer", Kind::kManagedBuffer},
    {"functools._lru_cache_wrapper", Kind::kCache},
    {"functools._lru_list_elem", Kind::kCacheLink},
    {"numpy.ndarray", Kind::kArray},
    {"pybind11_object", Kind::kPybind11},
};

}  // namespace

// A class's class is `type`, or else a subclass of it whose class is, and so on.
bool Classes::is_type(uint64_t address) const {
  constexpr int kMostMetaclasses = 8;
  for (int depth = 0; depth < kMostMetaclasses; ++depth) {
    address = values_.type_of(address);
    if (address == values_.interpreter.metaclass) return true;
    if ((values_.word(address + cpython::kTypeFlags) & cpython::kIsMetaclass) == 0) break;
  }
  return false;
}

const Class* Classes::at(uint64_t address) {
  if (const auto known = by_address_.find(address); known != by_address_.end()) return known->second;
  if (address % kWordSize != 0) return nullptr;
  // Most words that get here do not point at a class, and must cost neither a read nor an entry.
  if (const NodeId node = heap_.block_at(address); node != kNoNode) {
    constexpr uint64_t kLargestHead = 48;
    const trace::Block& block = heap_.blocks()[node];
    if (block.size < values_.interpreter.objects->heap_type_name || address - block.address > kLargestHead)
      return nullptr;
  } else if (heap_.module_at(address) == nullptr) {
    return nullptr;
  }
  Class* found = nullptr;
  if (is_type(address) && values_.word(address + cpython::kTypeBasicSize) >= cpython::kObjectHeadSize) {
    found = &classes_.emplace_back(Class{.address = address});
    describe(*found);
  }
  return by_address_[address] = found;
}

// The tracer puts hooks into the classes of code objects and modules.
bool Classes::is_standard_code(uint64_t code) const {
  const LoadedModule* module = heap_.module_at(code);
  return module == nullptr || module->id == values_.interpreter.module || is_tracers_file(module->file->path()) ||
         module->file->path().find("/lib-dynload/") != std::string::npos;
}

Kind Classes::kind_of(uint64_t type) const {
  if (c_name(values_.type_of(type)).find("nb_type") != std::string::npos) return Kind::kNanobind;
  const std::string name = c_name(type);
  const auto found = std::ranges::find(kKindsByName, name, [](const auto& row) { return row.first; });
  if (found == std::end(kKindsByName)) return Kind::kOther;
  // A program may call a class of its own `frame`, but the name of such a class has no dot.
  const bool is_heap_type = (values_.word(type + cpython::kTypeFlags) & cpython::kIsHeapType) != 0;
  const bool is_made_natively = is_standard_code(values_.word(type + cpython::kTypeDealloc))
                                    ? !is_heap_type || name.find('.') != std::string::npos
                                    : found->second >= Kind::kArray;
  return is_made_natively ? found->second : Kind::kOther;
}

void Classes::add_members(Class& its_class, uint64_t type) {
  using cpython::MemberDefinition;
  constexpr size_t kMostMembers = 1 << 14;
  uint64_t address = values_.word(type + cpython::kTypeMembers);
  for (size_t index = 0; address != 0 && index < kMostMembers; ++index, address += sizeof(MemberDefinition)) {
    const auto member = heap_.read<MemberDefinition>(address).value_or(MemberDefinition{});
    if (member.name == 0) return;
    const bool is_reference =
        member.type == MemberDefinition::kObject || member.type == MemberDefinition::kObjectOrError;
    if (is_reference && member.offset >= cpython::kObjectHeadSize && member.offset % kWordSize == 0 &&
        member.offset != its_class.dict_offset && member.offset != its_class.weak_list_offset) {
      its_class.members.push_back(
          {static_cast<uint64_t>(member.offset), heap_.catalog().intern(heap_.read_string(member.name))});
    }
  }
}

void Classes::describe(Class& its_class) {
  const uint64_t address = its_class.address;
  its_class.flags = values_.word(address + cpython::kTypeFlags);
  its_class.basic_size = values_.word(address + cpython::kTypeBasicSize);
  its_class.item_size = values_.word(address + cpython::kTypeItemSize);
  its_class.head_size =
      (its_class.has(cpython::kIsCollected) ? cpython::kCollectorHeadSize : 0) +
      (its_class.has(cpython::kHasManagedDict | cpython::kHasManagedWeakList) ? cpython::kManagedWordsSize : 0);
  if (!its_class.has(cpython::kHasManagedDict))
    its_class.dict_offset = static_cast<int64_t>(values_.word(address + cpython::kTypeDictOffset));
  if (!its_class.has(cpython::kHasManagedWeakList))
    its_class.weak_list_offset = static_cast<int64_t>(values_.word(address + cpython::kTypeWeakListOffset));

  for (uint64_t type = address; type != 0 && its_class.lineage.size() < kLongestLineage;
       type = values_.word(type + cpython::kTypeBase)) {
    its_class.lineage.push_back(type);
    add_members(its_class, type);
    if (its_class.kind == Kind::kOther) {
      its_class.kind = kind_of(type);
      its_class.is_builtin = type == address && its_class.kind != Kind::kOther;
    }
    for (const uint64_t function : {cpython::kTypeDealloc, cpython::kTypeNew, cpython::kTypeInit})
      its_class.is_standard &= is_standard_code(values_.word(type + function));
    if ((values_.word(type + cpython::kTypeFlags) & cpython::kIsCollected) == 0) {
      its_class.untraced_size = std::max(its_class.untraced_size, values_.word(type + cpython::kTypeBasicSize));
    } else if (const uint64_t traverse = values_.word(type + cpython::kTypeTraverse); !is_standard_code(traverse)) {
      its_class.has_own_traverse = true;
    }
  }
  if (its_class.kind < Kind::kPybind11 || !its_class.has_own_traverse) return;

  // A binding library makes a class with a dict known to the collector, and tells it of that dict alone.
  const auto is_custom = [&](uint64_t type) {
    const uint64_t traverse = values_.word(type + cpython::kTypeTraverse);
    if (is_standard_code(traverse)) return false;
    const std::string_view symbol = function_at(heap_, traverse);
    if (symbol.empty()) return values_.word(type + cpython::kTypeDictOffset) == 0;
    return symbol != "pybind11_traverse" && symbol.find("inst_traverse") == std::string_view::npos;
  };
  its_class.has_own_traverse = std::ranges::any_of(its_class.lineage, is_custom);
  its_class.untraced_size = its_class.basic_size;
}

std::string Classes::name(uint64_t type) const {
  std::string name = c_name(type);
  if ((values_.word(type + cpython::kTypeFlags) & cpython::kIsHeapType) == 0 || name.find('.') != std::string::npos)
    return name;
  const uint64_t qualified = values_.word(type + values_.interpreter.objects->heap_type_name + 2 * kWordSize);
  if (std::string text = values_.text(qualified); !text.empty()) name = std::move(text);
  const std::string module = values_.text(values_.look_up(values_.word(type + cpython::kTypeDict), "__module__"));
  return module.empty() || module == "__main__" || module == "builtins" ? name : module + "." + name;
}

// A class of Python's belongs to the file of its first method.
bool Classes::is_library(const Class& its_class) {
  const uint64_t dealloc = values_.word(its_class.address + cpython::kTypeDealloc);
  if (!is_standard_code(dealloc)) return is_installed(heap_.module_at(dealloc)->file->path());
  if (!its_class.has(cpython::kIsHeapType) || c_name(its_class.address).find('.') != std::string::npos) return true;
  const Entries entries =
      values_.entries_of_dict(values_.word(its_class.address + cpython::kTypeDict)).value_or(Entries{});
  for (uint64_t index = 0; index < entries.count; ++index) {
    const uint64_t value = values_.word(entries.value_slot(index));
    if (const Class* of_value = at(values_.type_of(value)); of_value && of_value->kind == Kind::kFunction) {
      const uint64_t code = values_.word(value + cpython::kFunctionCode);
      return is_installed(values_.text(values_.word(code + values_.interpreter.layout->code.file)));
    }
  }
  return false;
}

trace::TypeId Classes::id(const Class& its_class) {
  if (its_class.id != 0) return its_class.id;
  its_class.id = heap_.catalog().intern_type(kLanguage, name(its_class.address));
  if (!heap_.catalog().types[its_class.id].kind.empty()) return its_class.id;
  // A path goes straight from a closure to its variable's value, and from a field to the C++ object that pybind11
  // wraps.
  const bool is_wrapper =
      its_class.kind == Kind::kPybind11 && !is_standard_code(values_.word(its_class.address + cpython::kTypeDealloc));
  const bool is_folded = is_wrapper || its_class.kind == Kind::kCell || its_class.kind == Kind::kManagedBuffer ||
                         its_class.kind == Kind::kCacheLink;
  const bool is_in_library = is_library(its_class);
  trace::Type& type = heap_.catalog().edit_type(its_class.id);
  type.kind = "class";
  type.role = is_folded ? trace::TypeRole::kInternal : trace::TypeRole::kObject;
  type.is_library = is_in_library;
  type.weaken_advice = its_class.is_standard ? "hold a weakref.ref" : "hold a weakref.ref, or visit it in tp_traverse";
  type.release_name = "Py_DECREF";
  return its_class.id;
}

}  // namespace heapscope::readers::python
