// Preloaded, it keeps a program from ending, so that its heap can be inspected as a recording would find it at exit.
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void hold(int status, void* unused) {
  (void)status;
  (void)unused;
  static const char kText[] = "held at exit\n";
  if (write(STDERR_FILENO, kText, sizeof kText - 1) < 0) return;
  for (;;) pause();
}

__attribute__((constructor)) static void start(void) {
  unsetenv("LD_PRELOAD");
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  on_exit(hold, NULL);
}
