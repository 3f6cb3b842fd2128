#pragma once

#include <cstddef>
#include <utility>

#include "support/descriptor.h"

namespace heapscope {

// Owns mapped memory.
class MappedMemory {
 public:
  MappedMemory() = default;
  static MappedMemory zeroed(size_t size);  // on huge pages where it can be, for tables that are read at random
  static MappedMemory shared(const Descriptor& file, size_t size);

  MappedMemory(MappedMemory&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  MappedMemory& operator=(MappedMemory&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~MappedMemory();

  void extend(size_t size);  // may move it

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

// A file in memory that has no name, and that no process can shrink under the recorder's feet.
Descriptor make_shared_file(size_t size);

}  // namespace heapscope
