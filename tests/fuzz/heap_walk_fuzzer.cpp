// Walks a small heap of glibc and one of jemalloc, after the input has overwritten some of their words.
#include <elf.h>
#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

#include "../image/image_builder.h"
#include "allocators/heap_walk.h"
#include "platform/native/machine.h"
#include "symbols/elf_file.h"

namespace heapscope::test {
namespace {

constexpr uint64_t kMiB = 1 << 20;
constexpr Range kBreak = {0x10000000, 0x10008000}, kThreadHeap = {0x14000000, 0x14002000};
constexpr Range kMapped = {0x20000000, 0x20008000}, kBase = {0x30000000, 0x30000000 + 4 * kMiB};
constexpr Range kExtents = {0x31000000, 0x31008000}, kStorage = {0x32000000, 0x32002000};
constexpr Range kData = {0x40000000, 0x40002000 + 2 * kMiB};

// Only the pages that were written exist, which keeps a run short.
class Heaps : public ImageBuilder {
 public:
  Heaps() {
    map(kBreak, "[heap]");
    for (const Range range : {kThreadHeap, kMapped, kBase, kExtents, kStorage, kData}) map(range);
    process.modules.push_back({1, &library_, kData.begin});
    process.threads.push_back(
        {.tid = 1, .stack_pointer = kStorage.begin, .thread_pointer = kStorage.begin + kPageSize});
    lay_out_glibc();
    lay_out_jemalloc();
  }

  void put(uint64_t address, uint64_t value) {
    set_word(address, value);
    pages_.add({round_down(address, kPageSize), round_down(address, kPageSize) + kPageSize});
    if (is_laying_out) places.push_back(address);
  }

  void add_written_parts(const process::Mapping& /*mapping*/, Range range, std::vector<Range>& parts) override {
    for (const Range part : RangeSet(pages_).take(range)) append_range(parts, part);
  }

  std::vector<uint64_t> places;  // the words that matter
  bool is_laying_out = true;

 private:
  static Descriptor library_file() {
    struct {
      Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                           .e_type = ET_DYN,
                           .e_machine = platform::kElfMachine,
                           .e_version = EV_CURRENT,
                           .e_phoff = sizeof(Elf64_Ehdr),
                           .e_ehsize = sizeof(Elf64_Ehdr),
                           .e_phentsize = sizeof(Elf64_Phdr),
                           .e_phnum = 1};
      Elf64_Phdr data = {.p_type = PT_LOAD, .p_flags = PF_R | PF_W | PF_X, .p_memsz = kData.size()};
    } file;
    return symbols::file_in_memory(std::string(reinterpret_cast<const char*>(&file), sizeof file));
  }

  // Returns the blocks.
  std::vector<uint64_t> lay_out_arena(uint64_t arena, uint64_t next, Range chunks, uint64_t bytes) {
    std::vector<uint64_t> blocks;
    uint64_t chunk = chunks.begin;
    for (int index = 0; index < 40; ++index) {
      const uint64_t size = index == 0 ? 0x290 : 32 + index % 2 * 16;
      put(chunk + 8, size | 1);
      put(chunk + 16, 0);
      blocks.push_back(chunk + 16);
      chunk += size;
    }
    put(chunk + 8, (chunks.end - chunk) | 1);
    const uint64_t top = arena + 96, last_bin = top + 127 * 16;
    put(arena, 0);
    put(top, chunk);
    put(last_bin, last_bin - 16);
    put(last_bin + 8, last_bin - 16);
    put(last_bin + 32, next);
    put(last_bin + 56, bytes);
    put(arena + 16, blocks[2] - 16);  // a fast bin
    put(blocks[2], (blocks[4] - 16) ^ blocks[2] >> 12);
    put(blocks[4], blocks[4] >> 12);
    put(blocks[0], 1);  // a thread's cache
    put(blocks[0] + 128, blocks[6]);
    put(blocks[6], blocks[6] >> 12);
    return blocks;
  }

