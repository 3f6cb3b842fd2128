#pragma once

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>

#include <cstddef>
#include <span>

// What the library needs of glibc's loader. None of it allocates or takes a lock.
namespace heapscope::preload {

struct LoadedObject {
  const link_map* map = nullptr;
  const void* eh_frame_header = nullptr;
};

// The executable or library at an address. An object is found only once it is relocated. Before glibc 2.35 this walks
// the loader's list, so no thread may free a link_map meanwhile, unless the object comes before all that dlopen loaded.
const link_map* object_holding(const void* address);

// The same for an object that cannot be unloaded meanwhile, such as one whose code is running.
LoadedObject find_object(const void* address);

inline const link_map* first_object() { return _r_debug.r_map; }
inline bool is_list_of_objects_changing() { return _r_debug.r_state != r_debug::RT_CONSISTENT; }

inline const void* address_in_loader() { return reinterpret_cast<const void*>(_r_debug.r_brk); }
inline const void* address_in_libc() { return gnu_get_libc_version(); }

// The symbol of the loader's private state.
inline constexpr char kLoaderState[] = "_rtld_global";

// Whether this thread is inside dlopen, dlclose or a similar call, so that no other can unmap a library.
bool holds_loader_lock(std::span<const std::byte> loader_state, int tid);

}  // namespace heapscope::preload
