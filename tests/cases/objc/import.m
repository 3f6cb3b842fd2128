// clang-format off
// build: gcc -g -O1 -std=gnu11 -fobjc-exceptions -fconstant-string-class=NSConstantString -I/usr/include/GNUstep -I/usr/include/$(uname -m)-linux-gnu/GNUstep $SRC -o $OUT -lgnustep-base -lobjc
// case: all type name=LedgerEntry count=100000 peak_count=100000 persistent_count=0
// case: batched type name=LedgerEntry count=100000 peak_count=1000 persistent_count=0
// case: batched layout name=LedgerEntry size=32 requested_size=48 block_size=56 offsets=identifier:8,settled:16,title:24
// clang-format on
/* Objective-C batch import of 100,000 records, all at once or 1,000 at a time.
 * Run:   ./objc_import all | batched
 * Right answer (64-bit): instance size 32; ivars at 8, 16, 24; malloc request 48 (16 are a
 * hidden header); usable size 56. Both modes create and destroy 100,000 LedgerEntry objects and
 * leak none. At most 100,000 are alive in "all" and 1,000 in "batched".
 */
#import <Foundation/Foundation.h>
#include <malloc.h>
#include <objc/runtime.h>

enum { kTotal = 100000, kBatch = 1000, kHiddenHeader = 16 };
static long alive, peak, created;

@interface LedgerEntry : NSObject {
  NSInteger identifier;
  BOOL settled;
  NSString* title;
}
- (id)initWithLedgerNumber:(NSInteger)number;
- (BOOL)settled;
@end

@implementation LedgerEntry
- (id)initWithLedgerNumber:(NSInteger)number {
  if (!(self = [super init])) return nil;
  identifier = number;
  settled = number % 4 == 0;
  title = [[NSString stringWithFormat:@"Ledger entry number %06ld", (long)number] retain];
  created++;
  if (++alive > peak) peak = alive;
  return self;
}
- (BOOL)settled {
  return settled;
}
- (void)dealloc {
  alive--;
  [title release];
  [super dealloc];
}
@end

static void print_layout(LedgerEntry* entry) {
  Class cls = object_getClass(entry);
  unsigned count;
  Ivar* ivars = class_copyIvarList(cls, &count);
  printf("instance size %zu\n", class_getInstanceSize(cls));
  for (unsigned i = 0; i < count; i++)
    printf("ivar %s offset %td type %s\n", ivar_getName(ivars[i]), ivar_getOffset(ivars[i]),
           ivar_getTypeEncoding(ivars[i]));
  free(ivars);
  printf("usable size %zu\n", malloc_usable_size((char*)entry - kHiddenHeader));
}

static __attribute__((noinline)) long import_range(long first, long count) {
  NSAutoreleasePool* pool = [NSAutoreleasePool new];
  NSMutableArray* entries = [NSMutableArray array];
  long settled = 0;
  for (long n = first; n < first + count; n++) {
    LedgerEntry* entry = [[LedgerEntry alloc] initWithLedgerNumber:n];
    if (n == 0) print_layout(entry);
    [entries addObject:entry];
    settled += [entry settled];
    [entry release];
  }
  [pool drain];
  return settled;
}

int main(int argc, char** argv) {
  long step = argc > 1 && !strcmp(argv[1], "batched") ? kBatch : kTotal, settled = 0;
  for (long first = 0; first < kTotal; first += step) settled += import_range(first, step);
  printf("created %ld settled %ld peak %ld alive %ld\n", created, settled, peak, alive);
  return 0;
}
