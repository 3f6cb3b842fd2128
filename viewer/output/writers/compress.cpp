#include "output/writers/compress.h"

#include <libdeflate.h>

#include <memory>
#include <new>

namespace heapscope::output {
namespace {

std::string deflated(std::string_view plain, const auto& bound, const auto& compress) {
  constexpr int kLevel = 4;  // on long lists of numbers, higher ones take much longer and gain little
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(bound(compressor.get(), plain.size()), '\0');
  packed.resize(compress(compressor.get(), plain.data(), plain.size(), packed.data(), packed.size()));
  return packed;
}

}  // namespace

std::string gzip_compressed(std::string_view plain) {
  return deflated(plain, libdeflate_gzip_compress_bound, libdeflate_gzip_compress);
}

std::string zlib_compressed(std::string_view plain) {
  return deflated(plain, libdeflate_zlib_compress_bound, libdeflate_zlib_compress);
}

}  // namespace heapscope::output
