#include "readers/python/interpreter.h"

namespace heapscope::readers::python {
namespace {

// An executable that embeds Python may have its own copy of a variable, which is then the one in use.
uint64_t exported_address(const StoppedProcess& process, const LoadedModule& home, std::string_view name) {
  for (const LoadedModule* module : {&process.modules.front(), &home}) {
    if (const auto symbol = module->file->find_symbol(name)) return module->bias + symbol->address;
  }
  return 0;
}

}  // namespace

uint64_t Interpreter::first_state(Heap& heap) const {
  const bool describes_itself = objects->interpreter_threads == cpython::kAbsent;
  return word_at(heap, runtime + (describes_itself ? word_at(heap, runtime + cpython::kRuntimeOffsetOfInterpreters)
                                                   : cpython::kRuntimeInterpreters));
}

std::optional<Interpreter> find_interpreter(const StoppedProcess& process) {
  for (const LoadedModule& module : process.modules) {
    if (!module.file->has_section(".PyRuntime")) continue;
    Interpreter found = {.module = module.id,
                         .runtime = exported_address(process, module, "_PyRuntime"),
                         .metaclass = exported_address(process, module, "PyType_Type")};
    const auto word = [&](uint64_t address) { return process.memory->read_value<uint64_t>(address).value_or(0); };
    // A build without the GIL, or one that lists all of its objects, has a longer head before each object's type.
    if (found.metaclass != 0 && word(found.metaclass + cpython::kObjectType) == found.metaclass)
      found.layout = cpython::layout_of(word(exported_address(process, module, "Py_Version")));
    if (found.layout != nullptr) found.objects = cpython::object_layout_of(*found.layout);
    return found;
  }
  return std::nullopt;
}

}  // namespace heapscope::readers::python
