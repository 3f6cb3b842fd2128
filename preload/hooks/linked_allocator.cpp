#include "hooks/linked_allocator.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "allocation/linked_call.h"
#include "hooks/entry_points.h"
#include "platform/glibc/threads.h"
#include "system/code_patch.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

size_t no_usable_size(void* /*block*/) { return 0; }

EntryPatch linked_patches[protocol::kMaxLinkedEntryPoints];
char linked_shapes[protocol::kMaxLinkedEntryPoints][sizeof protocol::LinkedEntryPoint::shape];

// Returns the reason for a failure, or null.
const char* patch_entry_points(const protocol::LinkedAllocator& plan, const TracerLock& /*lock*/) {
  if (!is_single_threaded()) return "the allocator in its executable cannot be hooked: a thread was already running";
  if (has_shadow_stack()) return "the allocator in its executable cannot be hooked: it has a shadow stack";
  const Image executable(Image::first());
  const auto loaded = [&](uint64_t address) { return reinterpret_cast<uint8_t*>(executable.map()->l_addr + address); };
  for (size_t index = 0; index < plan.entry_point_count; ++index) {
    const protocol::LinkedEntryPoint& planned = plan.entry_points[index];
    uint8_t* const code = loaded(planned.address);
    if (!executable.holds_code(code) || std::memcmp(code, planned.moved.displaced, planned.moved.displaced_size) != 0) {
      return "the allocator in its executable cannot be hooked: a debugger or another tool has changed its code";
    }
    const HookedEntryPoint hooked = make_hook({
        .shape = static_cast<char*>(std::memcpy(linked_shapes[index], planned.shape, sizeof planned.shape)),
        .first_parameter = planned.takes_heap ? 1U : 0U,
        .visit_blocks = loaded(planned.visit_blocks),
        .linked_size =
            planned.usable_size != 0 ? reinterpret_cast<UsableSize>(loaded(planned.usable_size)) : no_usable_size,
        .contents = planned.clears ? Contents::kStale : Contents::kFilled,
        .runs_new_handler = planned.runs_new_handler,
    });
    if (hooked.hook == nullptr) return "the allocator in its executable cannot be hooked: it has too many entry points";
    linked_patches[index] = {code, planned.moved, hooked.hook, hooked.original};
  }
  executable_code = executable.range();
  return apply_patches(executable, std::span(linked_patches, plan.entry_point_count))
             ? nullptr
             : "the allocator in its executable cannot be hooked: the process may not change its own code";
}

// Each of the supported allocators has thread-local caches. If the executable has no thread-local storage, the plan
// need not even be read.
bool has_thread_locals(const Image& image) {
  return std::ranges::any_of(image.program_headers(), [](const auto& header) { return header.p_type == PT_TLS; });
}

}  // namespace

void hook_linked_allocator() {
  static bool is_done;
  if (!recorder_link.is_up() || std::exchange(is_done, true) || !has_thread_locals(Image(Image::first()))) return;
  const protocol::LinkedAllocator& plan = protocol::linked_allocator_in(recorder_link.header());
  const char* obstacle = plan.entry_point_count != 0 ? patch_entry_points(plan, TracerLock()) : plan.obstacle;
  if (obstacle != nullptr) {
    if (*obstacle != '\0') emit(protocol::Note{protocol::Severity::kUntraced}, obstacle);
    return;
  }
  // A note with an empty reason withdraws the one from start-up, that the executable's malloc cannot be traced.
  if (plan.replaces_malloc) emit(protocol::Note{protocol::Severity::kUntraced}, "");
  if (const Hook hook{}; hook && plan.free_lists.size != 0) {
    const protocol::Map lists = {Image::first()->l_addr + plan.free_lists.address, plan.free_lists.size,
                                 protocol::RegionOwner::kAllocator};
    hook->stack.write_without_stack(hook->ring, lists);
  }
}

}  // namespace heapscope::preload
