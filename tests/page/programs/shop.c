// A steady heap, constant churn, one brief spike, a worker thread, two generations and some lost blocks.
// With an argument, a type and a mark get that name; with "wait", it runs until its input ends.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "heapscope.h"

struct order {
  struct order* next;
  char note[120];
};

void* catalogue;
struct order* orders;
void* volatile sink;

static void load_catalogue(void) { catalogue = malloc(3000000); }

static void take_order(void) {
  struct order* order = calloc(1, sizeof *order);  // kept for ever
  heapscope_name(order, "order");
  order->next = orders;
  orders = order;
}

static void format_receipt(void) { free(sink = malloc(40000)); }

static void serve(int rounds) {
  for (int round = 0; round < rounds; round++) {
    take_order();
    for (int copy = 0; copy < 20; copy++) format_receipt();
    usleep(1000);
  }
}

static void print_inventory(void) {
  void* pages[10];
  for (int page = 0; page < 10; page++) pages[page] = malloc(200000);
  usleep(20000);
  for (int page = 0; page < 10; page++) free(pages[page]);
}

static void* sweep_floor(void* unused) {
  for (int round = 0; round < 7; round++) free(sink = malloc(64));
  return unused;
}

static void drop_coins(void) {
  for (int coin = 0; coin < 5; coin++) sink = malloc(24);
  sink = NULL;
  volatile char pad[4096];
  memset((char*)pad, 0, sizeof pad);
}

int main(int argc, char** argv) {
  load_catalogue();
  drop_coins();
  serve(100);
  heapscope_snapshot("morning");
  print_inventory();
  pthread_t sweeper;
  pthread_create(&sweeper, NULL, sweep_floor, NULL);
  pthread_join(sweeper, NULL);
  serve(100);
  heapscope_snapshot("evening");
  if (argc > 1 && strcmp(argv[1], "wait") == 0) {
    puts("open");
    fflush(stdout);
    while (getchar() != EOF) serve(50);
  } else if (argc > 1) {
    heapscope_name(catalogue, argv[1]);
    heapscope_mark(argv[1]);
  }
}
