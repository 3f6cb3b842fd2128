// Loads a Swift library, and with it the runtime, long after the start.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
  void* plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (plugin == NULL) return 2;
  ((void (*)(void))dlsym(plugin, "leak_pair"))();
  return 0;
}
