#include "readers/all_readers.h"

#include "readers/blocks/blocks_reader.h"
#include "readers/fontconfig/fontconfig_reader.h"
#include "readers/gobject/gobject_reader.h"
#include "readers/hooks/hints_reader.h"
#include "readers/hooks/hooks_reader.h"
#include "readers/native/native_reader.h"
#include "readers/objc/objc_reader.h"
#include "readers/python/python_reader.h"
#include "readers/swift/swift_reader.h"

namespace heapscope::readers {

// The first reader to claim a block describes it, so the order is: what the program declares, then the runtimes
// (Swift, Objective-C, Blocks, GObject), then Fontconfig, then Python, then debug information.
std::vector<std::unique_ptr<ObjectReader>> all_readers(trace::Catalog& catalog) {
  std::vector<std::unique_ptr<ObjectReader>> readers;
  auto native = std::make_unique<NativeReader>(catalog);
  auto objc = std::make_unique<ObjcReader>();
  auto blocks = std::make_unique<BlocksReader>(*objc);
  readers.push_back(std::make_unique<HooksReader>());
  readers.push_back(std::make_unique<SwiftReader>());
  readers.push_back(std::move(objc));
  readers.push_back(std::move(blocks));
  readers.push_back(std::make_unique<GObjectReader>(*native));
  readers.push_back(std::make_unique<FontconfigReader>());
  readers.push_back(std::make_unique<PythonReader>(*native));
  readers.push_back(std::move(native));
  readers.push_back(std::make_unique<HintsReader>());
  return readers;
}

}  // namespace heapscope::readers
