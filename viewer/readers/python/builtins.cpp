#include "readers/python/builtins.h"

#include "readers/python/containers.h"
#include "readers/python/dicts.h"
#include "readers/python/frames.h"

namespace heapscope::readers::python {
namespace {

class BuiltinReader {
 public:
  explicit BuiltinReader(Objects& objects)
      : objects_(objects), heap_(objects.heap), dicts_(objects), class_field_(objects.name("__class__")) {}

  // An object's dict, and a closure's tuple, give their references to their owners, which therefore come first. What
  // has no references comes last, since a container's storage may look like such an object.
  void read_all() {
    const bool is_running = read_threads(objects_);
    bool has_modules = false;
    objects_.for_each([&](const Object& object) {
      has_modules |= object.is(Kind::kModule);
      if (object.is(Kind::kModule)) read_imported_modules(object);
    });
    if (!has_modules && is_running)
      heap_.note("Python's objects lie neither in pymalloc's arenas nor in malloc's blocks, so snapshots lack them");
    enum class Turn : uint8_t { kOwners, kParts, kLeaves };
    for (const Turn turn : {Turn::kOwners, Turn::kParts, Turn::kLeaves}) {
      objects_.for_each([&](const Object& object) {
        const Class& its_class = *object.its_class;
        const bool is_part = its_class.is_builtin && (object.is(Kind::kDict) || object.is(Kind::kTuple));
        const bool is_owner = its_class.head_size != 0 || its_class.dict_offset != 0 || object.is(Kind::kArray);
        if (turn == (is_part ? Turn::kParts : is_owner ? Turn::kOwners : Turn::kLeaves)) read(object);
      });
    }
    objects_.set_free_objects_apart();
    dicts_.set_free_tables_apart();
  }

 private:
  uint64_t dict_of_module(uint64_t module) const { return objects_.word(module + cpython::kModuleDict); }
  std::string global_text(uint64_t module, std::string_view name) const {
    return objects_.text(objects_.look_up(dict_of_module(module), name));
  }

  void read_imported_modules(const Object& candidate) {
    if (objects_.is_finalized() || global_text(candidate.address, "__name__") != "sys") return;
    const uint64_t modules = objects_.look_up(dict_of_module(candidate.address), "modules");
    // The interpreter's end starts by taking the modules out of that table.
    if (modules != 0 && !objects_.at(objects_.look_up(modules, "sys")).is(Kind::kModule))
      return objects_.for_each([&](const Object& object) { read_globals(object); });
    const Entries entries = objects_.entries_of_dict(modules).value_or(Entries{});
    for (uint64_t index = 0; index < entries.count; ++index)
      read_globals(objects_.at(objects_.word(entries.value_slot(index))));
  }

  void read_globals(const Object& module) {
    const std::string name = module.is(Kind::kModule) ? global_text(module.address, "__name__") : "";
    if (name.empty()) return;
    const std::string file = global_text(module.address, "__file__");
    const bool is_library = file.empty() ? name != "__main__" : is_installed(file);
    dicts_.read(objects_.at(dict_of_module(module.address)), heap_.add_root(trace::RootKind::kGlobal, name, is_library),
                Dicts::Keys::kDefinitions);
  }

  void read(const Object& object) {
    if (!objects_.adopt(object)) return;
    const Class& its_class = *object.its_class;
    // A class holds its constants, and each of those holds its class. Nobody has to break that cycle.
    objects_.refer(object.node, object.address + cpython::kObjectType, class_field_);
    for (const Class::Member& member : its_class.members) {
      const uint64_t slot = object.address + member.offset;
      if (member.offset + kWordSize <= object.end - object.address)
        objects_.refer(object.node, slot, member.name, objects_.is_traced(object, slot) ? trace::kTraced : 0);
    }
    read_attributes(object);
    read_contents(object);
  }

  void read_attributes(const Object& object) {
    const Class& its_class = *object.its_class;
    const auto is_inside = [&](uint64_t slot) { return object.address < slot && slot + kWordSize <= object.end; };
    if (its_class.has(cpython::kHasManagedWeakList))
      heap_.explain(object.address - cpython::kManagedOtherBefore, kWordSize);
    if (const uint64_t slot = object.address + its_class.weak_list_offset; is_inside(slot))
      heap_.explain(slot, kWordSize);
    if (its_class.has(cpython::kHasManagedDict)) return dicts_.read_managed_attributes(object);
    // A negative offset counts from the end of an object whose size varies.
    const uint64_t base = its_class.dict_offset < 0 ? round_up(end_of_items(object), kWordSize) : object.address;
    if (const uint64_t slot = base + its_class.dict_offset; is_inside(slot)) {
      const bool has_definitions = object.is(Kind::kType) || object.is(Kind::kModule);
      dicts_.read_dict_of(object, slot, has_definitions ? Dicts::Keys::kDefinitions : Dicts::Keys::kAttributes);
    }
  }

