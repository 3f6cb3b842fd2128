// Imports 100,000 records. Its author expects 3 MB: an integer, a flag and a short string for each.
// With the argument "batched" it lets go of them after every thousand.
#import <Foundation/Foundation.h>

@interface Record : NSObject {
  NSInteger number;
  BOOL settled;
  NSString* title;
}
@property(nonatomic, retain) NSString* title;
@end

@implementation Record
@synthesize title;

- (id)initWithNumber:(NSInteger)value {
  if ((self = [super init]) == nil) return nil;
  number = value;
  settled = value % 4 == 0;
  self.title = [NSString stringWithFormat:@"Ledger entry number %06ld", (long)value];
  return self;
}

- (void)dealloc {
  [title release];
  [super dealloc];
}
@end

static NSUInteger import_records(long first, long count) {
  NSAutoreleasePool* pool = [NSAutoreleasePool new];
  NSMutableArray* records = [NSMutableArray array];
  for (long number = first; number < first + count; number++) {
    Record* record = [[Record alloc] initWithNumber:number];
    [records addObject:record];
    [record release];
  }
  const NSUInteger imported = [records count];
  [pool drain];
  return imported;
}

int main(int argc, char** argv) {
  const long total = 100000, batch = argc > 1 && strcmp(argv[1], "batched") == 0 ? 1000 : total;
  NSUInteger imported = 0;
  for (long first = 0; first < total; first += batch) imported += import_records(first, batch);
  printf("imported %lu records\n", (unsigned long)imported);
  return 0;
}
