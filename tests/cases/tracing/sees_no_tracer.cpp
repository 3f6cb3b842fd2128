// The program must find no other allocator's symbols, no descriptor of the tracer's, and its own unwinder.
// expect: site_empty allocations=1 bytes=0 live=0
// expect: site_aligned allocations=1 bytes=100 live=0
#include "case.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <initializer_list>
#include <new>

SITE(site_empty, operator new(0))
SITE(site_aligned, operator new[](100, std::align_val_t{64}, std::nothrow))

static bool comes_from(const char* symbol, const char* library) {
  Dl_info info;
  return dladdr(dlsym(RTLD_DEFAULT, symbol), &info) != 0 && strstr(info.dli_fname, library) != nullptr;
}

int main() {
  operator delete(site_empty());
  operator delete[](site_aligned(), std::align_val_t{64});
  for (const char* name : {"mallocx", "sdallocx", "tc_malloc", "mi_malloc", "swift_retain", "objc_retain"}) {
    CHECK(dlsym(RTLD_DEFAULT, name) == nullptr);
  }
  CHECK(comes_from("_Unwind_RaiseException", "libgcc_s") && comes_from("backtrace", "libc.so"));
  for (int descriptor = 0; descriptor < 64; descriptor++) putchar(fcntl(descriptor, F_GETFD) >= 0 ? 'o' : '.');
}