  void lay_out_glibc() {
    const uint64_t main = kData.begin + 256, other = kThreadHeap.begin + 48;
    put(kStorage.begin + kPageSize - 8, lay_out_arena(main, other, kBreak, kBreak.size()).front());
    lay_out_arena(other, main, {kThreadHeap.begin + 0x8d0, kThreadHeap.end}, kThreadHeap.size());
    put_all(kThreadHeap.begin, {other, 0, kThreadHeap.size(), kThreadHeap.size()});
    put_all(kMapped.begin, {0, kMapped.size() | 2});
    put_all(kMapped.begin + kPageSize - 16, {kPageSize - 16, (kMapped.size() - kPageSize + 16) | 2});
    put_all(kData.begin, {kMapped.size(), kMapped.size(), kBreak.begin, 64});
  }

  void lay_out_jemalloc() {
    const uint64_t slab = kBase.begin + 256, large = slab + 128, leaf = kBase.begin + kPageSize;
    put_all(kBase.begin, {kBase.size(), 0, 0, kBase.end - 64, 64});
    put(kData.begin + 2 * kPageSize, leaf);
    put_all(slab, {4 << 20 | 1 << 28, kExtents.begin, kPageSize, 0, 0, 0, 0, 0, 1});
    put_all(large, {36 << 20, kExtents.begin + kPageSize, 5 * kPageSize});
    put_all(leaf + kExtents.begin / kPageSize * 8, {uint64_t{4} << 48 | slab | 1, uint64_t{36} << 48 | large});
    for (uint64_t bin = 0; bin < 16; ++bin) {
      const uint64_t full = kExtents.begin + kPageSize + bin * 16, head = full + (bin == 4 ? 8 : 16);
      put_all(kStorage.begin + kPageSize - 1024 + bin * 24,
              {head, 0, (full & 0xffff) << 16 | ((full + 16) & 0xffff) << 32});
      if (bin == 4) put(head, kExtents.begin + 64);
    }
  }

  void put_all(uint64_t address, std::initializer_list<uint64_t> words) {
    for (const uint64_t word : words) put(std::exchange(address, address + 8), word);
  }

  symbols::ModuleFile library_{library_file(), "/libc.so.6"};
  RangeSet pages_;
};

void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace
}  // namespace heapscope::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace heapscope;
  static test::Heaps heaps;
  heaps.is_laying_out = false;
  FuzzedDataProvider input(data, size);
  const auto any_place = [&] { return heaps.places[input.ConsumeIntegralInRange<size_t>(0, heaps.places.size() - 1)]; };
  snapshot::StoppedProcess process = heaps.process;
  std::vector<std::pair<uint64_t, uint64_t>> undo;
  while (input.remaining_bytes() > 0) {
    const uint64_t place = any_place(), old = *heaps.read_value<uint64_t>(place);
    const int64_t step = input.ConsumeIntegral<int16_t>();
    const uint64_t values[] = {0,
                               old + step,
                               any_place() + step / 256 * 8,
                               *heaps.read_value<uint64_t>(any_place()),
                               old ^ uint64_t{1} << (step & 63),
                               input.ConsumeIntegral<uint64_t>()};
    undo.emplace_back(place, old);
    heaps.put(place, input.PickValueInArray(values));
    if (step % 16 == 0) {  // the thread is inside malloc
      process.threads[0].frame.back() = test::kData.begin;
      process.threads[0].registers.push_back(place - 8);
    }
  }

  allocators::walk_heap(process);
  // Each arena has 36 live blocks. One more is mapped, and jemalloc's slab has 62.
  test::require(size > 0 || process.blocks.size() == 2 * 36 + 1 + 62);
  uint64_t end = 0;
  for (const trace::Block& block : process.blocks) {
    test::require(block.address >= end && block.size > 0 &&
                  process::find_mapping(process.mappings, block.address + block.size - 1));
    end = block.address + block.size;
  }
  for (; !undo.empty(); undo.pop_back()) heaps.put(undo.back().first, undo.back().second);
  return 0;
}
