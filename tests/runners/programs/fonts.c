#include <fontconfig/fontconfig.h>
#include <stdlib.h>

static void* volatile last;

int main(void) {
  last = malloc(1);
  // Fontconfig allocates the rule while expat calls it back.
  last = FcConfigCreate();
  FcConfigParseAndLoadFromMemory(last, (const FcChar8*)"<fontconfig><alias><family>a</family></alias></fontconfig>", 1);
  last = NULL;
}
