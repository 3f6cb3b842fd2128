// An executable with an allocator linked into it.
#include <stddef.h>
#include <string.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void* malloc(size_t size) {
  used += (size + 15) / 16 * 16;
  return arena + sizeof arena - used;
}
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* block, size_t size) { return block ? memmove(malloc(size), block, size) : malloc(size); }
void free(void* block) { (void)block; }

int main(int argc, char** argv) { return strdup(argv[argc - 1]) == NULL; }
