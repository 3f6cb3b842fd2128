// Loads libpython, runs it twice over, once on another thread than its own, and unloads it.
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static void* python;
static atomic_bool is_done;
static void* volatile block;

#define CALL(result, name, ...) ((result(*)())dlsym(python, #name))(__VA_ARGS__)

static void* borrow(void* state) {
  CALL(void, PyEval_RestoreThread, state);
  CALL(int, PyRun_SimpleString, "def down(n): return n and down(n - 1)\nfor _ in range(300): down(500)");
  CALL(void*, PyEval_SaveThread);
  is_done = 1;
  return NULL;
}

int main(int count, char** arguments) {
  python = dlopen(arguments[count - 1], RTLD_NOW);
  if (python == NULL) return 2;
  for (int round = 0; round < 2; round++) {
    CALL(void, Py_Initialize);
    CALL(int, PyRun_SimpleString, "def grow():\n  bytearray(7_000_000)\ngrow()");
    if (round == 1) {
      pthread_t thread;
      void* state = CALL(void*, PyEval_SaveThread);
      pthread_create(&thread, NULL, borrow, state);
      while (!is_done) free(block = malloc(1));
      pthread_join(thread, NULL);
      CALL(void, PyEval_RestoreThread, state);
    }
    CALL(void, Py_Finalize);
  }
  dlclose(python);
  free(block = malloc(5000000));
}
