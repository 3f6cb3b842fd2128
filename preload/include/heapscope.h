/* Tells heapscope about a program's own objects, reference counts and pools.
 *
 * There is nothing to link: each function does nothing unless the program is being traced.
 * The functions are safe to call from any thread. */
#ifndef HEAPSCOPE_H
#define HEAPSCOPE_H

#include <dlfcn.h>
#include <stddef.h>

#ifdef __cplusplus
#define HEAPSCOPE_NULL nullptr
#else
#define HEAPSCOPE_NULL NULL
#endif

/* A weak declaration would stay null in a program linked with -no-pie, so each hook is looked up, once.
 * The empty statement prevents a tail call, which would take the caller's frame off the stack. */
#define HEAPSCOPE_FORWARD(name, arguments)                                 \
  static int looked_up;                                                    \
  static __typeof__(&(name)) hook;                                         \
  __typeof__(&(name)) found;                                               \
  if (!__atomic_load_n(&looked_up, __ATOMIC_ACQUIRE)) {                    \
    found = __extension__(__typeof__(found)) dlsym(HEAPSCOPE_NULL, #name); \
    if (!found) dlerror();                                                 \
    __atomic_store_n(&hook, found, __ATOMIC_RELAXED);                      \
    __atomic_store_n(&looked_up, 1, __ATOMIC_RELEASE);                     \
  }                                                                        \
  found = __atomic_load_n(&hook, __ATOMIC_RELAXED);                        \
  if (found) found arguments;                                              \
  __asm__ __volatile__("")

/* Gives a type name to the object in a heap block. */
static __inline__ void heapscope_name(const void* object, const char* type) {
  HEAPSCOPE_FORWARD(heapscope_name, (object, type));
}

/* An object starts with a count of one. `owner` is the object that holds this reference, or NULL. */
static __inline__ void heapscope_retain(const void* object, const void* owner) {
  HEAPSCOPE_FORWARD(heapscope_retain, (object, owner));
}

/* Call it before the object is freed. */
static __inline__ void heapscope_release(const void* object, const void* owner) {
  HEAPSCOPE_FORWARD(heapscope_release, (object, owner));
}

/* For a program's own allocator. Freeing or unmapping the memory of a pool frees the blocks in it. */
static __inline__ void heapscope_pool_allocate(const void* block, size_t size) {
  HEAPSCOPE_FORWARD(heapscope_pool_allocate, (block, size));
}

static __inline__ void heapscope_pool_free(const void* block) { HEAPSCOPE_FORWARD(heapscope_pool_free, (block)); }

/* If a later snapshot, such as the one at exit, still has the block that holds this object, that is a leak, however
 * reachable it is. Call it just before the object should go. */
static __inline__ void heapscope_expect_freed(const void* object) {
  HEAPSCOPE_FORWARD(heapscope_expect_freed, (object));
}

/* Ends a generation. */
static __inline__ void heapscope_mark(const char* name) { HEAPSCOPE_FORWARD(heapscope_mark, (name)); }

/* Ends a generation and saves the memory graph. Returns when the snapshot is taken. */
static __inline__ void heapscope_snapshot(const char* name) { HEAPSCOPE_FORWARD(heapscope_snapshot, (name)); }

#undef HEAPSCOPE_FORWARD
#undef HEAPSCOPE_NULL

#endif
