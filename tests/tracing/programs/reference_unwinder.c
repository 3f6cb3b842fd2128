// An allocator to preload after the tracer. For each block it appends to the file $REFERENCE_STACKS what plain
// libunwind sees: the count of frames, then each return address as in its module's file.
// WITH_LIBGCC has GCC's unwinder look instead.
#define _GNU_SOURCE
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <fcntl.h>
#include <libunwind.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void*, size_t),
    *__libc_memalign(size_t, size_t);

enum { kMaxFrames = 2048 };

#ifdef WITH_LIBGCC
struct Found {
  void **next, **end;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context* frame, void* list) {
  struct Found* found = list;
  *found->next++ = (void*)_Unwind_GetIP(frame);
  return found->next == found->end ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static int find_frames(void** frames, int most) {
  struct Found found = {frames, frames + most};
  _Unwind_Backtrace(add_frame, &found);
  return (int)(found.next - frames);
}
#else
static int find_frames(void** frames, int most) {
  const int count = unw_backtrace(frames, most);
#ifdef __aarch64__
  // Here libunwind's fast path gives the last byte of each call, and its slow path the return address.
  for (int i = 0; i < count; i++) frames[i] = (char*)frames[i] + (uintptr_t)frames[i] % 2;
#endif
  return count;
}
#endif

static void* log_stack(void* block) {
  static int file = -1;
  if (block == NULL) return NULL;
  if (file < 0) file = open(getenv("REFERENCE_STACKS"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  struct dl_find_object found;
  _dl_find_object((void*)log_stack, &found);
  const struct link_map* own = found.dlfo_link_map;
  void* frames[kMaxFrames];
  uint64_t record[1 + kMaxFrames] = {0};
  for (int i = 0, count = find_frames(frames, kMaxFrames); i < count; i++) {
    if (_dl_find_object((char*)frames[i] - 1, &found) != 0) continue;
    const struct link_map* module = found.dlfo_link_map;
    if (strstr(module->l_name, "libheapscope.so") || module == own) continue;
    record[++record[0]] = (uintptr_t)frames[i] - module->l_addr;
  }
  if (write(file, record, (1 + record[0]) * sizeof *record) < 0) abort();
  return block;
}

void* malloc(size_t size) { return log_stack(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) { return log_stack(__libc_calloc(count, size)); }
void* realloc(void* block, size_t size) { return log_stack(__libc_realloc(block, size)); }
void* memalign(size_t alignment, size_t size) { return log_stack(__libc_memalign(alignment, size)); }
void* aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = memalign(alignment, size);
  return 0;
}
