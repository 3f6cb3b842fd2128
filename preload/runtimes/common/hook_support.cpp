#include "runtimes/common/hook_support.h"

#include <cstring>
#include <utility>

#include "platform/native/relocation.h"

namespace heapscope::preload {
namespace {

const char* early_remarks[4];
size_t early_remark_count;

}  // namespace

void replace_import(const Image& image, const Redirection& redirection) {
  const auto& [name, hook, original] = redirection;
  if (original != nullptr) *original = find_definition(name, Image::first()).address;
  for (const Image::Relocations& table : image.references()) {
    for (const ElfW(Rela) & relocation : table) {
      if (binds_address(relocation) && std::strcmp(image.name_of(image.symbol_of(relocation)), name) == 0)
        image.overwrite(reinterpret_cast<void*>(image.map()->l_addr + relocation.r_offset), &hook, sizeof hook);
    }
  }
}

void remark(const char* line) {
  if (Thread* thread = busy_thread()) {
    thread->ring.write(protocol::Note{protocol::Severity::kRemark}, line);
  } else if (early_remark_count < std::size(early_remarks)) {
    early_remarks[early_remark_count++] = line;
  }
}

void send_early_remarks() {
  for (const char* line : std::span(early_remarks, std::exchange(early_remark_count, 0))) {
    emit(protocol::Note{protocol::Severity::kRemark}, line);
  }
}

}  // namespace heapscope::preload