  uint64_t end_of_items(const Object& object) const {
    const auto count = static_cast<int64_t>(objects_.word(object.address + cpython::kObjectSize));
    const uint64_t items = count < 0 ? -static_cast<uint64_t>(count) : count;
    return object.address + object.its_class->basic_size + items * object.its_class->item_size;
  }

  void explain_from(const Object& object, uint64_t offset) {
    if (offset < object.end - object.address)
      heap_.explain(object.address + offset, object.end - object.address - offset);
  }

  void read_contents(const Object& object) {
    const Class& its_class = *object.its_class;
    switch (its_class.kind) {
      case Kind::kNumber:
      case Kind::kBytes:
        if (its_class.is_standard) explain_from(object, cpython::kObjectHeadSize);
        return;
      case Kind::kString:
        return read_string(objects_, object);
      case Kind::kByteArray:
        objects_.explain(
            objects_.own_storage(object.node, object.address + cpython::kByteArrayBytes, "bytearray storage"));
        return heap_.explain(object.address + cpython::kByteArrayBytes + kWordSize, kWordSize);
      case Kind::kTuple:
        objects_.refer_to_elements(object.node, objects_.tuple_items(object.address));
        if (its_class.is_builtin) explain_from(object, cpython::kObjectHeadSize);
        return;
      case Kind::kList:
        read_list(objects_, object);
        break;
      case Kind::kDict:
        dicts_.read(object, object.node, Dicts::Keys::kPrivate);
        break;
      case Kind::kSet:
        read_set(objects_, object);
        break;
      case Kind::kDeque:
        read_deque(objects_, object);
        break;
      case Kind::kType:
        return read_type(object);
      case Kind::kCode:
        objects_.refer(object, objects_.interpreter.layout->code.local_names, "co_localsplusnames");
        // Its instructions cache addresses that they do not own.
        return explain_from(object, objects_.interpreter.layout->code.instructions);
      case Kind::kFunction:
        read_function(object);
        break;
      case Kind::kMethod:
        name_closure(object, "method", objects_.word(object.address + cpython::kMethodOfFunction),
                     "pass a function that calls it through a weakref.WeakMethod");
        break;
      case Kind::kCell:
        objects_.refer(object, cpython::kCellContents, "");
        break;
      case Kind::kFrame:
        return read_frame_object(objects_, object);
      case Kind::kGenerator:
        return read_generator(objects_, object);
      case Kind::kWeakReference:
        read_weak_reference(object);
        break;
      case Kind::kMemoryView:
        objects_.refer(object, cpython::kViewManager, "obj");
        return explain_from(object, cpython::kViewManager);
      case Kind::kManagedBuffer:
        objects_.refer(object, cpython::kManagerBuffer + kWordSize, "");
        heap_.explain(object.address + cpython::kManagerBuffer, kWordSize);
        break;
      case Kind::kCache:
      case Kind::kCacheLink:
        read_cache(objects_, object);
        break;
      case Kind::kArray:
        read_numpy_array(objects_, object);
        break;
      default:
        break;
    }
    // pymalloc rounds a block up, and clears nothing.
    const bool is_rounding = object.end - object.address - its_class.basic_size < cpython::Pool::kGrain;
    if (is_rounding && its_class.item_size == 0 && !its_class.has(cpython::kHasInlineValues))
      explain_from(object, its_class.basic_size);
  }

  void read_type(const Object& type) {
    if ((objects_.word(type.address + cpython::kTypeFlags) & cpython::kIsHeapType) == 0) return;
    objects_.refer(type, cpython::kTypeBase, "__base__");
    objects_.refer(type, cpython::kTypeBases, "__bases__");
    objects_.refer(type, cpython::kTypeMro, "__mro__");
    objects_.refer(type, cpython::kTypeSubclasses, "__subclasses__");
    const uint64_t name = objects_.interpreter.objects->heap_type_name;
    objects_.refer(type, name, "__name__");
    objects_.refer(type, name + kWordSize, "__slots__");
    objects_.refer(type, name + 2 * kWordSize, "__qualname__");
    dicts_.read_shared_keys(type.node, type.address + name + 3 * kWordSize);
    objects_.refer(type, name + 4 * kWordSize, "(module)");
  }

