#include "hooks/entry_points.h"

#include <unwind.h>

#include <array>
#include <cstring>
#include <cwchar>
#include <utility>

#include "allocation/linked_call.h"
#include "common/entry_point_names.h"

namespace heapscope::preload {
namespace {

constexpr size_t kMaxEntryPoints = 384;
constinit EntryPoint entry_points[kMaxEntryPoints] = {};
size_t entry_point_count;

// Every parameter of these functions fits one register.
using Arguments = std::array<uintptr_t, 6>;
using AnyFunction = uintptr_t(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

uintptr_t call(void* function, const Arguments& with) {
  return reinterpret_cast<AnyFunction*>(function)(with[0], with[1], with[2], with[3], with[4], with[5]);
}

struct Request {
  [[gnu::always_inline]] Request(const EntryPoint& entry, const Arguments& arguments) {
    for (size_t i = 0; i < entry.shape.size(); ++i) {
      const char letter = entry.shape[i];
      const uintptr_t argument = arguments[entry.first_parameter + i];
      if (letter == 'p') old_block = reinterpret_cast<void*>(argument);
      if (letter == 'o' || letter == 'b') stored = reinterpret_cast<void**>(argument);
      if (letter == 'b' && stored != nullptr) old_block = *stored;
      if (letter == 's' || letter == 'n') size *= argument;
    }
  }

  void* old_block = nullptr;
  void** stored = nullptr;
  size_t size = 1;
};

// mimalloc can free a whole heap at once.
void record_heap_frees(const EntryPoint& entry, Thread& thread, uintptr_t heap) {
  using Visitor = bool(const void* heap, const void* area, void* block, size_t size, void* argument);
  Visitor* const record_free = [](const void*, const void*, void* block, size_t, void* writer) {
    const auto address = reinterpret_cast<uintptr_t>(block);
    if (address != 0 && (mode != Mode::kSampled || sampler.remove(address))) {
      static_cast<Thread*>(writer)->ring.write(protocol::Free{address});
    }
    return true;
  };
  reinterpret_cast<bool (*)(uintptr_t, bool, Visitor*, void*)>(entry.visit_blocks)(heap, true, record_free, &thread);
}

[[gnu::always_inline]] inline uintptr_t trace_call(const EntryPoint& entry, const Caller& caller,
                                                   const Arguments& arguments, const Request& request) {
  uintptr_t result = 0;
  const auto run = [&]() -> void* {
    result = call(entry.unthrowing != nullptr ? entry.unthrowing : entry.original, arguments);
    if (request.stored != nullptr) return static_cast<int>(result) == 0 ? *request.stored : nullptr;
    if (entry.shape.ends_with('x')) return result >= request.size ? request.old_block : nullptr;
    return reinterpret_cast<void*>(result);
  };
  if (entry.shape.ends_with('p')) {
    traced_free(caller.ip, request.old_block, run, entry.linked_size);
  } else if (entry.shape == "t" || entry.shape == "w") {
    const Hook hook(caller.ip);
    void* text = run();
    if (hook && text != nullptr) {
      const size_t length = entry.shape == "t" ? std::strlen(static_cast<char*>(text)) + 1
                                               : (std::wcslen(static_cast<wchar_t*>(text)) + 1) * sizeof(wchar_t);
      record_in_mode(*hook, caller, text, length, Contents::kFilled, choose_block(caller.ip, length),
                     entry.linked_size);
    }
  } else if (entry.shape == protocol::kDestroysHeap) {
    const Hook hook(caller.ip);
    if (hook) record_heap_frees(entry, *hook, arguments[0]);
    run();
  } else if (request.old_block == nullptr) {
    traced_allocate(caller, request.size, entry.contents, run, entry.linked_size);
  } else {
    traced_realloc(caller, request.old_block, request.size, request.size == 0 || entry.shape.ends_with('f'), run,
                   entry.linked_size);
  }
  return result == 0 && entry.unthrowing != nullptr ? call(entry.original, arguments) : result;
}

// Whether the allocator makes this call on behalf of one that is being recorded. Under operator new, the program's
// handler may free or allocate too, and so may the throwing of an exception.
bool is_allocators_own_call(uintptr_t return_address, const EntryPoint& entry, const Request& request) {
  if (!is_in_linked_allocator(return_address)) return false;
  return !linked_call.may_run_handler || (!entry.shape.ends_with('p') && request.size >= linked_call.size) ||
         linked_call.size == 0;
}

[[gnu::noinline]] uintptr_t dispatch(size_t index, const Caller& caller, const Arguments& arguments) {
  const EntryPoint& entry = entry_points[index];
  const Request request(entry, arguments);
  const LinkedCall outer = linked_call;
  const bool is_linked = entry.linked_size != nullptr;
  const bool is_recorded = !is_linked || (!entry.shape.empty() && !is_allocators_own_call(caller.ip, entry, request));
  if (is_linked) linked_call = {true, entry.runs_new_handler, request.size};
  uintptr_t result = 0;
  if (entry.runs_new_handler) {
    // No exception may pass a Hook, so the block is recorded afterwards.
    result = heapscope_call_with_cleanup(arguments.data(), entry.original);
    linked_call.may_run_handler = false;
    const auto made = [&] { return reinterpret_cast<void*>(result); };
    if (is_recorded) traced_allocate(caller, request.size, entry.contents, made, entry.linked_size);
  } else {
    result = is_recorded ? trace_call(entry, caller, arguments, request) : call(entry.original, arguments);
  }
  linked_call = outer;
  return result;
}

template <size_t kIndex>
uintptr_t entry_point_hook(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) {
  return dispatch(kIndex, this_caller(), {a, b, c, d, e, f});
}

// Finds a hook by its index. A table of the hooks would make every process relocate it.
template <size_t kFirst, size_t kCount>
const void* hook_at(size_t index) {
  if constexpr (kCount == 1) {
    return reinterpret_cast<const void*>(entry_point_hook<kFirst>);
  } else {
    constexpr size_t kHalf = kCount / 2;
    return index < kFirst + kHalf ? hook_at<kFirst, kHalf>(index) : hook_at<kFirst + kHalf, kCount - kHalf>(index);
  }
}

}  // namespace

extern "C" [[gnu::used]] _Unwind_Reason_Code heapscope_cleanup(int /*version*/, _Unwind_Action actions) {
  if ((actions & _UA_CLEANUP_PHASE) != 0) linked_call = {};
  return _URC_CONTINUE_UNWIND;
}

HookedEntryPoint make_hook(const EntryPoint& entry) {
  if (entry_point_count == kMaxEntryPoints) return {};
  const size_t index = entry_point_count++;
  entry_points[index] = entry;
  return {hook_at<0, kMaxEntryPoints>(index), &entry_points[index].original};
}

}  // namespace heapscope::preload
