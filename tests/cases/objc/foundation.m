// clang-format off
// build: gcc -g -O2 -std=gnu11 -fobjc-exceptions -fconstant-string-class=NSConstantString -I/usr/include/GNUstep -I/usr/include/$(uname -m)-linux-gnu/GNUstep $SRC -o $OUT -lgnustep-base -lobjc
// case: array cycle count=3 through=Crate,contents,NSMutableArray,shelf weaken=shelf
// case: inline cycle count=1 through=Crate,contents,NSArray
// case: dictionary cycle count=1 through=Crate,contents,NSMutableDictionary,value
// case: set cycle count=1 through=Crate,contents,NSMutableSet
// case: ordered cycle count=1 through=Crate,contents,NSMutableOrderedSet
// case: by-hand cycle count=1 through=Crate,label
// case: by-hand cycle count=1 through=Crate,label option=--refcounts
// case: by-hand-lost lost site=scenario count=2 option=--refcounts
// case: removed lost site=scenario count=1
// case: assigned lost site=scenario count=2
// case: global clean
// case: global why name=Crate through=kept
// case: singleton clean
// case: undrained clean
// case: everyday clean
// case: everyday clean option=--refcounts
// case: observed type name=Crate count=1
// case: counts refcounts name=Crate retains=7 releases=8
// clang-format on
#import <Foundation/Foundation.h>

#include "../wipe_stack.h"

@interface Crate : NSObject {
 @public
  id contents, shelf, neighbour, label;
}
@property(retain) id contents;
@property(nonatomic, retain) id shelf;
@property(nonatomic, assign) id neighbour;
@end

@implementation Crate
@synthesize contents, shelf, neighbour;
- (void)observeValueForKeyPath:(NSString*)path ofObject:(id)object change:(NSDictionary*)change context:(void*)context {
}
- (void)work:(id)argument {
  self.contents = [NSString stringWithFormat:@"%@", argument];
}
- (void)dealloc {
  [contents release];
  [shelf release];
  [label release];
  [super dealloc];
}
@end

// Its count stays one, whoever retains it.
@interface Depot : Crate
@end

@implementation Depot
- (id)retain {
  return self;
}
- (oneway void)release {
}
@end

static id volatile kept;

static void use_foundation(Crate* crate) {
  NSDictionary* record =
      [NSDictionary dictionaryWithObjectsAndKeys:[NSNumber numberWithDouble:2.5], @"weight", [NSNull null], @"owner",
                                                 [[NSDate date] description], @"packed", nil];
  NSData* json = [NSJSONSerialization dataWithJSONObject:record options:0 error:NULL];
  crate.shelf = [NSJSONSerialization JSONObjectWithData:json options:0 error:NULL];
  NSMapTable* table = [NSMapTable strongToStrongObjectsMapTable];
  for (int i = 0; i < 100; i++)
    [table setObject:[NSMutableString stringWithFormat:@"%d", i] forKey:[NSNumber numberWithInt:i]];
  kept = [table retain];
  [[NSFileManager defaultManager] fileExistsAtPath:@"/"];
  [[NSNotificationCenter defaultCenter] addObserver:crate selector:@selector(work:) name:@"work" object:nil];
  [[NSNotificationCenter defaultCenter] postNotificationName:@"work" object:nil];
  [[NSNotificationCenter defaultCenter] removeObserver:crate];
  [NSTimer scheduledTimerWithTimeInterval:0.001 target:crate selector:@selector(work:) userInfo:nil repeats:NO];
  [[NSRunLoop currentRunLoop] runUntilDate:[NSDate dateWithTimeIntervalSinceNow:0.02]];
  NSLog(@"%@", [[NSBundle mainBundle] bundlePath]);
  @try {
    [[NSArray array] objectAtIndex:1];
  } @catch (NSException* exception) {
    puts([[exception name] UTF8String]);
  }
}

static __attribute__((noinline)) void scenario(const char* mode) {
#define IS(name) (strcmp(mode, name) == 0)
  NSAutoreleasePool* pool = [NSAutoreleasePool new];
  Crate* crate = [Crate new];
  for (int i = 0; IS("array") && i < 3; i++) {
    Crate *outer = [[Crate new] autorelease], *inner = [[Crate new] autorelease];
    outer.contents = [NSMutableArray arrayWithObjects:@"first", inner, nil];
    inner.shelf = outer;
  }
  if (IS("inline")) crate.contents = [NSArray arrayWithObject:crate];
  if (IS("dictionary")) crate.contents = [NSMutableDictionary dictionaryWithObject:crate forKey:@"self"];
  if (IS("set")) crate.contents = [NSMutableSet setWithObject:crate];
  if (IS("ordered")) crate.contents = [NSMutableOrderedSet orderedSetWithObject:crate];
  if (IS("by-hand") || IS("by-hand-lost")) {
    Crate* other = crate->label = [Crate new];
    other->label = IS("by-hand") ? [crate retain] : crate;
  }
  if (IS("removed")) {
    kept = [NSMutableDictionary new];
    [kept setObject:crate forKey:@"crate"];
    [kept removeAllObjects];
    [[[crate retain] autorelease] retain];
  }
  if (IS("assigned")) {
    crate.contents = [[Crate new] autorelease];
    [crate.contents setNeighbour:[crate retain]];
  }
  if (IS("global")) {
    crate.contents = [[Crate new] autorelease];
    ((Crate*)crate.contents)->label = kept = [crate retain];
  }
  if (IS("singleton")) {
    Depot* depot = kept = [Depot new];
    depot.contents = crate;
    crate.shelf = depot;
  }
  if (IS("undrained")) [[crate retain] autorelease];
  if (IS("everyday")) use_foundation(crate);
  if (IS("observed")) {
    [crate addObserver:crate forKeyPath:@"shelf" options:0 context:NULL];
    kept = [crate retain];
  }
  for (int i = 0; IS("counts") && i < 7; i++) [[crate retain] autorelease];
  if (!IS("by-hand-lost")) [crate release];
  if (!IS("undrained")) [pool drain];
}

int main(int argc, char** argv) {
  scenario(argv[1]);
  wipe_stack();
  return 0;
}
