#include "support/mapped_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>

#include "support/error.h"

namespace heapscope {
namespace {

// In a virtual machine a fresh huge page can take milliseconds. A table is read at random, so it gains from one as soon
// as it fills one. Other memory gains later, and is often only reserved.
constexpr size_t kTableWorthHugePages = 2 << 20, kWorthHugePages = 16 << 20;

void advise_huge_pages(void* data, size_t size) {
  const size_t into_page = reinterpret_cast<uintptr_t>(data) % getpagesize();
  madvise(static_cast<char*>(data) - into_page, size + into_page, MADV_HUGEPAGE);
}

}  // namespace

void prefer_huge_pages(void* data, size_t size) {
  if (size >= kWorthHugePages) advise_huge_pages(data, size);
}

void fault_in(void* pages, size_t size) { madvise(pages, size, MADV_POPULATE_WRITE); }

MappedMemory::MappedMemory(void* data, size_t size) : data_(data), size_(size) {
  if (data == MAP_FAILED) throw Error("cannot map {} bytes of memory: {}", size, errno_text());
}

MappedMemory MappedMemory::zeroed(size_t size) {
  return {mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size};
}

MappedMemory MappedMemory::shared(const Descriptor& file, size_t size) {
  return {mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0), size};
}

MappedMemory::~MappedMemory() {
  if (data_ != nullptr) munmap(data_, size_);
}

void MappedMemory::extend(size_t size) {
  MappedMemory larger(mremap(data_, size_, size, MREMAP_MAYMOVE), size);
  data_ = std::exchange(larger.data_, nullptr);
  size_ = size;
}

void MappedMemory::extend_table(size_t size) {
  if (data_ == nullptr) *this = zeroed(size);
  if (size != size_) extend(size);
  if (size >= kTableWorthHugePages) advise_huge_pages(data_, size);
}

Descriptor make_shared_file(size_t size) {
  Descriptor file(memfd_create("heapscope", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0 || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw Error("cannot make shared memory: {}{}", errno_text(), errno == EFBIG ? " (raise ulimit -f)" : "");
  }
  return file;
}

}  // namespace heapscope
