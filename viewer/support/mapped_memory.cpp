#include "support/mapped_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "support/error.h"

namespace heapscope {

MappedMemory::MappedMemory(void* data, size_t size) : data_(data), size_(size) {
  if (data == MAP_FAILED) throw Error("cannot map {} bytes of memory: {}", size, errno_text());
}

MappedMemory MappedMemory::zeroed(size_t size) {
  MappedMemory mapping(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
  madvise(mapping.data_, size, MADV_HUGEPAGE);
  return mapping;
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

Descriptor make_shared_file(size_t size) {
  Descriptor file(memfd_create("heapscope", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0 || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw Error("cannot make shared memory: {}{}", errno_text(), errno == EFBIG ? " (raise ulimit -f)" : "");
  }
  return file;
}

}  // namespace heapscope
