// An empty stack that grows downwards is held by its end, which C allows. glibc adds no slack to this size.
// case: - clean
#include <stdlib.h>

char* volatile top;

int main(void) { top = (char*)malloc(4104) + 4104; }
