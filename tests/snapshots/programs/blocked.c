// One thread blocks in the call that the argument names. Another has a few snapshots taken and then lets the call end;
// a wait with a timeout has to end by itself, while the snapshots go on. The status says whether the call saw nothing.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "heapscope.h"

enum { kBytes = 3000000, kTimeoutMilliseconds = 400 };

static char sent[kBytes], received[kBytes];
static int ends[2];
static const char* call;
static atomic_int has_returned;

static int is(const char* name) { return strcmp(call, name) == 0; }

static long milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static long transfer(void) {
  struct iovec parts[] = {{sent, 7}, {sent + 7, kBytes / 2}, {sent + 7 + kBytes / 2, kBytes / 2 - 7}};
  if (is("writev")) return writev(ends[1], parts, 3);
  if (is("send")) return send(ends[1], sent, kBytes, 0);
  if (is("sendmsg")) return sendmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0);
  if (is("recv")) return recv(ends[0], received, kBytes, MSG_WAITALL);
  if (!is("sendfile")) return write(ends[1], sent, kBytes);
  const int file = memfd_create("data", 0);
  return write(file, sent, kBytes) == kBytes ? sendfile(ends[1], file, &(off_t){0}, kBytes) : -1;
}

static void* do_transfer(void* result) {
  *(long*)result = transfer();
  return NULL;
}

static void on_signal(int number) { (void)number; }

static int transfers_all(void) {
  for (int i = 0; i < kBytes; i++) sent[i] = (char)(i % 251);
  if (is("write") || is("signal") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) return 0;
  long result = 0, done = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, do_transfer, &result);
  // A first piece shows that the call has begun.
  done = is("recv") ? write(ends[1], sent, 300000) : read(ends[0], received, 1000);
  for (int i = 0; i < 3; i++) {
    heapscope_snapshot("blocked");
    pthread_kill(thread, SIGWINCH);  // which is ignored, and so must not end the call
  }
  if (is("signal")) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    pthread_kill(thread, SIGUSR1);
    pthread_join(thread, NULL);
    close(ends[1]);
  }
  for (long size = 1; size > 0 && done < kBytes; done += size) {
    size = is("recv") ? write(ends[1], sent + done, kBytes - done) : read(ends[0], received + done, kBytes - done);
  }
  if (!is("signal")) pthread_join(thread, NULL);
  return result == done && (done == kBytes) != is("signal") && memcmp(sent, received, done) == 0;
}

static int times_out(void) {
  const struct timespec timeout = {0, kTimeoutMilliseconds * 1000000L};
  char byte;
  if (is("epoll")) return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, kTimeoutMilliseconds) == 0;
  if (is("sigtimedwait")) return sigtimedwait(&(sigset_t){0}, NULL, &timeout) < 0 && errno == EAGAIN;
  if (is("terminal")) {
    openpty(&ends[0], &ends[1], NULL, &(struct termios){.c_cflag = CREAD, .c_cc[VTIME] = kTimeoutMilliseconds / 100},
            NULL);
    return read(ends[1], &byte, 1) == 0;
  }
  const long ring = is("io_uring") ? syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0}) : -1;
  if (ring >= 0) {
    struct io_uring_getevents_arg wait = {.ts = (unsigned long)&timeout};
    return syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &wait, sizeof wait) <
               0 &&
           errno == ETIME;
  }
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);  // also where io_uring is forbidden, as in most containers
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, kTimeoutMilliseconds * 1000L},
             sizeof(struct timeval));
  return read(ends[0], &byte, 1) < 0 && errno == EAGAIN;
}

static void* take_snapshots(void* unused) {
  while (!has_returned) {
    heapscope_snapshot("waiting");
    usleep(30000);
  }
  return unused;
}

int main(int count, char** words) {
  call = words[2];
  if (strcmp(words[1], "transfer") == 0) return !transfers_all();
  // With a third argument the snapshots come from outside, and there is no other thread.
  pthread_t thread;
  if (count == 3) pthread_create(&thread, NULL, take_snapshots, NULL);
  const long start = milliseconds();
  const int is_right = times_out() && milliseconds() - start >= kTimeoutMilliseconds - 10;
  has_returned = 1;
  return !is_right;
}
