#include "readers/python/python_reader.h"

#include "readers/python/arenas.h"
#include "readers/python/bindings.h"
#include "readers/python/builtins.h"
#include "readers/python/extension_structs.h"
#include "readers/python/leftovers.h"
#include "readers/python/references.h"

namespace heapscope::readers {

struct PythonReader::State {
  explicit State(const python::Interpreter& interpreter) : interpreter(interpreter) {}

  void read_native_parts(NativeReader& native_reader);

  python::Interpreter interpreter;
  std::optional<python::Objects> objects;
  std::optional<python::Bindings> bindings;
  absl::flat_hash_set<const python::Class*> cython_classes;
};

void PythonReader::State::read_native_parts(NativeReader& native_reader) {
  using python::Kind;
  absl::flat_hash_map<const python::Class*, native::NativeType*> structs;
  objects->for_each([&](const python::Object& object) {
    if (object.its_class->is_standard || object.is(Kind::kArray) || object.is(Kind::kType)) return;
    native::Walk& walk = native_reader.walk_of(objects->heap);
    if (object.is(Kind::kPybind11) || object.is(Kind::kNanobind)) return bindings->read(walk, object);
    const auto [entry, is_new] = structs.try_emplace(object.its_class);
    if (is_new) {
      entry->second = python::find_instance_struct(*objects, walk, *object.its_class);
      if (entry->second && entry->second->die.name().starts_with("__pyx_obj_")) cython_classes.insert(object.its_class);
    }
    if (entry->second) walk.read_later({object.node, object.address, 0, native::Trust::kLikely}, *entry->second);
  });
}

PythonReader::PythonReader(NativeReader& native) : native_(native) {}
PythonReader::~PythonReader() = default;

void PythonReader::add_blocks(StoppedProcess& process) {
  const std::optional<python::Interpreter> interpreter = python::find_interpreter(process);
  state_ = interpreter ? std::make_unique<State>(*interpreter) : nullptr;
  if (interpreter && interpreter->objects != nullptr && !process.is_exiting_fork) python::add_arena_blocks(process);
}

void PythonReader::read(Heap& heap) {
  if (!state_) return;
  if (state_->interpreter.objects == nullptr) {
    return heap.note("its Python is not a CPython 3.11 to 3.14 with the GIL, so snapshots have no Python objects");
  }
  // Counts cannot be explained from the few pages that such a snapshot has.
  if (heap.process().is_exiting_fork) {
    return heap.note("a forked child's snapshot at exit has no Python objects, so leaks of those are not seen");
  }
  state_->objects.emplace(heap, state_->interpreter);
  state_->bindings.emplace(*state_->objects);
  python::read_objects(*state_->objects);
  state_->read_native_parts(native_);
}

void PythonReader::review(Heap& heap, ScannedEdges& scanned) {
  const std::unique_ptr<State> state = std::move(state_);
  if (!state || !state->objects) return;
  state->bindings->settle_tables(scanned);
  native_.review(heap, scanned);  // which adds the edges of smart pointers
  state->bindings->settle_owners(scanned);
  python::settle_references(*state->objects, scanned, state->cython_classes);
  python::set_leftovers_apart(*state->objects, scanned);
}

}  // namespace heapscope::readers
