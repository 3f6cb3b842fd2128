// An allocator that keeps a tag in the top byte of each pointer, which AArch64 ignores.
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void*, size_t), __libc_free(void*);

static void* with_tag(void* block) { return block != NULL ? (void*)((uintptr_t)block | (uintptr_t)0xa5 << 56) : NULL; }
static void* without_tag(void* block) { return (void*)((uintptr_t)block << 8 >> 8); }

// Otherwise system calls refuse such pointers.
__attribute__((constructor)) static void allow_tags(void) {
  prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0);
}

void* malloc(size_t size) { return with_tag(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) { return with_tag(__libc_calloc(count, size)); }
void* realloc(void* block, size_t size) { return with_tag(__libc_realloc(without_tag(block), size)); }
void free(void* block) { __libc_free(without_tag(block)); }
