// shop LOST RINGS BUFFER: loses blocks, leaks retain cycles, holds a buffer for a moment, and keeps a growing list.
#include <heapscope.h>
#include <stdlib.h>

struct item {
  struct item* next;
  char label[24];
};

struct item* shelf;
void* volatile seen;

__attribute__((noinline)) static void lose_receipt(void) {
  seen = calloc(1, 100);
  seen = NULL;
}

__attribute__((noinline)) static void tie_cart(void) {
  struct item* cart = calloc(1, sizeof *cart);
  struct item* customer = calloc(1, sizeof *customer);
  heapscope_name(cart, "Cart");
  heapscope_name(customer, "=Customer \"<&>\\;@\x1b[31m\xff");
  cart->next = customer;
  customer->next = cart;
  heapscope_retain(customer, cart);
  heapscope_retain(cart, customer);
  heapscope_release(customer, NULL);
  heapscope_release(cart, NULL);
}

__attribute__((noinline)) static void stock_shelf(void) {
  struct item* item = calloc(1, sizeof *item);
  heapscope_name(item, "Item");
  item->next = shelf;
  shelf = item;
}

__attribute__((noinline)) static void take_inventory(size_t bytes) {
  seen = malloc(bytes);
  free(seen);
  seen = NULL;
}

int main(int count, char** arguments) {
  if (count != 4) return 2;
  for (long left = atol(arguments[1]); left > 0; --left) lose_receipt();
  for (long left = atol(arguments[2]); left > 0; --left) tie_cart();
  heapscope_mark("open");
  for (int left = 10; left > 0; --left) stock_shelf();
  heapscope_mark("stocked");
  take_inventory(atol(arguments[3]));
  return 0;
}
