#pragma once

#include <cstddef>
#include <utility>

#include "support/descriptor.h"

namespace heapscope {

// A large table is read in no order, and with small pages most of that time goes to page faults and misses of the TLB.
// Most systems give huge pages only to those who ask.
void prefer_huge_pages(void* data, size_t size);

// For pages that are all about to be used. One call costs less than a fault for each.
void fault_in(void* pages, size_t size);

// Owns mapped memory.
class MappedMemory {
 public:
  MappedMemory() = default;
  static MappedMemory zeroed(size_t size);
  static MappedMemory shared(const Descriptor& file, size_t size);

  MappedMemory(MappedMemory&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  MappedMemory& operator=(MappedMemory&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~MappedMemory();

  void extend(size_t size);        // may move it
  void extend_table(size_t size);  // the same for zeroed memory that is read at random, and that may be empty so far

  template <typename T>
  T* as(size_t offset = 0) const {
    return reinterpret_cast<T*>(static_cast<char*>(data_) + offset);
  }
  size_t size() const { return size_; }

 private:
  MappedMemory(void* data, size_t size);

  void* data_ = nullptr;
  size_t size_ = 0;
};

// A file in memory that has no name, and that no process can shrink while the recorder uses it.
Descriptor make_shared_file(size_t size);

}  // namespace heapscope
