#pragma once

#include <cstddef>
#include <utility>

#include "support/descriptor.h"

namespace heapscope::record {

// Owns mapped memory.
class Mapping {
 public:
  Mapping() = default;
  static Mapping zeroed(size_t size);  // on huge pages where it can be, for tables that are read at random
  static Mapping shared(const Descriptor& file, size_t size);

  Mapping(Mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  void extend(size_t size);  // may move it

  template <typename T>
  T* as(size_t offset = 0) const {
    return reinterpret_cast<T*>(static_cast<char*>(data_) + offset);
  }
  size_t size() const { return size_; }

 private:
  Mapping(void* data, size_t size);

  void* data_ = nullptr;
  size_t size_ = 0;
};

// A file in memory that has no name, and that no process can shrink under the recorder's feet.
Descriptor make_shared_file(size_t size);

}  // namespace heapscope::record
