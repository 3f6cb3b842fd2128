// clang-format off
// build: gcc -g -O1 -std=gnu11 -fobjc-exceptions -fconstant-string-class=NSConstantString -I/usr/include/GNUstep -I/usr/include/$(uname -m)-linux-gnu/GNUstep $SRC -o $OUT -lgnustep-base -lobjc
// case: cycle cycle count=1 through=Harbor,ferry,Ferry,home
// case: weak clean
// case: callback cycle count=1 through=Harbor,alarm,NSInvocation
// case: callback-fixed clean
// case: lost lost site=scenario option=--refcounts
// case: lost lost site=scenario count=2
// clang-format on
/* Objective-C (manual retain/release, GNUstep Base, GCC runtime): ownership cycles.
 * Run:   ./objc_cycles MODE
 * Right answer (Foundation's own start-up allocations are extra):
 *   cycle     Harbor -ferry-> Ferry -home-> Harbor leaks, both counts 1. Prints "destroyed 0".
 *   weak      Ferry.lastStop is not retained. Nothing leaks. Prints "destroyed 2".
 *   callback  Harbor -alarm-> NSInvocation -target-> Harbor leaks (plus what the invocation
 *             owns). Prints "destroyed 0". GCC has no blocks, so this stands in for a closure.
 *   callback-fixed  The invocation does not retain its target. Prints "destroyed 1".
 *   lost      As weak, but one release is missing: both leak, the pointers form a loop, and it
 *             is NOT a retain cycle. Prints "destroyed 0".
 */
#import <Foundation/Foundation.h>

#include "../wipe_stack.h"

static int destroyed;
@class Ferry;

@interface Harbor : NSObject {
  Ferry* ferry;
  NSInvocation* alarm;
}
@property(retain) Ferry* ferry;
@property(retain) NSInvocation* alarm;
- (void)ring;
@end

@interface Ferry : NSObject {
  Harbor* home;
  Harbor* lastStop;
}
@property(retain) Harbor* home;
@property(assign) Harbor* lastStop;
@end

@implementation Harbor
@synthesize ferry, alarm;
- (void)ring {
}
- (void)dealloc {
  destroyed++;
  [ferry release];
  [alarm release];
  [super dealloc];
}
@end

@implementation Ferry
@synthesize home, lastStop;
- (void)dealloc {
  destroyed++;
  [home release];
  [super dealloc];
}
@end

static __attribute__((noinline)) void scenario(const char* mode) {
  NSAutoreleasePool* pool = [NSAutoreleasePool new];
  Harbor* harbor = [Harbor new];
  if (!strncmp(mode, "callback", 8)) {
    NSInvocation* call =
        [NSInvocation invocationWithMethodSignature:[harbor methodSignatureForSelector:@selector(ring)]];
    [call setSelector:@selector(ring)];
    [call setTarget:harbor];
    if (!strcmp(mode, "callback")) [call retainArguments];
    harbor.alarm = call;
  } else {
    Ferry* ferry = [[Ferry new] autorelease];
    harbor.ferry = ferry;
    if (!strcmp(mode, "cycle"))
      ferry.home = harbor;
    else
      ferry.lastStop = harbor;
  }
  if (strcmp(mode, "lost")) [harbor release];
  [pool drain];
}

int main(int argc, char** argv) {
  scenario(argc > 1 ? argv[1] : "cycle");
  wipe_stack();
  printf("destroyed %d\n", destroyed);
  return 0;
}
