#include <sys/auxv.h>
#include <unistd.h>

#include "common/executable.h"
#include "hooks/child_environment.h"
#include "hooks/exec_target.h"
#include "hooks/lsan_interface.h"
#include "protocol/handshake.h"
#include "system/environment.h"
#include "system/kernel.h"

// A program that has both a sanitizer's library and this one is started afresh without this one. A sanitizer starts,
// and would fail, before any constructor runs. Only the resolver of an indirect function runs earlier, while the loader
// relocates this library; libc is relocated by then, but neither it nor _dl_find_object is set up.
namespace heapscope::preload {
namespace {

void start_afresh_without(const link_map* library) {
  char** const given = current_environment();
  const ChildEnvironment environment(given, false, library);
  const size_t size = environment.bytes_needed();
  if (size == 0) return;  // it was not LD_PRELOAD that brought the library
  if (find_variable(given, protocol::kOutputVariable) != nullptr) {
    constexpr std::string_view kLine =
        "heapscope: a sanitizer allows no other tool to hook malloc; the program runs untraced\n";
    system_call(SYS_write, STDERR_FILENO, kLine.data(), kLine.size());
  }
  char* const* const without = environment.build(alloca(size));
  // The path that it was started by keeps the process's name. For a script, the arguments are its interpreter's by now.
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  for (const char* program : {is_script(path) ? first_arguments()[0] : path, "/proc/self/exe"}) {
    system_call(SYS_execve, program, first_arguments(), without);
  }
}

}  // namespace

extern "C" {

[[gnu::used]] auto heapscope_give_way_to_sanitizer() -> void (*)() {
  if (environ != nullptr) return nullptr;  // the program is running, and is being attached to
  const link_map* library = nullptr;
  bool has_sanitizer = false;
  for (const link_map* map = Image::first(); map != nullptr; map = map->l_next) {
    if (map->l_ld == _DYNAMIC) library = map;
    has_sanitizer |= protocol::is_sanitizer_runtime(Image(map).file_name());
  }
  if (has_sanitizer && library != nullptr) start_afresh_without(library);
  // A library's constructor may call __lsan_disable before any hook has run.
  for (const link_map* map = Image::first(); map != nullptr; map = map->l_next) bind_lsan_references(Image(map));
  return nullptr;
}

[[gnu::ifunc("heapscope_give_way_to_sanitizer")]] void heapscope_never_called();
[[gnu::used]] static void (*const kMakesLoaderResolve)() = heapscope_never_called;
}

}  // namespace heapscope::preload
