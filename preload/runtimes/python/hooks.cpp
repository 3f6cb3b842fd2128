#include "runtimes/python/hooks.h"

#include <algorithm>

#include "modes/peak_watch.h"
#include "runtimes/common/hook_support.h"
#include "runtimes/python/interpreter.h"
#include "runtimes/python/mixed_stack.h"
#include "runtimes/python/tests.h"
#include "transport/recorder_link.h"

namespace heapscope::preload::python {
namespace {

HookedImage hooked_image;
Original<void(uintptr_t)> free_code, free_module;
Original<void(void*)> next_cxa_finalize;
Original<uintptr_t(uintptr_t)> restore_thread, acquire_thread, swap_thread;

void on_free_code(uintptr_t code) {
  interpreter.note_free_of(code);
  free_code(code);
}

// A script often has its peak at its end. The heap falls only as the interpreter clears the globals, when nothing has a
// name any more. It drops some module before that, which is alive again for as long as the snapshot takes.
void on_free_module(uintptr_t module) {
  if (interpreter.finalizing_state->load() != 0) {
    auto& count = *reinterpret_cast<volatile uint32_t*>(module);
    count = 1;
    watch_for_peak_at_exit();
    count = 0;
  }
  free_module(module);
}

// A process that is attached to again has the hook already.
void hook_dealloc(uintptr_t type, void (*hook)(uintptr_t), Original<void(uintptr_t)>& original) {
  auto* const dealloc = reinterpret_cast<void**>(type + abi::kTypeDealloc);
  if (*dealloc == reinterpret_cast<void*>(hook)) return;
  original.address = *dealloc;
  __atomic_store_n(dealloc, reinterpret_cast<void*>(hook), __ATOMIC_RELEASE);
}

// The functions by which native code makes a thread state its thread's.
template <const auto& kNext>
uintptr_t on_take_state(uintptr_t state) {
  // A daemon thread comes here with a state that the interpreter's end has freed.
  if (state != 0 && interpreter.finalizing_state->load() == 0 &&
      field<pthread_t>(state, interpreter.layout.thread.id) != pthread_self() && interpreter.lend(state)) {
    emit(protocol::Note{protocol::Severity::kRemark},
         "it runs one Python thread state on several threads, whose stacks then lack Python's frames");
  }
  return kNext(state);
}

// A library calls this just before it is unmapped. Other threads may be in the middle of asking it for their state.
void on_cxa_finalize(void* library) {
  next_cxa_finalize(library);
  interpreter.find_state = [] { return uintptr_t{0}; };
  for (int patience = 20; patience != 0 && thread_pool.is_any_busy(); --patience) sleep_for(microseconds(500));
}

// The function only prints constants, and may be called before the interpreter starts.
void remark_on_version(const char* (*version_text)(), bool is_free_threaded) {
  static char line[200];
  const std::string_view text = version_text();
  char* out = line;
  for (const std::string_view part : std::initializer_list<std::string_view>{
           is_free_threaded ? "free-threaded Python " : "Python ",
           {text.data(), std::min<size_t>(text.find(' '), 32)},
           " is traced as a plain program: Python's frames are read in CPython 3.11 to 3.14 with the GIL"}) {
    out = std::ranges::copy(part, out).out;
  }
  *out = '\0';
  remark(line);
}

// An executable that embeds libpython has its own copy of each variable that it names, which is then the one in use.
uintptr_t variable_of(const Image& image, const char* name) {
  void* const copy = Image(Image::first()).address_of(name);
  return reinterpret_cast<uintptr_t>(copy != nullptr ? copy : image.address_of(name));
}

}  // namespace

void hook(const Image& image) {
  const auto version_text = reinterpret_cast<const char* (*)()>(image.address_of("Py_GetVersion"));
  if (version_text == nullptr || !hooked_image.take(image)) return;
  const uintptr_t version = variable_of(image, "Py_Version"), runtime = variable_of(image, "_PyRuntime"),
                  code_type = variable_of(image, "PyCode_Type");
  void* const state_of_this_thread = image.address_of("PyGILState_GetThisThreadState");
  const abi::Layout* layout = version != 0 && runtime != 0 ? abi::layout_of(field(version, 0)) : nullptr;
  const bool describes_itself = layout != nullptr && layout->runtime.finalizing == abi::kAbsent;
  const bool is_free_threaded = describes_itself && field(runtime, abi::kRuntimeIsFreeThreaded) != 0;
  if (layout == nullptr || is_free_threaded || state_of_this_thread == nullptr || code_type == 0 ||
      field(code_type, abi::kTypeBasicSize) != layout->code.instructions) {
    return remark_on_version(version_text, is_free_threaded);
  }

  interpreter.layout = *layout;
  interpreter.code_type = code_type;
  interpreter.finalizing_state = reinterpret_cast<const std::atomic<uintptr_t>*>(
      runtime + (describes_itself ? field(runtime, abi::kRuntimeOffsetOfFinalizing) : layout->runtime.finalizing));
  hook_dealloc(code_type, on_free_code, free_code);
  if (const uintptr_t type = variable_of(image, "PyModule_Type"); type != 0 && recorder_link.options().snapshot_at_peak)
    hook_dealloc(type, on_free_module, free_module);
  const Redirection taking_states[] = {restore_thread.through("PyEval_RestoreThread", on_take_state<restore_thread>),
                                       acquire_thread.through("PyEval_AcquireThread", on_take_state<acquire_thread>),
                                       swap_thread.through("PyThreadState_Swap", on_take_state<swap_thread>)};
  redirect(image, taking_states);
  if (image.map() != Image::first())
    replace_import(image, next_cxa_finalize.through("__cxa_finalize", on_cxa_finalize));
  hook_pytest(image);
  interpreter.find_state = reinterpret_cast<uintptr_t (*)()>(state_of_this_thread);
  interpreter_stack_writer = write_with_mixed_stack;
}

}  // namespace heapscope::preload::python
