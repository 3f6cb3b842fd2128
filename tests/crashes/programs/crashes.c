// Dies in the way that its argument names, while `backlog` holds 100 blocks and one is lost.
#define _GNU_SOURCE
#include <assert.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void* backlog[100];
void* volatile sink;
volatile int zero;
static const char* scene;

static int is(const char* name) { return strcmp(scene, name) == 0; }

__attribute__((noinline)) static void* fault(void* unused) {
  *(volatile int*)(size_t)(8 + zero) = 1;
  return unused;
}

__attribute__((noinline)) static int recurse(int depth) {
  volatile char frame[256];
  frame[0] = (char)depth;
  return zero != 0 ? 0 : recurse(depth + 1) + frame[0];
}

static void* churn(void* unused) {
  while (zero == 0) free(sink = realloc(malloc(100), 5000));
  return unused;
}

static void say(int number) { dprintf(STDOUT_FILENO, "handled %d\n", number); }
static void reset_and_return(int number) { signal(number, SIG_DFL); }
static void raise_again(int number) { raise(number); }
static void abort_instead(int number) { number != 0 ? abort() : say(number); }

static void handle(int number, void (*handler)(int), int flags) {
  const struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  sigaction(number, &action, NULL);
}

// It has room for one signal's frame, and a closed page below it.
static void use_small_alternate_stack(void) {
  const size_t page = 4096, size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 1024;
  char* memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory, page, PROT_NONE);
  const stack_t stack = {.ss_sp = memory + page, .ss_size = size};
  sigaltstack(&stack, NULL);
}

static void forbid(int call) {
  struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog program = {4, filter};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static void tell_actions(void) {
  for (int number = 1; number < 16; number++) {
    struct sigaction action;
    unsigned long raw[4];
    sigaction(number, NULL, &action);
    syscall(SYS_rt_sigaction, number, NULL, raw, 8);
    printf("%d: %p %x %d, %lx %lx %lx\n", number, (void*)action.sa_handler, action.sa_flags,
           sigismember(&action.sa_mask, SIGINT), raw[0], raw[1], raw[3]);
  }
  stack_t stack;
  sigaltstack(NULL, &stack);
  printf("alternate stack: %d\n", stack.ss_flags);
}

static void ask(char* program) {
  tell_actions();
  printf("%d", signal(SIGSEGV, say) == SIG_DFL);
  printf("%d", signal(SIGSEGV, SIG_DFL) == say);
  printf("%d", sysv_signal(SIGSEGV, SIG_DFL) == SIG_DFL);
  printf("%d", ssignal(SIGBUS, SIG_IGN) == SIG_DFL);
  handle(SIGABRT, SIG_DFL, SA_NODEFER);
  tell_actions();
  raise(SIGBUS);
  fflush(stdout);
  execl(program, program, "tell", NULL);
}

static void crash_with_threads(void) {
  pthread_t thread;
  if (is("thread") && pthread_create(&thread, NULL, fault, NULL) == 0) pthread_join(thread, NULL);
  for (int count = 0; count < 4 && is("all_threads"); count++) pthread_create(&thread, NULL, fault, NULL);
  for (int count = 0; count < 4 && is("busy_threads"); count++) pthread_create(&thread, NULL, churn, NULL);
}

int main(int count, char** arguments) {
  scene = arguments[count - 1];
  sink = malloc(777);
  for (int index = 0; index < 100; index++) sink = backlog[index] = malloc(5000);

  if (is("tell")) return tell_actions(), 0;
  if (is("ask")) ask(arguments[0]);
  if (is("abort")) abort();
  assert(!is("assert"));
  if (is("trap")) __builtin_trap();
#ifdef __aarch64__
  if (is("divide")) raise(SIGFPE);  // a division by zero gives 0 here
  if (is("breakpoint")) __asm__ volatile("brk 0");
#else
  if (is("divide")) return count / zero;
  if (is("breakpoint")) __asm__ volatile("int3");
#endif
  if (is("bus")) *(volatile char*)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0) = 1;
  if (is("sent")) return kill(getpid(), SIGSEGV);
  if (is("double_free")) free(backlog[50]), free(backlog[50 + zero]);
  if (is("wild_free")) free((void*)(size_t)(4096 + zero));
  if (is("reset")) handle(SIGSEGV, reset_and_return, 0);
  if (is("one_shot")) handle(SIGSEGV, raise_again, (int)SA_RESETHAND);
  if (is("handled_abort")) handle(SIGABRT, say, 0), abort();
  if (is("ignored_abort")) signal(SIGABRT, SIG_IGN), abort();
  if (is("overflow_with_stack") || is("abort_on_small_stack")) use_small_alternate_stack();
  if (is("abort_on_small_stack")) handle(SIGSEGV, abort_instead, SA_ONSTACK);
  if (is("overflow") || is("overflow_with_stack")) return recurse(0);
  if (is("no_sigreturn")) forbid(SYS_rt_sigreturn);
  if (is("no_sigaction")) forbid(SYS_rt_sigaction);
  if (is("sandbox")) forbid(SYS_reboot);
  if (is("child") && fork() != 0) return wait(&count), count & 0x7f;
  crash_with_threads();
  fault(NULL);
}
