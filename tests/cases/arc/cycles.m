// clang-format off
// build: clang -g -O0 -fobjc-arc -fobjc-runtime=objfw -fblocks -fexceptions -fobjc-exceptions -fconstant-string-class=OFConstantString $SRC -o $OUT $OBJFW_FLAGS -lobjfw -lobjfwrt
// build: clang -g -O2 -fobjc-arc -fobjc-runtime=objfw -fblocks -fexceptions -fobjc-exceptions -fconstant-string-class=OFConstantString $SRC -o $OUT $OBJFW_FLAGS -lobjfw -lobjfwrt
// case: strong cycle count=1 through=Kiln,tray,strong
// case: watched cycle count=1 through=Kiln,tray,strong
// case: weak clean
// case: block cycle count=1 through=Kiln,onFire,block,self weaken=self
// case: weak-block clean option=--refcounts
// case: array cycle count=1 through=Kiln,tray,OFMutableArray
// case: dictionary cycle count=1 through=Kiln,tray,OFMutableDictionary
// case: associated cycle count=1 through=Kiln,associated
// case: bridged lost site=scenario count=2
// case: global clean
// case: strong layout name=Kiln size=48 requested_size=64 offsets=tray:8,owner:16,previous:24,onFire:32,heat:40
// case: weak type name=Kiln count=2 persistent_count=0
// clang-format on
#import <ObjFW/ObjFW.h>
#include <stdio.h>
#include <string.h>

#include "../wipe_stack.h"

@interface Kiln : OFObject {
 @public
  id tray;
  __weak Kiln* owner;
  __unsafe_unretained Kiln* previous;
  void (^onFire)(void);
  int heat;
}
@end

@implementation Kiln
- (void)arm {
  onFire = ^{
    self->heat++;
  };
}
- (void)armWeakly {
  __weak Kiln* weakSelf = self;
  onFire = ^{
    [weakSelf hash];
  };
}
@end

static Kiln* kept;
static __weak Kiln* watcher;

static __attribute__((noinline)) void scenario(const char* mode) {
#define IS(name) (strcmp(mode, name) == 0)
  @autoreleasepool {
    Kiln *kiln = [[Kiln alloc] init], *other = [[Kiln alloc] init];
    kiln->tray = other;
    other->owner = other->previous = kiln;
    if (IS("strong") || IS("watched")) other->tray = kiln;
    if (IS("watched") || IS("bridged")) watcher = kiln;
    if (IS("block")) [kiln arm];
    if (IS("weak-block")) [kiln armWeakly];
    if (IS("array")) other->tray = [OFMutableArray arrayWithObject:kiln];
    if (IS("dictionary")) other->tray = [OFMutableDictionary dictionaryWithObject:kiln forKey:@"kiln"];
    if (IS("associated")) objc_setAssociatedObject(other, "kiln", kiln, OBJC_ASSOCIATION_RETAIN);
    if (IS("bridged")) printf("%d\n", (__bridge_retained void*)kiln != NULL);
    if (IS("global")) kept = kiln;
  }
}

int main(int argc, char** argv) {
  scenario(argv[1]);
  wipe_stack();
  printf("%d\n", kept != nil);
  return 0;
}
