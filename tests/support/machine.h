#pragma once

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sys/utsname.h>

#include <string>

// What tests need of the machine that they run on, and that differs between processors.
namespace heapscope::test {

inline std::string path_of_module_at(const void* address) {
  Dl_info found = {};
  dladdr(address, &found);
  return found.dli_fname;
}

inline std::string loader_path() { return path_of_module_at(reinterpret_cast<const void*>(_r_debug.r_brk)); }
inline std::string libc_path() { return path_of_module_at(gnu_get_libc_version()); }

// As in the names of Debian's folders: "x86_64-linux-gnu".
inline std::string machine_triplet() {
  utsname system = {};
  uname(&system);
  return std::string(system.machine) + "-linux-gnu";
}

}  // namespace heapscope::test