  // A closure has a cell for each of the last names of its code.
  void read_function(const Object& function) {
    objects_.refer(function, cpython::kFunctionName, "__name__");
    objects_.refer(function, cpython::kFunctionQualifiedName, "__qualname__");
    objects_.refer(function, cpython::kFunctionCode, "__code__");
    objects_.refer(function, cpython::kFunctionDefaults, "__defaults__");
    objects_.refer(function, cpython::kFunctionKeywordDefaults, "__kwdefaults__");
    const Object globals = objects_.at(objects_.word(function.address + cpython::kFunctionGlobals));
    const uint64_t code = objects_.word(function.address + cpython::kFunctionCode);
    if (globals && !dicts_.is_read(globals)) read_stray_globals(globals, code);

    const Object closure = objects_.at(objects_.word(function.address + cpython::kFunctionClosure));
    if (!closure.is(Kind::kTuple)) return;
    name_closure(function, "closure", function.address, "capture a weakref.ref");
    const Range names = objects_.tuple_items(objects_.word(code + objects_.interpreter.layout->code.local_names));
    const Range cells = objects_.tuple_items(closure.address);
    if (objects_.count_of(closure) != 1 || names.size() < cells.size()) return;
    for (uint64_t slot = cells.begin; slot < cells.end; slot += kWordSize)
      objects_.refer(function.node, slot, objects_.name_of_string(objects_.word(names.end - (cells.end - slot))));
  }

  // Globals outlive their module while one of its functions does. Those that the interpreter's end has left were meant
  // to live until the end, so a cycle through them is no more a leak than it was before.
  void read_stray_globals(const Object& globals, uint64_t code) {
    const std::string file = objects_.text(objects_.word(code + objects_.interpreter.layout->code.file));
    const std::string name = objects_.text(objects_.look_up(globals.address, "__name__"));
    const bool is_kept = objects_.is_finalized() && !name.empty();
    dicts_.read(globals, is_kept ? heap_.add_root(trace::RootKind::kGlobal, name, is_installed(file)) : globals.node,
                Dicts::Keys::kDefinitions);
  }

  // An object that has captured a value is named after its function, as closures are in other languages.
  void name_closure(const Object& object, std::string_view kind, uint64_t function, std::string_view advice) {
    if (!objects_.at(function).is(Kind::kFunction)) return;
    const cpython::Layout::Code& layout = objects_.interpreter.layout->code;
    const uint64_t code = objects_.word(function + cpython::kFunctionCode);
    trace::TypeId& id = closure_types_[{object.its_class, code}];
    if (id == 0) {
      const std::string name = objects_.text(objects_.word(code + layout.qualified_name));
      id = heap_.catalog().intern_type(kLanguage, std::string(kind) + " " + name);
    }
    heap_.set_type(object.node, id);
    if (!heap_.catalog().types[id].kind.empty()) return;
    trace::Type& type = heap_.catalog().edit_type(id);
    type.kind = "closure";
    type.role = trace::TypeRole::kClosure;
    type.weaken_advice = advice;
    type.release_name = "Py_DECREF";
    type.file = objects_.text(objects_.word(code + layout.file));
    type.line = half_word_at(heap_, code + layout.first_line);
    type.is_library = is_installed(type.file);
  }

  void read_weak_reference(const Object& reference) {
    const uint64_t slot = reference.address + cpython::kWeakTarget;
    heap_.add_edge(reference.node, slot, objects_.at(objects_.word(slot)).node, objects_.name("(target)"),
                   Strength::kWeak);
    objects_.refer(reference, cpython::kWeakCallback, "__callback__");
    heap_.explain(reference.address + cpython::kWeakPrevious, kWordSize);
    heap_.explain(reference.address + cpython::kWeakNext, kWordSize);
  }

  Objects& objects_;
  Heap& heap_;
  Dicts dicts_;
  const trace::StringId class_field_;
  absl::flat_hash_map<std::pair<const Class*, uint64_t>, trace::TypeId> closure_types_;
};

}  // namespace

void read_objects(Objects& objects) { BuiltinReader(objects).read_all(); }

}  // namespace heapscope::readers::python
